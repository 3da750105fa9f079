import json

import numpy as np
import pytest

from syncap.errors import SyncapError
from syncap.roles.crf import Crf
from syncap.roles.mine import mine_roles
from syncap.roles.settings import RoleSettings
from syncap.storage.features import FeatureFile
from syncap.storage.tables import read_table, write_table
from tests.roles.factories import fit_crf
from tests.training.factories import animal, sentence_table

VERBS = ["chase", "eat"]
CLIPS = {
    f"{split}-{number}": split
    for split, count in {"train": 36, "val": 12, "test": 12}.items()
    for number in range(count)
}


def number(clip):
    return int(clip.partition("-")[2])


def captions(folder, rows):
    """From (clip, subject, verb, object) rows."""
    form = "(ROOT (S (NP (NN {})) (VP (VB {}) (NP (NN {})))))"
    table = sentence_table([(clip, CLIPS[clip], form.format(*roles)) for clip, *roles in rows])
    write_table(table, folder / "captions.parquet")
    return folder / "captions.parquet"


def fitted(folder, motion):
    rows = [(clip, animal(clip), VERBS[number(clip) % 2], "fish") for clip in CLIPS]
    out = fit_crf(folder, captions(folder, rows), CLIPS, motion, VERBS)
    return out, json.loads((out / "quality.json").read_bytes())


def test_motion_classes_come_from_training_captions_alone(tmp_path):
    verbs = {"train-0": ["eat", "eat", "chase", "have"], "val-0": ["eat", "sing", "sing"]}
    rows = [(clip, "cat", verb, "fish") for clip, said in verbs.items() for verb in said]
    mine_roles(captions(tmp_path, rows), RoleSettings(), tmp_path)
    found = read_table(tmp_path / "motions.parquet", ["clip_id", "label", "weight"]).to_pylist()
    assert [tuple(row.values()) for row in found] == [
        ("train-0", "chase", 1 / 3),
        ("train-0", "eat", 2 / 3),
        ("val-0", "eat", 1),
    ]


def test_the_crf_names_new_clips_and_predicts_the_same_after_loading(tmp_path):
    out, quality = fitted(tmp_path, lambda clip: number(clip) % 2)
    assert quality["test"]["crf"]["triple"] == 1 > quality["test"]["commonest"]["triple"]
    assert quality["motions_swapped"] == 0
    arrays = {n: FeatureFile(tmp_path / f"{n}.h5").read("test-4") for n in ("actions", "objects")}
    stored = FeatureFile(out / "triples.h5").read("test-4")
    np.testing.assert_equal(Crf.load(out / "crf").predict(arrays)["triples"], stored)


def test_motions_learnt_by_heart_give_training_clips_no_better_triples(tmp_path):
    _, quality = fitted(tmp_path, lambda c: number(c) // (1 if CLIPS[c] == "train" else 2) % 2)
    assert quality["motions_swapped"] > 0.5
    assert quality["train"]["crf"]["predicate"] < 0.8


def test_a_training_clips_triple_never_comes_from_its_own_captions(tmp_path):
    clips = {clip: split for clip, split in CLIPS.items() if number(clip) < 6}
    rows = [(clip, "cat", "eat", f"thing{number(clip)}") for clip in clips]
    out = fit_crf(tmp_path, captions(tmp_path, rows), clips, number, list("abcdef"))
    for row in read_table(out / "triples.parquet").to_pylist():
        assert (row["object"] == f"thing{number(row['clip_id'])}") == (row["split"] != "train")


def test_a_model_copied_without_its_crf_is_refused(tmp_path):
    with pytest.raises(SyncapError, match="Copy it again"):
        Crf.load(tmp_path / "crf")


def test_one_training_clip_is_refused(tmp_path):
    said = captions(tmp_path, [("train-0", "cat", "eat", "fish")])
    with pytest.raises(SyncapError, match="at least 2 training clips"):
        fit_crf(tmp_path, said, {"train-0": "train"})
