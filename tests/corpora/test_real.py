from collections import Counter

from syncap.syntax.tokens import tokenize
from tests.corpora.factories import by_clip, read, texts


def test_msrvtt_keeps_every_caption(real_data):
    corpus = read(real_data / "msrvtt-full")
    assert corpus.totals == {"train": 6513, "val": 497, "test": 2990}
    captions = texts(corpus.captions).values()
    assert sum(map(len, captions)) == 200_000
    assert sum(len(own) - len(set(own)) for own in captions) >= 14_632
    assert corpus.clips["start"].null_count == 10_000
    bracketed = [text for own in captions for text in own if "(" in text or ")" in text]
    assert len(bracketed) == 99
    assert not {"(", ")"} & set("".join(tokenize(" ".join(bracketed))))


def test_activitynet_loses_four_segments(real_data):
    corpus = read(real_data / "activitynet")
    kept = Counter(by_clip(corpus, "split").values())
    assert (kept["train"] + kept["val"], kept["test"], len(corpus.rejects)) == (37_417, 17_505, 4)
    groups = corpus.clips.group_by("group").aggregate([("split", "count_distinct")])
    assert set(groups["split_count_distinct"].to_pylist()) == {1}
    glued = next(text for text in corpus.captions["text"].to_pylist() if "After,the" in text)
    assert "after the" in " ".join(tokenize(glued))


def test_activitynets_videos_serve_all_their_segments(real_data):
    corpus = read(real_data / "activitynet", videos=real_data / "activitynet/videos")
    assert len(set(by_clip(corpus, "video").values())) == 2 < len(corpus.clips)


def test_msvd_has_its_standard_split(real_data):
    corpus = read(real_data / "msvd", videos=real_data / "msvd/videos")
    assert corpus.totals == {"train": 1200, "val": 100, "test": 670}
    assert len(corpus.clips) == 32
    assert by_clip(corpus, "video")["-_hbPLsZvvo_5_8"] == "-_hbPLsZvvo_5_8.avi"


def test_msvds_csv_holds_the_test_clips(real_data):
    corpus = read(real_data / "msvd/corpus_test.csv.gz")
    assert corpus.totals["test"] == 670
    assert not {"\n", "\ufeff"} & set("".join(corpus.captions["text"].to_pylist()))


def test_real_exemplars_are_nearly_all_usable(real_data):
    corpus = read(real_data / "msrvtt-900", exemplars=(real_data / "exemplars.txt",))
    assert len(corpus.exemplars) == 18_000
    assert len(corpus.rejects) < 30
