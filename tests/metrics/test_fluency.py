import json

import numpy as np
import pytest
import torch

from syncap.errors import SyncapError
from syncap.metrics import fluency
from syncap.metrics.bootstrap import ratio
from syncap.metrics.settings import MetricSettings
from tests.metrics.factories import PIECES, tiny_masked_lm

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def scorer(folder, device="cpu", exact=True):
    model = fluency.Fluency(MetricSettings(fluency_model=str(folder)).fluency_part(), device, exact)
    return lambda texts: ratio(model.surprisals(texts))


@torch.inference_mode()
def one_pass_at_a_time(model, pieces):
    losses = []
    for at in range(1, len(pieces) - 1):
        masked = torch.tensor([[*pieces[:at], PIECES.index("[MASK]"), *pieces[at + 1 :]]])
        losses.append(-model(masked).logits[0, at].log_softmax(-1)[pieces[at]].item())
    return np.mean(losses)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_batches_equal_one_masked_pass_at_a_time(tmp_path, monkeypatch, family, device):
    model, tokenizer = tiny_masked_lm(tmp_path, family)
    monkeypatch.setitem(fluency._POSITIONS_AT_ONCE, device, 20)
    texts = ["a man sings", "dog", "the cats play", "a man sings", "a dog plays in the zoo"]
    expected = [one_pass_at_a_time(model, tokenizer.encode(text).ids) for text in texts]
    assert scorer(tmp_path, device)(texts) == pytest.approx(expected, abs=1e-4)
    assert scorer(tmp_path, device, False)(texts) == pytest.approx(expected, abs=0.1)


def test_empty_and_over_long_sentences_have_no_score(tmp_path):
    tiny_masked_lm(tmp_path)
    assert np.isnan(scorer(tmp_path)(["", "dog " * 200])).all()


def test_another_kind_of_model_is_refused(tmp_path):
    tiny_masked_lm(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(SyncapError, match="fluency_model"):
        scorer(tmp_path)
