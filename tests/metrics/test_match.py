import json

import av
import numpy as np
import pytest
import torch
from skimage import data
from torch.nn.functional import normalize
from transformers import SiglipImageProcessor, SiglipModel, SiglipTextModel

from syncap.errors import SyncapError
from syncap.metrics.match import Match, embedded_pictures
from syncap.metrics.sentences import Sentences
from syncap.metrics.settings import MatchJudge, MetricSettings
from syncap.syntax.tokens import tokenize
from syncap.video.clip import Clip
from tests.metrics.factories import WORDS, tiny_siglip


def footage(path, *images):
    """A lossless video of these frames, under its name."""
    with av.open(path, "w") as container:
        height, width, _ = images[0].shape
        stream = container.add_stream("png", rate=1, pix_fmt="rgb24", height=height, width=width)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return Clip(path.stem, path)


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return MatchJudge(tiny_siglip(tmp_path_factory.mktemp("siglip")), 2)


@torch.no_grad()
def test_match_is_the_cosine_to_the_mean_picture_by_transformers_own_model(judge, tmp_path):
    frames = [data.astronaut()[at : at + 96, 128:256].copy() for at in range(0, 400, 100)]
    pictures = embedded_pictures(judge, [footage(tmp_path / "a.mov", *frames)], "cpu")
    found = Match(judge, pictures, "cpu").score(Sentences([("the", "dog")], [0]), ["a"])

    pixels = SiglipImageProcessor.from_pretrained(judge.model)(frames[1::2], return_tensors="pt")
    pieces = torch.tensor([[2 + WORDS.index("the"), 2 + WORDS.index("dog"), *[0] * 10]])
    plain = SiglipModel.from_pretrained(judge.model)(pieces, **pixels)
    expected = 100 * normalize(plain.image_embeds.mean(0), dim=0) @ plain.text_embeds[0]
    assert found == pytest.approx([expected.item()], abs=0.5)


def test_each_distinct_caption_is_embedded_once(judge, monkeypatch):
    rows, forward = [], SiglipTextModel.forward

    def counting(tower, pieces):
        rows.append(len(pieces))
        return forward(tower, pieces)

    monkeypatch.setattr(SiglipTextModel, "forward", counting)
    match = Match(judge, dict(zip("ab", np.eye(16), strict=False)), "cpu")
    captions = Sentences([("dog",), ("dog",), ("cat",) * 99, (), ("park",)], [0, 1, 1, 1, 2])
    scores = match.score(captions, "abc")
    np.testing.assert_equal(match.score(captions, "abc"), scores)
    assert rows == [2]
    assert scores[:3].all() and scores[3] == 0 and np.isnan(scores[4])


def test_another_kind_of_model_is_refused(tmp_path):
    judge = MatchJudge(tiny_siglip(tmp_path), 1)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "clip"}))
    with pytest.raises(SyncapError, match="match_model"):
        Match(judge, {}, "cpu")


def test_the_real_judge_tells_a_cat_from_a_coffee(tmp_path):
    judge = MetricSettings().match_judge()
    clips = [footage(tmp_path / f"{name}.mov", getattr(data, name)()) for name in ("cat", "coffee")]
    match = Match(judge, embedded_pictures(judge, clips, "cpu"), "cpu")
    texts = [tokenize("A close view of a tabby cat."), tokenize("A cup of coffee on a saucer.")]
    own, swapped = (match.score(Sentences(texts, at), ["cat", "coffee"]) for at in ([0, 1], [1, 0]))
    assert min(own) > max(swapped) + 5
