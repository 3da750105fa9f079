import pickle

import pytest
import torch

from syncap.storage.legacy_checkpoints import convert_to_zip, is_legacy


def save_legacy(value, path):
    torch.save(value, path, _use_new_zipfile_serialization=False)
    return path


def test_a_converted_checkpoint_loads_as_what_was_saved(tmp_path):
    grid = torch.arange(12.0).reshape(3, 4)
    types = "bool uint8 int8 int16 int32 int64 bfloat16 float16 float32 float64".split()  # noqa: SIM905
    tensors = {name: grid.to(getattr(torch, name)) for name in types}
    tensors |= {"view": grid.T[1:], "empty": torch.zeros(0), **torch.nn.LSTM(2, 3).state_dict()}
    facts = {"words": [f"wörd{number}" for number in range(300)], "none": (None, "storage")}
    old = save_legacy([facts, tensors], tmp_path / "old.pt")
    convert_to_zip(old, new := tmp_path / "new.pt")
    assert (is_legacy(old), is_legacy(new)) == (True, False)
    loaded = torch.load(new, weights_only=True)
    assert loaded[0] == facts
    torch.testing.assert_close(loaded[1], tensors, rtol=0, atol=0)


def test_converting_runs_no_code_and_torch_still_refuses_it(tmp_path):
    class Call:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    convert_to_zip(save_legacy(Call(), tmp_path / "old.pt"), tmp_path / "new.pt")
    with pytest.raises(pickle.UnpicklingError):
        torch.load(tmp_path / "new.pt", weights_only=True)
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_cut_at_any_point_is_named(tmp_path):
    whole = save_legacy({"weight": torch.ones(3)}, old := tmp_path / "old.pt").read_bytes()
    for length in range(len(whole)):
        old.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"old\.pt is damaged"):
            convert_to_zip(old, tmp_path / "new.pt")
