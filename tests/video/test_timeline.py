"""Which track is read, when its frames are shown, and whether they are all there."""

from fractions import Fraction

import av
import numpy as np
import pytest

from syncap.video.container import Unusable
from syncap.video.timeline import scan
from tests.video.factories import numbered_frame, write_video
from tests.video.samplers import Whole
from tests.video.test_reader import GROUPS, numbers, read

FORMATS = {
    "a.mp4": {"container_options": {"movflags": "faststart"}},
    "a.mov": {"container_options": {"movflags": "faststart"}, "codec": "mpeg4"},
    "a.mkv": {},
    "a.avi": {"codec": "mpeg4"},
    "a.flv": {},
    "a.wmv": {"codec": "wmv2"},
    "a.ts": {},
}


def write_tracks(path, lengths, default):
    """Track t shows the numbers from 100·t."""
    with av.open(path, "w") as file:
        streams = [file.add_stream("mpeg4", rate=10, width=64, height=48) for _ in lengths]
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default
        for track, (stream, length) in enumerate(zip(streams, lengths, strict=True)):
            for index in range(length):
                frame = av.VideoFrame.from_ndarray(numbered_frame(100 * track + index))
                frame.pts, frame.time_base = index, Fraction(1, 10)
                file.mux(stream.encode(frame))
            file.mux(stream.encode(None))
    return path


def write_noise(path):
    """Six seconds whose frames all take about as many bytes."""
    frames = list(np.random.default_rng(0).integers(0, 256, (60, 48, 64, 3), np.uint8))
    return write_video(path, frames, options={"g": "10", "qmax": "2"}, **FORMATS[path.name])


def overwrite(path, start, stop, filler):
    data = bytearray(path.read_bytes())
    start, stop = int(start * len(data)), int(stop * len(data))
    data[start:stop] = filler(stop - start)
    path.write_bytes(data)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
@pytest.mark.parametrize(
    ("lengths", "default", "shown"),
    [((1, 4), 1, 1), ((1, 4), 0, 1), ((1, 4), None, 1), ((4, 4), 1, 1), ((4, 9), None, 0)],
)
def test_the_default_track_is_read_unless_it_is_a_still(tmp_path, name, lengths, default, shown):
    path = write_tracks(tmp_path / name, lengths, default)
    assert numbers(read(path)[0]) == [100 * shown + index for index in range(4)]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("share", [0.4, 0.9])
def test_a_download_that_stopped_keeps_only_the_clips_before_the_zeros(tmp_path, name, share):
    path = write_noise(tmp_path / name)
    overwrite(path, share, 1, bytes)
    assert read(path, Whole(2))[0].args[0] == "truncated video"
    assert len(read(path, times=[(0, 1)])[0]) == 10


def test_a_tail_that_does_not_decode_is_a_truncation(tmp_path):
    path = write_noise(tmp_path / "a.mp4")
    overwrite(path, 0.5, 1, np.random.default_rng(0).bytes)
    assert read(path, Whole(4))[0].args[0] == "truncated video"


@pytest.mark.parametrize("name", FORMATS)
def test_damage_inside_a_file_is_passed_over(tmp_path, name):
    path = write_noise(tmp_path / name)
    overwrite(path, 0.5, 0.53, bytes)
    assert len(read(path)[0]) >= 30


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "a.ts"])
def test_zeros_after_a_whole_file_cost_nothing(tmp_path, name):
    path = write_noise(tmp_path / name)
    whole = read(path, Whole(4))[0]
    path.write_bytes(path.read_bytes() + bytes(5000))
    assert np.array_equal(read(path, Whole(4))[0], whole)


@pytest.mark.parametrize(
    ("name", "codec", "starts"),
    [
        ("a.ts", "libx264", (0, 0, 0)),
        ("a.ts", "libx264", (900, 30, 40)),
        ("a.ts", "libx264", (0, 5000, 9000)),
        ("a.ts", "mpeg2video", (0, 0, 0)),
        ("a.mkv", "libx264", (0, 0)),
    ],
)
def test_joined_recordings_play_one_after_the_other(tmp_path, name, codec, starts):
    path, joined = tmp_path / name, b""
    for part, start in enumerate(starts):
        frames = [numbered_frame(20 * part + index) for index in range(20)]
        options = GROUPS if codec == "libx264" else None
        write_video(path, frames, codec=codec, options=options, stamps=range(start, start + 20))
        joined += path.read_bytes()
    path.write_bytes(joined)
    first, across, last = map(numbers, read(path, times=[(0, 2), (1.8, 2.2), (3, None)]))
    assert (first, across) == ([*range(20)], [18, 19, 20, 21])
    assert last == [*range(30, 20 * len(starts))]


@pytest.mark.parametrize(
    ("name", "widths"), [("a.flv", (64, 64)), ("a.mkv", (64, 64, 64)), ("a.mkv", (64, 96))]
)
def test_joined_files_that_ffmpeg_reads_in_part_are_refused(tmp_path, name, widths):
    path = tmp_path / name
    path.write_bytes(b"".join(write_video(path, size=(width, 48)).read_bytes() for width in widths))
    with pytest.raises(Unusable, match="joined files"):
        read(path)


@pytest.mark.parametrize(("name", "pause"), [("a.mkv", 600), ("a.ts", 50)])
def test_a_pause_is_no_restart(tmp_path, name, pause):
    stamps = [*range(10), *range(pause, pause + 10)]
    path = write_video(tmp_path / name, 20, stamps=stamps, options={"bf": "0"})
    assert numbers(read(path, times=[(pause / 10, None)])[0]) == [*range(10, 20)]


def test_a_raw_video_without_colour_is_not_taken_for_a_stopped_download(tmp_path):
    grey = [np.full((48, 64, 3), 100, np.uint8)] * 5
    write_video(tmp_path / "grey.y4m", grey, codec="rawvideo")
    assert not scan(tmp_path / "grey.y4m", lambda: None).truncated
