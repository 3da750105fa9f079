"""However a picture is stored, it is read as a player shows it."""

import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from skimage import data

from syncap.video.crops import CentreCrops
from syncap.video.picture import as_shown
from syncap.video.revisions import key_suffixes
from tests.video.factories import write_video
from tests.video.test_reader import read

PHOTOGRAPH = data.chelsea()[:288:6, :384:6].copy()
LOSSLESS = {"options": {"qp": "0"}, "pixels": "yuv444p"}
YCGCO, BT2020, PQ, HLG = 8, 9, 16, 18
BT709_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)
BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])


def error(path, expected=PHOTOGRAPH):
    """The mean difference, in grey levels, of a video's first frame from `expected`."""
    image = read(path)[0][0]
    assert image.shape == expected.shape
    return np.abs(image - expected.astype(int)).mean()


def write_planes(path, luma, first, second, **tags):
    """One 10-bit frame with these colour tags, from luma in 0 to 1 and chroma in ±0.5."""
    levels = np.stack([64 + 876 * luma, 512 + 896 * first, 512 + 896 * second]).round()
    frame = av.VideoFrame(luma.shape[1], luma.shape[0], "yuv444p10le")
    for plane, values in zip(frame.planes, levels, strict=True):
        np.frombuffer(plane, "<u2").reshape(plane.height, -1)[:, : plane.width] = values
    frame.pts, frame.time_base = 0, Fraction(1, 10)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate=10, options={"qp": "0"})
        size = {"width": frame.width, "height": frame.height, "pix_fmt": frame.format.name}
        for name, value in (size | tags).items():
            setattr(stream.codec_context, name, value)
        file.mux(stream.encode(frame) + stream.encode(None))
    return path


def write_bt2020(path, transfer, image=PHOTOGRAPH):
    """The photograph in BT.2020's gamut. In HDR its white is at BT.2408's 203 cd/m²."""
    light = (image / 255) ** 2.4 @ BT709_TO_BT2020.T
    if transfer == PQ:
        power = (light * 203 / 10_000) ** 0.15930176
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    elif transfer == HLG:
        shown = np.maximum(light * 203 / 1000, 1e-9)
        scene = shown * (shown @ BT2020_LUMA)[..., None] ** (1 / 1.2 - 1)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    else:
        signal = light ** (1 / 2.4)
    luma = signal @ BT2020_LUMA
    blue, red = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    tags = {"colorspace": BT2020, "color_primaries": BT2020, "color_trc": transfer}
    return write_planes(path, luma, blue, red, **tags)


def write_anamorphic(path, aspect="4/3", degrees=0):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(degrees)

    return write_video(path, [PHOTOGRAPH], prepare=prepare, **LOSSLESS)


def write_turned(path, image, degrees, **flips):
    def prepare(stream):
        stream.set_display_rotation(degrees, **flips)

    return write_video(path, [image.copy()], prepare=prepare, **LOSSLESS)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("flip", [None, "hflip", "vflip"])
def test_the_display_matrix_turns_and_flips(tmp_path, turns, flip):
    flipped = {None: PHOTOGRAPH, "hflip": PHOTOGRAPH[:, ::-1], "vflip": PHOTOGRAPH[::-1]}[flip]
    flips = {flip: True} if flip else {}
    assert (
        error(write_turned(tmp_path / "a.mp4", np.rot90(flipped, -turns), 90 * turns, **flips)) < 1
    )


