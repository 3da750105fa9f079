from PIL import Image

from syncap.corpora.videos import list_videos
from syncap.video.clip import INACCESSIBLE, PASSING_REASONS, Clip
from syncap.video.decoding import decode_clips
from tests.video.factories import numbered_frame
from tests.video.samplers import Whole
from tests.video.test_reader import numbers, read


def write_frames(folder, pattern="{}.jpg", count=12):
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        Image.fromarray(numbered_frame(index)).save(folder / pattern.format(index))
    return folder


def test_pictures_come_in_the_order_of_their_numbers_without_flow_or_a_poster(tmp_path):
    for pattern, count in ("img_{}.png", 12), ("flow_x_{}.png", 13), ("poster{}.jpg", 1):
        write_frames(tmp_path, pattern, count)
    whole, part = read(tmp_path, times=[(None, None), (0, 1)])
    assert (numbers(whole), part.args[0]) == ([*range(12)], "no frame rate")


def test_folders_of_frames_are_videos_only_where_no_file_is(tmp_path):
    for name in ("a", "deep/b"):
        write_frames(tmp_path / name, count=2)
    assert list(list_videos([tmp_path])) == ["a", "deep/b"]
    assert list_videos([tmp_path / "a"]) == {"a": tmp_path / "a"}
    (tmp_path / "a.mp4").touch()
    assert list(list_videos([tmp_path])) == ["a.mp4"]


def test_a_damaged_picture_is_a_fact_and_a_missing_one_may_pass(tmp_path):
    clips = [Clip(name, write_frames(tmp_path / name, count=3)) for name in ("cut", "gone")]
    (tmp_path / "cut/1.jpg").write_bytes((tmp_path / "cut/1.jpg").read_bytes()[:700])
    (tmp_path / "gone/3.jpg").symlink_to(tmp_path / "nowhere")
    cut, gone = (row.reason for _, row in decode_clips(clips, Whole()))
    assert (cut in PASSING_REASONS, gone) == (False, INACCESSIBLE)
