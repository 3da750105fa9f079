import errno
from pathlib import Path

import numpy as np
import pytest

from syncap.errors import SyncapError
from syncap.storage.features import FeatureFile, FeatureWriter
from syncap.storage.rejects import Reject, read_rejects
from syncap.video.clip import TIMED_OUT, Clip
from syncap.video.shards import collect, write_shard

REASONS = {"bad": "unreadable video", "slow": TIMED_OUT}


class Extractor:
    def __init__(self):
        self.facts = {"objects": {"classes": ["cat"]}}
        self.asked = []

    def __call__(self, clips):
        for clip in clips:
            self.asked.append(clip.key)
            array = np.frombuffer(clip.key.encode(), np.uint8)[None].repeat(2, axis=0)
            arrays = {"objects": (array, 1), "regions": (array / 2, 2)}
            yield (
                clip,
                Reject("clip", clip.key, REASONS[clip.key]) if clip.key in REASONS else arrays,
            )


def shard(out, keys, older=(), extractor=None):
    out.mkdir()
    write_shard(lambda: extractor or Extractor(), [Clip(key, Path()) for key in keys], older, out)
    return out


def test_only_new_and_timed_out_clips_are_extracted_again(tmp_path):
    old, extractor = shard(tmp_path / "old", ["a", "gone", "bad", "slow"]), Extractor()
    new = shard(tmp_path / "new", ["a", "bad", "slow", "new", "new"], [old, old], extractor)
    assert extractor.asked == ["slow", "new"]
    assert FeatureFile(new / "regions.h5").keys() == ["a", "new"]
    assert [reject.clip_id for reject in read_rejects(new)] == ["bad", "slow"]


def test_a_shard_of_copied_rows_makes_no_extractor_and_keeps_the_facts(tmp_path):
    write_shard(pytest.fail, [Clip("a", Path())], [shard(tmp_path / "old", "ab")], tmp_path)
    assert FeatureFile(tmp_path / "objects.h5").stamp["classes"] == ["cat"]


def test_collecting_renames_rows_and_rejects_to_their_clips(tmp_path):
    shards = [shard(tmp_path / "1", ["a", "unused"]), shard(tmp_path / "2", ["bad"])]
    shards.append(shard(tmp_path / "3", ["a", "long"]))
    collect(shards, {"x": "a", "day/1": "long", "twin": "a", "z": "bad"}, tmp_path)
    objects = FeatureFile(tmp_path / "objects.h5")
    assert objects.keys() == ["day/1", "twin", "x"]
    array, length = objects.read("day/1")
    assert (array[0].tobytes(), length, objects.stamp["classes"]) == (b"long", 1, ["cat"])
    assert read_rejects(tmp_path) == [Reject("clip", "z", "unreadable video")]


def test_a_clip_that_no_shard_holds_is_an_error(tmp_path):
    with pytest.raises(SyncapError, match="No shard holds the clip 'y'"):
        collect([shard(tmp_path / "1", "a")], {"x": "a", "y": "b"}, tmp_path)


def test_a_full_disk_is_an_error_and_not_a_reject(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FeatureWriter, "add", full)
    with pytest.raises(OSError, match="No space"):
        shard(tmp_path / "out", "a")
    assert not list((tmp_path / "out").iterdir())


def test_a_decoder_that_fails_on_every_file_is_not_stored_as_the_files_fault(tmp_path):
    clips = [Clip(str(number), Path(f"{number}.mp4")) for number in range(8)]

    def broken(clips):
        return ((clip, Reject("clip", clip.key, TIMED_OUT, "stuck")) for clip in clips)

    with pytest.raises(SyncapError, match="decoder timed out, as in stuck"):
        write_shard(lambda: broken, clips, [], tmp_path)
    write_shard(lambda: broken, clips[:2], [], tmp_path)
    assert len(read_rejects(tmp_path)) == 2
