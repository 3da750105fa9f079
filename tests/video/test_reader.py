import weakref

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syncap.video import container, reader
from syncap.video.clip import Clip
from syncap.video.container import Unusable
from syncap.video.reader import Reader
from syncap.video.sampling import evenly
from syncap.video.timeline import scan
from tests.video.factories import frame_number, numbered_frame, write_video
from tests.video.samplers import Chosen, Whole

GROUPS = {"g": "12", "bf": "3", "x264-params": "scenecut=0:b-adapt=0"}
ENCODINGS = {
    "closed.mp4": {"options": GROUPS},
    "open.mkv": {"options": GROUPS | {"x264-params": "scenecut=0:b-adapt=0:open-gop=1"}},
    "refresh.mp4": {"options": {"g": "12", "x264-params": "intra-refresh=1"}},
    "reordered.avi": {"options": GROUPS},
    "broadcast.ts": {"options": GROUPS},
    "raw.h264": {"options": GROUPS},
    "mpeg4.mp4": {"codec": "mpeg4", "options": {"g": "12", "bf": "2"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "8"}},
    "grey.mkv": {"codec": "ffv1", "pixels": "gray"},
}


def read(path, sampler=None, times=((None, None),), threads=1):
    clips = [Clip("", path, *pair) for pair in times]
    outcomes = dict(Reader(path, sampler or Whole(), threads, lambda: None).read(clips))
    return [outcomes[number] for number in range(len(clips))]


def numbers(images):
    return [frame_number(image) for image in images]


def every_frame(path):
    with av.open(path) as file:
        return [
            np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
            for frame in file.decode(video=0)
        ]


