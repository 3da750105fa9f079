"""`log_ppl`: the logarithm of a masked language model's pseudo-perplexity (SCVC §4.2)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from tokenizers import Tokenizer

from syncap.compute import mixed_precision, resolve_device
from syncap.errors import SyncapError
from syncap.metrics.bootstrap import ratio
from syncap.metrics.masked_lm import MaskedLanguageModel
from syncap.pretrained import Part
from syncap.progress import progress

MOST_PIECES = 128
"""Longer sentences are not scored: the cost grows with the square of the length."""

_POSITIONS_AT_ONCE = {"cpu": 1280, "cuda": 32768}
_PREDICTIONS_AT_ONCE = 256


class Fluency:
    """Masks each piece of a sentence in turn, and takes its negative log-probability."""

    def __init__(self, part: Part, device: str, exact: bool = False) -> None:
        """Unless `exact`, the encoder runs in bfloat16 where the device has it."""
        self._exact = exact
        self._device = torch.device(resolve_device(device))
        self._model = MaskedLanguageModel(part, str(self._device))
        self._tokenizer = Tokenizer.from_file(str(part.fetch() / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._mask = self._tokenizer.token_to_id("[MASK]")
        if self._mask is None:
            raise SyncapError(f"'{part.name}' has no [MASK] piece. Change {part.setting}.")

    def log_ppl(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences,), in nats; NaN if empty or over-long."""
        return ratio(self.surprisals(sentences))

    @torch.inference_mode()
    def surprisals(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences, 2): the sum over a sentence's pieces, in nats, and the number of pieces.

        Both are NaN if it is empty or over-long. Each distinct sentence is scored once.
        """
        longest = min(MOST_PIECES + 2, len(self._model.positions))
        pieces = {text: self._tokenizer.encode(text).ids for text in sentences}
        by_length = defaultdict(list)
        for text, ids in pieces.items():
            if 2 < len(ids) <= longest:
                by_length[len(ids)].append(text)
        texts = [text for group in by_length.values() for text in group]
        if not texts:
            return np.full((len(sentences), 2), np.nan)

        truth = [piece for text in texts for piece in pieces[text][1:-1]]
        states = []
        precision = mixed_precision(str(self._device), not self._exact)
        with precision, progress(None, "log_ppl", "pieces", len(truth)) as bar:
            for group in by_length.values():
                for copies, masked in self._masked_copies([pieces[text] for text in group]):
                    states.append(self._model.encode(copies, masked))
                    bar.update(len(masked))
        chunks = zip(
            torch.cat(states).float().split(_PREDICTIONS_AT_ONCE),
            torch.tensor(truth, device=self._device).split(_PREDICTIONS_AT_ONCE),
            strict=True,
        )
        surprisals = torch.cat([self._model.surprisal(*chunk) for chunk in chunks]).cpu()
        each = surprisals.split([len(pieces[text]) - 2 for text in texts])
        found = {text: (float(one.sum()), len(one)) for text, one in zip(texts, each, strict=True)}
        return np.array([found.get(text, (np.nan, np.nan)) for text in sentences])

    def _masked_copies(self, ids: list[list[int]]) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """For sentences of one length, batches of (rows, length) pieces and (rows,) positions."""
        sentences = torch.tensor(ids, device=self._device)
        length = sentences.shape[1]
        rows = torch.arange(len(ids) * (length - 2), device=self._device)
        batches = -(-len(rows) * length // _POSITIONS_AT_ONCE[self._device.type])
        for batch in rows.tensor_split(batches):
            masked = batch % (length - 2) + 1
            yield sentences[batch // (length - 2)].scatter(1, masked[:, None], self._mask), masked
