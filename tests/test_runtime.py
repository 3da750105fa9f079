import numpy as np
import onnx
import pytest
import torch

from syncap import runtime
from syncap.errors import SyncapError
from syncap.video.crops import CentreCrops
from syncap.video.int8 import int8_network


@pytest.fixture
def large(tmp_path, monkeypatch):
    """A small network, exported as torch exports one over 2 GiB."""
    export, module = torch.onnx.export, torch.nn.Linear(32, 32)

    def export_in_parts(module, example, path, **options):
        assert isinstance(path, str)
        export(module, example, path, **options)
        onnx.save(onnx.load(path), path, save_as_external_data=True, all_tensors_to_one_file=False)

    monkeypatch.setattr(torch.onnx, "export", export_in_parts)
    monkeypatch.setattr(runtime, "derived_folder", lambda: tmp_path)
    return runtime.Graph("large", [], lambda: module, (32,))


def test_a_network_too_large_for_one_file_runs_and_is_compiled_once(large, monkeypatch):
    rows = np.ones((2, 32), np.float32)
    expected = large.build()(torch.from_numpy(rows)).detach()
    np.testing.assert_allclose(runtime.load_network(large, "cpu")(rows), expected, atol=1e-5)
    monkeypatch.delattr(torch.onnx, "export")
    runtime.load_network(large, "cpu")


def test_int8_refuses_a_network_too_large_for_one_file(large):
    with pytest.raises(SyncapError, match=r"over 2 GiB.*to exact"):
        int8_network(large, CentreCrops(1, 32, 32, 1, "bicubic", squash=False))
