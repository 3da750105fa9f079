import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import CancelledError

import pytest
import torch

from syncap import compute
from syncap.errors import SyncapError


@pytest.fixture
def old_driver(monkeypatch):
    def is_available():
        warnings.warn("The NVIDIA driver on your system is too old", stacklevel=1)
        return False

    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.cuda.is_available", is_available)
    compute._cuda_fault.cache_clear()
    yield
    compute._cuda_fault.cache_clear()


def test_auto_passes_over_a_gpu_that_does_not_start_and_says_why_once(old_driver, monkeypatch):
    said = []
    monkeypatch.setattr(compute.log, "warning", said.append)
    assert [compute.resolve_device("auto") for _ in range(2)] == ["cpu", "cpu"]
    assert len(said) == 1 and "too old" in said[0]


@pytest.mark.parametrize("name", ["cuda", "cuda:0"])
def test_a_named_gpu_that_does_not_start_is_refused(old_driver, name):
    with pytest.raises(SyncapError, match="too old"):
        compute.resolve_device(name)


def test_windows_is_refused_without_a_traceback():
    program = "import sys; sys.platform = 'win32'; import syncap"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 1
    assert "Linux, macOS or WSL" in result.stderr and "Traceback" not in result.stderr


@pytest.fixture
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


def test_work_side_by_side_keeps_its_order_and_shares_out_the_threads(four_threads):
    done = compute.side_by_side(lambda item: (item, torch.get_num_threads()), "ab", "cpu")
    assert done == [("a", 2), ("b", 2)]
    with pytest.raises(ZeroDivisionError):
        compute.side_by_side(lambda item: 1 / item, [1, 0], "cpu")
    assert torch.get_num_threads() == 4


def test_an_interruption_cancels_the_work_beside_it(four_threads):
    both, cancelled = threading.Barrier(2), []

    def work(item):
        both.wait()
        if item == "first":
            raise KeyboardInterrupt
        with pytest.raises(CancelledError):
            for _ in range(3000):
                compute.stop_if_cancelled()
                time.sleep(0.01)
        cancelled.append(item)

    with pytest.raises(KeyboardInterrupt):
        compute.side_by_side(work, ["first", "second"], "cpu")
    assert cancelled == ["second"]