@pytest.fixture(scope="module", params=ENCODINGS)
def encoded(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / request.param
    write_video(path, 100, **ENCODINGS[request.param])
    return path, every_frame(path)


@pytest.fixture
def decoded_packets(monkeypatch):
    """Counts the frames that the sparse path decodes, and forbids the plain one."""
    seen, decode_run = [], Reader._decode_run
    monkeypatch.delattr(Reader, "_forward")
    monkeypatch.setattr(
        Reader, "_decode_run", lambda *args: (seen.append(f) or f for f in decode_run(*args))
    )
    return seen


@given(n=st.integers(1, 500), count=st.integers(1, 60))
def test_even_picks_are_distinct_middles(n, count):
    picks = evenly(n, count)
    assert picks == (
        list(range(n)) if n < count else [(i + 0.5) * n // count for i in range(count)]
    )


@settings(max_examples=12)
@given(indices=st.lists(st.integers(0, 99), min_size=1, max_size=6), threads=st.integers(1, 2))
def test_any_picks_equal_those_of_decoding_everything(encoded, indices, threads):
    path, frames = encoded
    (images,) = read(path, Chosen(indices=tuple(indices)), threads=threads)
    assert np.array_equal(images, [frames[index] for index in indices])


def test_segments_are_cut_by_time_in_every_format(encoded):
    parts = read(encoded[0], times=[(4.0, 4.5), (0.3, 0.6), (4.2, 4.4)])
    assert [numbers(part) for part in parts] == [[40, 41, 42, 43, 44], [3, 4, 5], [42, 43]]


@pytest.mark.parametrize("name", ["closed.mp4", "open.mkv", "mpeg4.mp4", "vp9.webm"])
def test_few_frames_of_a_long_video_decode_little_of_it(tmp_path, decoded_packets, name):
    path = write_video(tmp_path / name, 300, **ENCODINGS[name])
    assert numbers(read(path, Whole(3))[0]) == [50, 150, 250]
    assert len(decoded_packets) < 50


def test_overlapping_segments_decode_no_frame_twice(tmp_path, decoded_packets):
    path = write_video(tmp_path / "a.mp4", 60, options=GROUPS)
    read(path, times=[(0, 4), (1, 6), (2, 3), (None, None)])
    assert sorted(frame.pts for frame in decoded_packets) == sorted(scan(path, list).stamps())


def test_a_jump_to_a_false_key_frame_is_noticed(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", 40, codec="mpeg4", options={"g": "100"})
    found = scan(path, list)
    found.packets[:] = [packet._replace(key=True) for packet in found.packets]
    monkeypatch.setattr(reader, "scan", lambda *_: found)
    assert np.array_equal(read(path, Chosen(indices=(30,)))[0][0], every_frame(path)[30])


def test_frames_are_counted_when_the_packets_overstate_them(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.avi", 20)
    found = scan(path, list)
    found.packets.extend(found.packets[:3])
    monkeypatch.setattr(reader, "scan", lambda *_: found)
    assert numbers(read(path, Whole(2))[0]) == [5, 15]


def test_a_wrong_frame_count_in_the_header_is_ignored(tmp_path):
    path = write_video(tmp_path / "a.avi", 20, codec="mpeg4")
    data = bytearray(path.read_bytes())
    data[data.index(b"strh") + 40] = 200
    path.write_bytes(data)
    assert numbers(read(path, Whole(2))[0]) == [5, 15]


def test_times_count_from_the_first_frame_at_a_variable_rate(tmp_path):
    path = write_video(tmp_path / "a.mkv", 6, stamps=[50, 51, 52, 70, 71, 90])
    assert numbers(read(path, times=[(0.15, 2.05)])[0]) == [2, 3]


def test_times_are_clamped_and_a_brief_segment_gets_the_frame_on_show(tmp_path):
    path = write_video(tmp_path / "a.mp4", 20)
    early, late, brief, after = read(path, times=[(-1, 0.2), (1.8, 9), (0.52, 0.55), (2.5, 3)])
    assert [numbers(early), numbers(late), numbers(brief)] == [[0, 1], [18, 19], [5]]
    assert after.args[0] == "times outside the video"


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_file_keeps_only_the_clips_before_the_break(tmp_path, name):
    random = np.random.default_rng(0)
    frames = list(random.integers(0, 256, (60, 48, 64, 3), np.uint8))
    path = write_video(tmp_path / name, frames, container_options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    whole, early = read(path, times=[(None, None), (0, 1)])
    assert whole.args[0] == "truncated video"
    assert len(early) == 10


def test_a_frame_past_the_limit_is_refused_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "MAX_PIXELS", 64 * 48 - 1)
    with pytest.raises(Unusable, match="64×48 is over 3,071 pixels"):
        read(write_video(tmp_path / "a.mp4"))


def test_a_phone_video_comes_out_upright(tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.rot90(numbered_frame(5)).copy()])
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    clockwise = np.array([0, 1, 0, -1, 0], ">i4") * 65536
    data[matrix : matrix + 20] = clockwise.astype(">i4").tobytes()
    path.write_bytes(data)
    assert numbers(read(path)[0]) == [5]


@pytest.mark.parametrize(
    ("name", "count", "shape"),
    [
        ("av1_video.mkv", 125, (360, 640)),
        ("no_duration.webm", 74, (720, 1280)),
        ("delayed_start.mp4", 24, (320, 480)),
        ("nasa_13013_rotated.mp4", 17, (480, 270)),
        ("h265_10bits.mp4", 30, (200, 200)),
        ("pigs_in_a_polka.gif", 30, (273, 314)),
        ("testsrc2_odd_height_and_width_vp9.mp4", 25, (241, 321)),
        ("unordered.mov", 4, (50, 50)),
        ("imageio_issue245.gif", 1, (24, 30)),
    ],
)
def test_awkward_real_files_give_their_frames(real_data, name, count, shape):
    path = real_data / "odd-videos" / name
    frames = every_frame(path)
    assert (len(frames), frames[0].shape[:2]) == (count, shape)
    assert np.array_equal(read(path, Whole(8))[0], [frames[index] for index in evenly(count, 8)])


def test_sound_alone_is_no_video(real_data):
    with pytest.raises(Unusable, match="no video stream"):
        read(real_data / "odd-videos" / "no-tags.m4a")


def test_full_size_frames_are_let_go_as_a_long_video_is_read(encoded):
    seen = []

    class Small(Whole):
        def shrink(self, image):
            assert all(earlier() is None for earlier in seen)
            seen.append(weakref.ref(image))
            return image[:2, :2].copy()

    assert [image.shape for image in read(encoded[0], Small(10))[0]] == [(2, 2, 3)] * 10


def test_a_title_that_is_not_utf8_does_not_cost_the_clip(tmp_path):
    path = write_video(tmp_path / "title.mkv")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe0"))
    with container.open_video(path) as (file, stream):
        assert len(list(file.decode(stream))) == 20
