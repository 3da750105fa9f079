import pickle
import subprocess
import sys

import numpy as np
import pytest

from syncap.errors import SyncapError
from syncap.storage.features import FeatureFile, FeatureWriter, padded

ARRAY = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def path(tmp_path):
    with FeatureWriter(tmp_path / "a.h5", classes=["cat"]) as writer:
        writer.add("day/été 1", *padded(ARRAY, 4))
        writer.add("-x", np.ones((4, 3), np.float32))
    return tmp_path / "a.h5"


def test_what_is_written_is_read_back(path):
    file = FeatureFile(path)
    array, length = file.read("day/été 1")
    assert np.array_equal(array[:length], ARRAY)
    assert (file.keys(), file.shape) == (["-x", "day/été 1"], (4, 3))
    assert file.stamp["classes"] == ["cat"]
    assert [key in file for key in ("-x", "day", "y")] == [True, False, False]


def test_an_open_file_can_be_sent_to_another_process(path):
    file = FeatureFile(path)
    file.read("-x")
    assert pickle.loads(pickle.dumps(file)).read("-x")[1] == 4


def test_a_damaged_file_is_named(path):
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(SyncapError, match=r"a\.h5"):
        FeatureFile(path).read("-x")


def test_a_failed_write_leaves_the_older_file(path):
    before = path.read_bytes()
    with pytest.raises(SyncapError, match="'a/b'"), FeatureWriter(path) as writer:
        writer.add("a", ARRAY)
        writer.add("a/b", ARRAY)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("keys", "width", "room"),
    [(200, 10, 20_000), (200, 50_000, 20_000), (0, 0, 100)],
    ids=["small arrays", "large arrays", "only on closing"],
)
def test_running_out_of_room_is_a_plain_error_and_leaves_nothing(tmp_path, keys, width, room):
    script = f"""
import pathlib, resource, sys, numpy
from syncap.storage.features import FeatureWriter
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
try:
    with FeatureWriter(pathlib.Path(sys.argv[1])) as writer:
        for key in range({keys}):
            writer.add(str(key), numpy.ones((1, {width})))
except OSError:
    sys.exit(7)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "a.h5"], capture_output=True)
    assert (done.returncode, done.stderr) == (7, b"")
    assert not list(tmp_path.iterdir())
