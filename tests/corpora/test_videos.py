import subprocess
import sys

import pytest

from syncap.corpora.videos import VideoIndex, list_videos, posix_name
from syncap.errors import SyncapError
from tests.corpora.factories import touch_videos

FILES = ["a.mp4", "deep/a.mp4", "deep/er/b.MOV", "cafe\u0301 100%.avi", "-x:y.mkv", "test/1.mp4"]


@pytest.mark.parametrize(
    ("typed", "file"),
    [
        ("a", "a.mp4"),
        ("./deep/a", "deep/a.mp4"),
        ("B.mov", "deep/er/b.MOV"),
        ("er/b.mp4", "deep/er/b.MOV"),
        ("C:\\Users\\me\\deep\\a.mp4", "deep/a.mp4"),
        ("caf\u00e9 100%", "cafe\u0301 100%.avi"),
        ("-x:y", "-x:y.mkv"),
        ("train/1.mp4", None),
    ],
)
def test_a_name_finds_its_file(typed, file):
    assert VideoIndex(FILES).find(posix_name(typed)) == file


@pytest.mark.parametrize("files", [["a.avi", "a.mp4"], ["x/a.mp4", "y/a.mp4"]])
def test_two_files_that_fit_are_both_named(files):
    with pytest.raises(SyncapError, match=" or ".join(files)):
        VideoIndex(files).find("a")


def test_listing_follows_links_once_and_skips_what_is_no_video(tmp_path):
    touch_videos(tmp_path, "v/a.mp4", "v/._a.mp4", "v/a.srt", "v/list.m3u8", "other/b.webm")
    (tmp_path / "v/linked").symlink_to(tmp_path / "other")
    (tmp_path / "v/loop").symlink_to(tmp_path / "v")
    assert list(list_videos([tmp_path / "v"])) == ["a.mp4", "linked/b.webm"]


def test_one_name_in_two_folders_is_told_apart_by_the_folder(tmp_path):
    touch_videos(tmp_path, "x/1.mp4", "x/2.mp4", "y/1.mp4")
    assert list(list_videos([tmp_path / "x", tmp_path / "y"])) == ["2.mp4", "x/1.mp4", "y/1.mp4"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(SyncapError, match="nowhere"):
        list_videos([tmp_path / "nowhere"])


def test_what_planning_uses_imports_nothing_heavy():
    modules = "corpora.videos", "corpora.annotation_files", "corpora.coverage", "video.revisions"
    imports = ", ".join(f"syncap.{name}" for name in modules)
    code = f"import sys, {imports}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
