"""A system with no network, whose captions show what it saw and how large its batch was."""

from dataclasses import dataclass

import numpy as np

from syncap.systems.interface import BaseSystem

COLOURS = ("red", "green", "blue")


class Writer:
    default_exemplar = None

    def caption(self, read, clips, exemplars):
        seen = [COLOURS[np.argmax(read(clip)["colours"][0].sum(0))] for clip in clips]
        likes = [" ".join(exemplar.tokens) for exemplar in exemplars] or ["plain"] * len(clips)
        return [f"{one} {like} of {len(clips)}" for one, like in zip(seen, likes, strict=True)]


@dataclass(frozen=True)
class Echo(BaseSystem):
    trained = False
    needs_exemplar = False

    @property
    def imitates(self):
        return True

    def reads(self):
        return ("colours",)

    def load(self, folder, recipe, device):
        return Writer()
