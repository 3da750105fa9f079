"""The exemplars to imitate: the user's own, and a bank of forms for those who have none."""

from collections.abc import Iterable
from pathlib import Path

from syncap.captioning.spec import ModelSpec
from syncap.corpora.language import language_notes
from syncap.errors import SyncapError
from syncap.progress import log
from syncap.storage.text import read_text
from syncap.syntax.tokens import tokenize

BANK = (
    "A woman is walking along a river.",
    "Close view of a dog in a garden.",
    "Wearing a coat, the girl looks at the camera.",
    "The video shows a child playing outside.",
    "A wooden table is seen in the kitchen.",
    "As the music plays, a dancer turns.",
    "The street is wide and quiet.",
    "In a bright room, a man holds a cup.",
    "There is a small boat near the shore.",
    "An old car parked beside a wall.",
    "A young cook with a hat.",
    "A bird sits and sings.",
)
"""Each has another tree, and none asks for a number, a plural or a name, which a clip may lack.

The first five gave varied captions that matched their clips well, on validation clips.
"""


def read_exemplars(file: Path) -> list[str]:
    if not (lines := [*filter(None, map(str.strip, read_text(file).splitlines()))]):
        raise SyncapError(f"{file} is empty. Write an exemplar on each line.")
    return lines


def exemplar_texts(
    spec: ModelSpec, like: str | Iterable[str] | None, n: int | None
) -> list[str] | None:
    """The user's exemplars, then forms from the bank until there are `n`. None: no exemplar."""
    texts = None if like is None else [like] if isinstance(like, str) else list(like)
    own = texts or []
    if spec.system.imitates:
        for text in own:
            _check(text, spec.recipe.syntax.max_words)
    if n is None or n == max(len(own), 1):
        return texts
    if not spec.system.imitates:
        raise SyncapError(
            "This system reads no exemplars, so it has only one caption for a clip. Leave out -n "
            "(or n=), or use a system that imitates, such as vlm."
        )
    least, most = max(len(own), 1), len(own) + len(BANK)
    if not least <= n <= most:
        raise SyncapError(
            f"Can't write {n} captions a clip. Each of your exemplars gives one, and syncap has "
            f"{len(BANK)} forms of its own, so ask for {least} to {most}."
        )
    return [*own, *BANK][:n]


def _check(text: str, most_words: int) -> None:
    if not 1 <= (words := len(tokenize(text))) <= most_words:
        raise SyncapError(
            f"The exemplar '{text:.60}' has {words} words. "
            f"Give an English sentence of 1 to {most_words} words."
        )
    if language_notes([text], "exemplars"):
        log.warning(
            "The exemplar %.60r does not look like English. syncap parses and writes English "
            "only, so the caption may not have its form.",
            text,
        )
