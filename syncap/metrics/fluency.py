"""What a masked language model says of a caption.

`log_ppl` is the logarithm of its pseudo-perplexity (SCVC §4.2). `sense` is whether it has no
stutter and is likely enough by PenLP (Lau, Armendariz, Lappin, Purver and Shu, TACL 2020).
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer
from torch.nn.functional import cross_entropy
from transformers import AutoModelForMaskedLM

from syncap.compute import mixed_precision, resolve_device
from syncap.errors import SyncapError
from syncap.metrics.bootstrap import ratio
from syncap.metrics.judges import load_judge
from syncap.metrics.scorecard import Scorecard, weights_name
from syncap.pretrained import Part
from syncap.progress import progress
from syncap.storage.digests import file_digest, stable_number
from syncap.syntax.tokens import detokenize

MOST_PIECES = 128
"""Longer sentences are not scored: the cost grows with the square of the length."""
SENSE_THRESHOLDS = {"68d45e234eb4a928": -27.5}
"""The least PenLP that passes, by the digest of the weights: bert-base-uncased's."""

_MAY_DOUBLE = {"had", "her", "really", "that", "very"}
"""Words that sound English says twice running."""
_POSITIONS_AT_ONCE = {"cpu": 1280, "cuda": 32768}


def measure(card: Scorecard) -> None:
    """Both are taken on a sample that hashes of ids choose, alike for every system."""
    settings, part = card.settings, card.settings.fluency_part()
    rows = zip(card.clips, card.outputs.draws().tolist(), strict=True)
    lots = [stable_number(settings.seed, clip_id, draw) for clip_id, draw in rows]
    sample = np.argsort(np.array(lots, np.uint64))[: settings.fluency_sample]
    sentences = [card.outputs.words[row] for row in sample]
    surprisals = Fluency(part, card.device).surprisals(list(map(detokenize, sentences)))
    scores, verdicts = np.full((2, len(lots)), np.nan)
    scores[sample] = ratio(surprisals)
    card.add_pooled("log_ppl", scores)
    card.signature["fluency"] = f"{weights_name(part)},n={len(sample)}"
    if lost := np.isnan(scores[sample]).sum():
        card.notes.append(
            f"log PPL leaves out {lost} of {len(sample)} sampled outputs, which are empty or "
            f"over {MOST_PIECES} word pieces long."
        )
    if (threshold := SENSE_THRESHOLDS.get(file_digest(part.fetch() / "model.safetensors"))) is None:
        card.notes.append("Sense is left out: its threshold holds only for bert-base-uncased.")
        return
    verdicts[sample] = sensible(sentences, surprisals, threshold)
    card.add_pooled("sense", verdicts)
    card.signature["sense"] = f"{threshold:g}"


class Fluency:
    """Masks each piece of a sentence in turn, and takes its negative log-probability."""

    def __init__(self, part: Part, device: str, exact: bool = False) -> None:
        """Unless `exact`, the model runs in bfloat16 where the device has it."""
        self._exact, self._device = exact, torch.device(resolve_device(device))
        self._model = load_judge(AutoModelForMaskedLM, part, self._device, "bert", "distilbert")
        self._tokenizer = Tokenizer.from_file(str(part.fetch() / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._mask = self._tokenizer.token_to_id("[MASK]")
        if self._mask is None:
            raise SyncapError(f"'{part.name}' has no [MASK] piece. Change {part.setting}.")

    @torch.inference_mode()
    def surprisals(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences, 2): the sum over a sentence's pieces, in nats, and the number of pieces.

        Both are NaN if it is empty or over-long. Each distinct sentence is scored once.
        """
        longest = min(MOST_PIECES + 2, self._model.config.max_position_embeddings)
        by_length: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for text in sentences:
            if 2 < len(ids := self._tokenizer.encode(text).ids) <= longest:
                by_length[len(ids)][text] = ids
        found: dict[str, tuple[float, int]] = {}
        for length, group in progress(by_length.items(), "log_ppl", "lengths"):
            sums = self._losses(torch.tensor(list(group.values()), device=self._device)).sum(1)
            found |= {
                text: (float(nats), length - 2) for text, nats in zip(group, sums, strict=True)
            }
        return np.array([found.get(text, (np.nan, np.nan)) for text in sentences])

    def _losses(self, ids: torch.Tensor) -> torch.Tensor:
        """(sentences, length) → (sentences, length − 2): each inner piece's, masked alone."""
        inner, losses = ids.shape[1] - 2, []
        copies = torch.arange(len(ids) * inner, device=self._device)
        for batch in copies.split(max(_POSITIONS_AT_ONCE[self._device.type] // ids.shape[1], 1)):
            pieces, at = ids[batch // inner], batch[:, None] % inner + 1
            losses.append(
                cross_entropy(
                    self._logits(pieces, at), pieces.gather(1, at)[:, 0], reduction="none"
                )
            )
        return torch.cat(losses).view(-1, inner).cpu()

    def _logits(self, pieces: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
        """(rows, vocabulary) at one masked position of each row. The head sees no other."""
        with mixed_precision(str(self._device), not self._exact):
            states = self._model.base_model(pieces.scatter(1, at, self._mask))[0]
        states = states.take_along_dim(at[..., None], 1)[:, 0].float()
        if (model := self._model).config.model_type == "bert":
            return model.cls(states)
        return model.vocab_projector(
            model.vocab_layer_norm(model.activation(model.vocab_transform(states)))
        )


def stutters(words: Sequence[str]) -> bool:
    """Whether a word or a phrase comes twice running, as in "in a park in a park"."""
    return any(
        words[start : start + size] == words[start + size : start + 2 * size]
        and (size > 1 or words[start] not in _MAY_DOUBLE)
        for size in range(1, len(words) // 2 + 1)
        for start in range(len(words) - 2 * size + 1)
    )


def sensible(
    sentences: Sequence[Sequence[str]], surprisals: np.ndarray, least: float
) -> np.ndarray:
    """(sentences,): 1 or 0. An empty sentence has 0, and one too long for the model NaN."""
    total, pieces = surprisals.T
    verdicts = [
        np.nan if words and np.isnan(pen_lp) else pen_lp >= least and not stutters(words)
        for words, pen_lp in zip(sentences, -total / ((5 + pieces) / 6) ** 0.8, strict=True)
    ]
    return np.array(verdicts, float)
