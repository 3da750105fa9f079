"""Captioning with an adapter: a beam search under each exemplar's templates, then a choice."""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from models.vlm.adapter import SyntaxAdapter
from models.vlm.decoding import Hypothesis, beam_search, most_tokens
from syncap.storage.features import Arrays
from syncap.storage.tensors import read_tensors
from syncap.syntax.parsers import load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.trees import read_tree
from syncap.systems.interface import Exemplar
from syncap.vlm.base_model import BaseModel
from syncap.vlm.card import ADAPTER, AdaptedBase
from syncap.vlm.examples import Style
from syncap.vlm.prompt import Prompt
from syncap.vlm.rerank import Candidate, most_typical, truest_in_form
from syncap.vlm.settings import STREAM, Search, VlmSettings
from syncap.vlm.templates import SYMBOLS, no_template, stacked, template

BASE_WEIGHT = 0.5
REPEAT_PENALTY = 3.0
_CLIPS_AT_ONCE = 16
_CACHED_TOKENS = {"cpu": 8_000, "cuda": 100_000}
"""The most in one search. Each takes 40 kB."""


class _Job(NamedTuple):
    clip: str
    templates: list[np.ndarray]


class VlmWriter:
    """Writes plain captions in `plain_style`, and imitations in the base model's own."""

    default_exemplar = None

    def __init__(
        self,
        folder: Path,
        settings: VlmSettings,
        syntax: SyntaxSettings,
        search: Search,
        plain_style: Style,
        device: str,
    ) -> None:
        self._search, self._syntax, self._plain_style = search, syntax, plain_style
        AdaptedBase(folder, settings).fetch()
        base = BaseModel(settings, device)
        self._prompt = Prompt(base)
        self._adapter = SyntaxAdapter(base.config["text_config"], SYMBOLS)
        self._adapter.load_state_dict(read_tensors(folder / ADAPTER)[0])
        self._adapter.layers.to(base.dtype)
        self._adapter.to(base.device)

    def caption(
        self, read: Callable[[str], Arrays], clips: Sequence[str], exemplars: Sequence[Exemplar]
    ) -> list[str]:
        found = self.candidates(read, clips, exemplars)
        if not exemplars:
            return [most_typical(candidates) for candidates in found]
        parser = load_parser(self._syntax, self._prompt.device)
        return truest_in_form(found, exemplars, parser, self._search.form_weight)

    def candidates(
        self, read: Callable[[str], Arrays], clips: Sequence[str], exemplars: Sequence[Exemplar]
    ) -> list[list[Candidate]]:
        """For each of `clips`, all the captions that its search finished."""
        trees = [read_tree(exemplar.tree) for exemplar in exemplars]
        forms = [[template(tree), template(tree, loose=True)] for tree in trees]
        jobs = list(map(_Job, clips, forms or [[no_template()]] * len(clips), strict=True))
        style = Style.MODEL if exemplars else self._plain_style
        rows_of: dict[str, list[int]] = {}
        for row, clip in enumerate(clips):
            rows_of.setdefault(clip, []).append(row)
        found: dict[int, list[Candidate]] = {}
        for window in batched(rows_of, _CLIPS_AT_ONCE, strict=False):
            prefixes = {clip: self._prompt.prefix(*read(clip)[STREAM]) for clip in window}
            longest = max(prefix.shape[-2] for prefix in prefixes.values())
            waiting = {row: jobs[row] for clip in window for row in rows_of[clip]}
            for rows in self._batches(waiting, longest):
                own = [jobs[row] for row in rows]
                searched = self._searched([prefixes[job.clip] for job in own], own, style)
                for row, hypotheses in zip(rows, searched, strict=True):
                    found[row] = [Candidate(self._prompt.decode(h.tokens), h) for h in hypotheses]
        return [found[row] for row in range(len(jobs))]

    def _batches(self, jobs: dict[int, _Job], prefix_tokens: int) -> Iterator[list[int]]:
        """The jobs' numbers, the longest first, so that those of a batch end together."""
        waiting = sorted(jobs, key=lambda row: -len(jobs[row].templates[0]))
        room = _CACHED_TOKENS[torch.device(self._prompt.device).type]
        while waiting:
            templates = jobs[waiting[0]].templates
            rows = 2 * self._search.beam * len(templates)
            size = max(1, room // (prefix_tokens + rows * most_tokens(len(templates[0]))))
            yield waiting[:size]
            del waiting[:size]

    @torch.no_grad()
    def _searched(
        self, prefixes: list[torch.Tensor], jobs: list[_Job], style: Style
    ) -> list[list[Hypothesis]]:
        prompt, templates = self._prompt, [one for job in jobs for one in job.templates]
        symbols = torch.tensor(stacked(templates), device=prompt.device)
        lengths = torch.tensor([len(one) for one in templates], device=prompt.device)
        signals = self._adapter.signals(symbols, torch.full_like(lengths, style))
        return beam_search(
            prompt.model,
            self._adapter,
            prompt.lexicon,
            prefixes,
            signals.unflatten(0, (len(jobs), -1)),
            lengths.view(len(jobs), -1),
            beam=self._search.beam,
            base_weight=BASE_WEIGHT if style == Style.MODEL else 0,
            repeat_penalty=REPEAT_PENALTY,
        )
