"""Captioning with an adapter: a beam search under each exemplar's templates, then a choice."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from syncap.compute import side_by_side
from syncap.metrics.ted import tree_distances
from syncap.models.vlm.adapter import Steering, SyntaxAdapter
from syncap.models.vlm.decoding import sample
from syncap.models.vlm.search import Templates, Weights, beam_search, most_tokens
from syncap.storage.features import Arrays
from syncap.storage.tensors import read_tensors
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.parsers import load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.tokens import tokenize
from syncap.syntax.trees import Exemplar, read_tree
from syncap.vlm.base_model import BaseModel
from syncap.vlm.card import ADAPTER, AdaptedBase
from syncap.vlm.examples import Style
from syncap.vlm.prompt import Prompt
from syncap.vlm.rerank import Candidate, consensus, finalists, least_likelihood, truest
from syncap.vlm.settings import STREAM, Search, VlmSettings
from syncap.vlm.tag_guide import tag_fits, token_shares
from syncap.vlm.templates import SYMBOLS, no_template, stacked, template, wanted_tags

_IMITATING = Weights(base=0.7, tags=1.5, skip=3), Weights(base=1, tags=1, skip=1)
"""One beam keeps to the exact template. The other has the loose one, and heeds the base model."""
_PLAIN = {Style.MODEL: (Weights(base=1),), Style.PEOPLE: (Weights(),)}

_USUAL_WORDS = 10
_WORTH_OF_A_WORD = 0.008
"""With no form to keep, the safest caption would say next to nothing."""
_SAMPLING: dict[str, Any] = {
    "tokens": 416,
    "rows": 16,
    "top": 16,
    "temperatures": (0.8, 0.8),
    "seed": 0,
}
"""About 36 sentences."""

_CLIPS_AT_ONCE = 16
_CPU_CACHE_BYTES, _GPU_CACHE_SHARE = 500_000_000, 1 / 8
"""The most memory for the keys and values of one search."""


class _Job(NamedTuple):
    """One caption to write."""

    row: int
    prefix: Tensor
    exemplar: Exemplar | None

    @property
    def words(self) -> int:
        return len(self.exemplar.tokens) if self.exemplar else 0

    def templates(self) -> list[np.ndarray]:
        """One for each beam."""
        if not self.exemplar:
            return [no_template()]
        tree = read_tree(self.exemplar.tree)
        return [template(tree), template(tree, loose=True)]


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
        self._search, self._plain_style = search, plain_style
        self._parser, self._parsing = partial(load_parser, syntax, device), threading.Lock()
        AdaptedBase(folder, settings).fetch()
        base = BaseModel(settings, device)
        self._prompt, self._device = Prompt(base), base.device
        self._fits, self._shares = tag_fits(folder, self._prompt.lexicon), token_shares(folder)
        self._adapter = SyntaxAdapter(base.config["text_config"], SYMBOLS).requires_grad_(False)
        self._adapter.load_state_dict(read_tensors(folder / ADAPTER)[0])
        self._adapter.layers.to(base.dtype)
        self._adapter.to(base.device)

    def caption(
        self, read: Callable[[str], Arrays], clips: Sequence[str], exemplars: Sequence[Exemplar]
    ) -> list[str]:
        rows_of: dict[str, list[int]] = {}
        for row, clip in enumerate(clips):
            rows_of.setdefault(clip, []).append(row)
        captions: dict[int, str] = {}
        for window in batched(rows_of, _CLIPS_AT_ONCE, strict=False):
            prefixes = self._prompt.prefixes([read(clip)[STREAM] for clip in window])
            jobs = [
                _Job(row, prefix, exemplars[row] if exemplars else None)
                for clip, prefix in zip(window, prefixes, strict=True)
                for row in rows_of[clip]
            ]
            for written in side_by_side(self._written, [*self._batches(jobs)], self._device):
                captions |= written
        return [captions[row] for row in range(len(clips))]

    def _written(self, jobs: list[_Job]) -> dict[int, str]:
        chosen = self._chosen(jobs, self._candidates(jobs))
        return {job.row: text for job, text in zip(jobs, chosen, strict=True)}

    def _batches(self, jobs: list[_Job]) -> Iterator[list[_Job]]:
        """Of like sizes, and the longest first: each group has room for the longest caption."""
        waiting = sorted(jobs, key=lambda job: -job.words)
        room = _CPU_CACHE_BYTES
        if (prefix := jobs[0].prefix).is_cuda:
            room = int(_GPU_CACHE_SHARE * torch.cuda.mem_get_info(prefix.device)[1])
        rows = 2 * len(_IMITATING) * self._search.beam
        while waiting:
            tokens = waiting[0].prefix.shape[-2] + rows * most_tokens(waiting[0].words)
            most = math.ceil(room / (tokens * prefix.nbytes / prefix.shape[-2]))
            size = math.ceil(len(waiting) / math.ceil(len(waiting) / most))
            yield waiting[:size]
            del waiting[:size]

    def _candidates(self, jobs: list[_Job]) -> list[list[Candidate]]:
        prompt, on_device = self._prompt, partial(torch.tensor, device=self._device)
        style = Style.MODEL if jobs[0].exemplar else self._plain_style
        weights = _IMITATING if jobs[0].exemplar else _PLAIN[style]
        symbols = stacked([one for job in jobs for one in job.templates()])
        signals = self._adapter.signals(on_device(symbols), on_device([style] * len(symbols)))
        templates = Templates(
            signals.unflatten(0, (len(jobs), -1)),
            on_device(wanted_tags(symbols)).unflatten(0, (len(jobs), -1)),
            self._fits,
            on_device([job.words for job in jobs]),
            on_device([self._least_likelihood(job) for job in jobs]),
        )
        prefixes, width = [job.prefix for job in jobs], self._search.beam
        found = beam_search(
            prompt.model, self._adapter, prompt.lexicon, prefixes, templates, weights, width
        )
        return [[Candidate(prompt.decode(one.tokens), one) for one in group] for group in found]

    def _least_likelihood(self, job: _Job) -> float:
        return least_likelihood(self._edit_cost(job), job.words) if job.exemplar else -math.inf

    def _edit_cost(self, job: _Job) -> float:
        """An edit is more of a short form, which is easily kept. A long one invites padding."""
        return self._search.form_weight * _USUAL_WORDS / job.words

    def _chosen(self, jobs: list[_Job], candidates: list[list[Candidate]]) -> Iterable[str]:
        if jobs[0].exemplar or self._plain_style == Style.MODEL:
            best = list(map(finalists, map(self._with_costs, jobs, candidates, strict=True)))
            texts = [[one.text for one in own] for own in best]
            verdicts = self._prompt.verdicts([job.prefix for job in jobs], texts)
            return map(truest, best, verdicts, strict=True)
        agreed = partial(consensus, shares=self._shares)
        return map(agreed, candidates, self._samples(jobs), strict=True)

    def _samples(self, jobs: list[_Job]) -> list[list[list[int]]]:
        """What people might have written about each clip."""
        prompt, on_device = self._prompt, partial(torch.tensor, device=self._device)
        symbols, style = on_device(stacked([no_template()])), on_device([Style.PEOPLE])
        steering = Steering(
            self._adapter, self._adapter.signals(symbols, style)[:, :1], on_device([True])
        )
        prefixes = [job.prefix for job in jobs]
        return sample(prompt.model, prompt.lexicon, prefixes, steering, **_SAMPLING)

    def _with_costs(self, job: _Job, candidates: list[Candidate]) -> list[Candidate]:
        words = [tokenize(candidate.text)[:MOST_WORDS] for candidate in candidates]
        if job.exemplar:
            with self._parsing:  # Searches side by side load it once, and share it.
                trees = list(map(str, self._parser().parse(words)))
            costs = self._edit_cost(job) * tree_distances(trees, [job.exemplar.tree] * len(trees))
        else:
            costs = -_WORTH_OF_A_WORD * np.array(list(map(len, words)))
        return [one._replace(cost=cost) for one, cost in zip(candidates, costs, strict=True)]
