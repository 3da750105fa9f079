"""`log_ppl` beside one masked pass at a time through transformers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from benchmarks.harness import Case
from syncap.metrics.bootstrap import ratio
from syncap.metrics.fluency import Fluency
from syncap.metrics.settings import MetricSettings
from syncap.syntax.tokens import detokenize, tokenize


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    lines = (data / "exemplars.txt").read_text(encoding="utf-8").splitlines()
    sentences = [detokenize(tokenize(line)) for line in lines[-(10 if size == "small" else 50) :]]
    few = sentences[: len(sentences) // 5]
    part = MetricSettings().fluency_part()
    fluency = Fluency(part, "cpu")
    tokenizer = AutoTokenizer.from_pretrained(part.fetch())
    model = AutoModelForMaskedLM.from_pretrained(part.fetch()).eval()

    @torch.inference_mode()
    def plain(sentence: str) -> float:
        pieces = tokenizer(sentence, return_tensors="pt")["input_ids"]
        losses = []
        for at in range(1, pieces.shape[1] - 1):
            masked = pieces.clone()
            masked[0, at] = tokenizer.mask_token_id
            losses.append(-model(masked).logits[0, at].log_softmax(-1)[pieces[0, at]].item())
        return float(np.mean(losses))

    def positions(texts: list[str]) -> int:
        """Work grows with the square of a sentence's length, so rates count encoded positions."""
        return sum(len(ids) * (len(ids) - 2) for ids in tokenizer(texts)["input_ids"])

    plain("warm up")
    fluency.surprisals(["warm up"])
    layer = 2 * 12 * model.config.hidden_size**2
    yield Case(
        "log_ppl, BERT base",
        "sentences",
        len(sentences),
        ours=lambda: ratio(fluency.surprisals(sentences)),
        baseline=lambda: [plain(sentence) for sentence in few],
        baseline_name="one masked pass at a time",
        baseline_amount=len(sentences) * positions(few) / positions(sentences),
        target=4,
        gflop=positions(sentences) * layer * model.config.num_hidden_layers / 1e9,
        check=lambda ours, plain: f"differs by {abs(ours[: len(few)] - plain).max():.0e} at most",
    )