def test_the_display_matrix_turns_by_any_angle(tmp_path):
    image = np.zeros((64, 64, 3), np.uint8)
    image[28:36, 52:60] = 255
    shown = read(write_turned(tmp_path / "a.mp4", image, 45))[0][0]
    assert np.argwhere(shown[..., 1] > 127).mean(0) == pytest.approx([14.5, 48.5], abs=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    ("aspect", "degrees", "shape"),
    [("4/3", 0, (48, 85)), ("1/2", 0, (48, 32)), ("2", 90, (128, 48)), ("129/128", 0, (48, 64))],
)
def test_pixels_are_made_square_before_the_turn(tmp_path, name, aspect, degrees, shape):
    path = write_anamorphic(tmp_path / name, aspect, degrees)
    expected = Image.fromarray(np.rot90(PHOTOGRAPH, degrees // 90)).resize(shape[::-1])
    assert error(path, np.asarray(expected)) < 2


@pytest.mark.parametrize(("squash", "stored"), [(True, False), (False, True)])
def test_a_squashed_frame_or_a_stored_one_is_not_resampled_first(tmp_path, squash, stored):
    crops = CentreCrops(1, 32, 32, 1.0, "bicubic", squash, stored)
    plain = write_video(tmp_path / "plain.mp4", [PHOTOGRAPH], **LOSSLESS)
    assert np.array_equal(read(write_anamorphic(tmp_path / "a.mp4"), crops), read(plain, crops))


def test_a_wild_pixel_aspect_stays_within_the_limit_on_size():
    assert as_shown(av.VideoFrame.from_ndarray(PHOTOGRAPH), 60_000).shape == (1, 64, 3)


def test_showing_a_frame_keeps_no_hold_on_it(tmp_path):
    with av.open(write_turned(tmp_path / "a.mp4", PHOTOGRAPH, 90)) as file:
        frame = next(file.decode(video=0))

    def holders():
        return sys.getrefcount(frame)

    before = holders()
    as_shown(frame)
    assert holders() == before


@pytest.mark.parametrize("matrix", [3, *range(10, 18)])
def test_a_matrix_that_ffmpeg_lacks_does_not_cost_the_clip(tmp_path, matrix):
    with av.open(write_video(tmp_path / "a.mp4", [PHOTOGRAPH], **LOSSLESS)) as file:
        frame = next(file.decode(video=0))
    frame.colorspace = matrix
    assert np.abs(as_shown(frame) - PHOTOGRAPH.astype(int)).mean() < (1 if matrix == 3 else 4)


@pytest.mark.parametrize("image", [PHOTOGRAPH, PHOTOGRAPH[:47, :63]], ids=["even", "odd"])
def test_ycgco_has_its_colours(tmp_path, image):
    planes = np.moveaxis(image / 255 @ np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]).T / 4, 2, 0)
    assert error(write_planes(tmp_path / "a.mp4", *planes, colorspace=YCGCO), image) < 3


@pytest.mark.parametrize("transfer", [PQ, HLG, 1], ids=["pq", "hlg", "sdr"])
def test_hdr_and_wide_gamuts_become_bt709(tmp_path, transfer):
    assert error(write_bt2020(tmp_path / "a.mp4", transfer)) < 3


@pytest.mark.parametrize("transfer", [PQ, HLG], ids=["pq", "hlg"])
def test_highlights_up_to_1000_nits_stay_apart(tmp_path, transfer):
    greys = np.array([100, 180, 255, 300, 380, 495]).repeat(12)[:64]
    path = write_bt2020(tmp_path / "a.mp4", transfer, np.tile(greys[:, None], (48, 1, 3)))
    shown = read(path)[0][0][24, 2::12, 1].astype(int)
    assert shown[:2] == pytest.approx([100, 180], abs=3)
    assert np.diff(shown).min() >= 2


def test_only_videos_that_were_misread_get_new_keys(tmp_path):
    joined = write_video(tmp_path / "joined.ts")
    joined.write_bytes(2 * joined.read_bytes())
    files = {
        "plain": write_video(tmp_path / "plain.mp4"),
        "broadcast": write_video(tmp_path / "plain.ts"),
        "turned": write_turned(tmp_path / "turned.mp4", PHOTOGRAPH, 90),
        "broken": Path(__file__),
        "absent": tmp_path / "absent.mp4",
        "flipped": write_turned(tmp_path / "flipped.mp4", PHOTOGRAPH, 0, hflip=True),
        "hdr": write_bt2020(tmp_path / "hdr.mp4", PQ),
        "joined": joined,
        "wide": write_anamorphic(tmp_path / "wide.mp4"),
    }
    suffixes = key_suffixes(files, tmp_path / "memo.json")
    assert [name for name in files if suffixes[name]] == ["flipped", "hdr", "joined", "wide"]
    write_anamorphic(files["absent"])
    files["hdr"].unlink()
    assert key_suffixes(files, tmp_path / "memo.json") == suffixes | {"absent": "-square"}
