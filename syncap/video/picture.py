"""Turning a decoded frame into the picture that a player shows, through FFmpeg's filters."""

import math
from collections.abc import Iterator
from functools import lru_cache

import av
import av.filter
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorPrimaries, ColorTrc

from syncap.video.container import MAX_PIXELS

Filter = tuple[str, str]
"""An FFmpeg filter's name and arguments."""

# Colour matrices, by their numbers in ITU-T H.273.
_BT709, _UNSPECIFIED, _YCGCO, _BT2020 = 1, 2, 8, 9
_SCALER_MATRICES = {0, _BT709, _UNSPECIFIED, 4, 5, 6, 7, _BT2020}
_NEAREST_MATRIX = {10: _BT2020, 12: _BT709, 13: _BT709, 14: _BT2020, 15: _BT2020}
"""Stand-ins for those that FFmpeg can't convert. Any other counts as unspecified."""

_HDR_TRANSFERS: dict[int, tuple[float, float]] = {
    ColorTrc.SMPTE2084: (0.53, 0.58),
    ColorTrc.ARIB_STD_B67: (0.67, 0.75),
}
"""For PQ and HLG, the signal at which highlights start to be compressed, and that of white."""
_CONVERTED_TRANSFERS = {*_HDR_TRANSFERS, ColorTrc.LINEAR, ColorTrc.SMPTE428}
_WIDE_PRIMARIES = {
    ColorPrimaries.BT2020,
    ColorPrimaries.SMPTE428,
    ColorPrimaries.SMPTE431,
    ColorPrimaries.SMPTE432,
}
_RGB = ("format", "rgb24")
_QUARTER_TURNS: dict[int, list[Filter]] = {
    0: [],
    90: [("transpose", "clock")],
    180: [("hflip", ""), ("vflip", "")],
    270: [("transpose", "cclock")],
}


def as_shown(frame: av.VideoFrame, pixel_aspect: float = 1) -> np.ndarray:
    """RGB (height, width, 3) uint8, in a player's colours, proportions and orientation."""
    geometry = (*_square_pixels(frame, pixel_aspect), *_orientation(frame))
    picture = _in_rgb(frame)
    if geometry:
        picture = _filtered(picture, *geometry, _RGB)
    return np.ascontiguousarray(picture.to_ndarray())


def is_plain(frame: av.VideoFrame) -> bool:
    """Whether a frame needs no more than the usual conversion to RGB, and quarter turns."""
    return (
        frame.colorspace in _SCALER_MATRICES
        and frame.color_trc not in _CONVERTED_TRANSFERS
        and frame.color_primaries not in _WIDE_PRIMARIES
        and list(_orientation(frame)) in _QUARTER_TURNS.values()
    )


def is_square(pixel_aspect: float) -> bool:
    """Resizing to even sides leaves pixels up to 1% from square, which is not worth mending."""
    return abs(pixel_aspect - 1) <= 0.01


def _in_rgb(frame: av.VideoFrame) -> av.VideoFrame:
    """HDR and wide gamuts become BT.709. The colours of SD and HD video stay as they are."""
    matrix, primaries, transfer = frame.colorspace, frame.color_primaries, frame.color_trc
    if matrix not in _SCALER_MATRICES:
        frame.colorspace = _NEAREST_MATRIX.get(matrix, _UNSPECIFIED)
    if matrix == _YCGCO:
        frame = _filtered(
            frame,
            ("scale", "2*iw:2*ih:flags=neighbor"),  # The next filter takes only even sizes.
            ("colorspace", "ispace=ycgco:iall=bt709:all=bt709:fast=1"),
            ("scale", f"{frame.width}:{frame.height}:flags=area"),
        )
    if transfer not in _CONVERTED_TRANSFERS and primaries not in _WIDE_PRIMARIES:
        return frame.reformat(format="rgb24")
    if primaries not in {ColorPrimaries.BT709, *_WIDE_PRIMARIES}:
        primaries = ColorPrimaries.BT2020 if transfer in _HDR_TRANSFERS else ColorPrimaries.BT709
    frame.color_primaries = primaries
    frame.color_trc = transfer if transfer in _CONVERTED_TRANSFERS else ColorTrc.BT709
    to_bt709 = ("scale", "out_primaries=bt709:out_transfer=bt709")
    return _filtered(frame, *_tone_curve(transfer), to_bt709, _RGB)


def _tone_curve(transfer: int) -> Iterator[Filter]:
    """Reinhard's curve above a knee, which brings all of HDR's highlights below white.

    FFmpeg's perceptual intent would darken the whole picture to make room for them.
    """
    if transfer in _HDR_TRANSFERS:
        knee, white = (round(65535 * signal) for signal in _HDR_TRANSFERS[transfer])
        room = white - knee
        curve = f"'if(lt(val,{knee}),val,{knee}+{room}*(val-{knee})/(val-{knee}+{room}))'"
        yield "format", "gbrp16le"
        yield "lutrgb", f"r={curve}:g={curve}:b={curve}"


def _square_pixels(frame: av.VideoFrame, pixel_aspect: float) -> Iterator[Filter]:
    """The width changes, as in a player, or else the height if the frame would get too large."""
    if is_square(pixel_aspect):
        return
    width, height = round(frame.width * pixel_aspect), frame.height
    if width * height > MAX_PIXELS:
        width, height = frame.width, round(height / pixel_aspect)
    yield "scale", f"{max(width, 1)}:{max(height, 1)}"


def _orientation(frame: av.VideoFrame) -> Iterator[Filter]:
    """The display matrix, as a flip and then a clockwise turn."""
    # `frame.side_data` makes a reference cycle, in which whole frames would wait to be freed.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return
    (a, b), (c, d) = np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2].tolist()
    if a * d < b * c:
        yield "vflip", ""
    degrees = round(math.degrees(math.atan2(b, a))) % 360
    yield from _QUARTER_TURNS.get(degrees, [("rotate", f"{degrees}*PI/180")])


def _filtered(frame: av.VideoFrame, *filters: Filter) -> av.VideoFrame:
    source = (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
        f":colorspace={frame.colorspace}:range={frame.color_range}"
    )
    graph = _graph((frame.color_primaries, frame.color_trc), ("buffer", source), *filters)
    graph.vpush(frame)
    return graph.vpull()


@lru_cache(maxsize=8)
def _graph(colours: tuple[int, int], *filters: Filter) -> av.filter.Graph:
    """Kept between files, and apart for other `colours`: a colour table takes seconds to build."""
    graph = av.filter.Graph()
    graph.threads = 1
    nodes = [graph.add(name, arguments or None) for name, arguments in filters]
    graph.link_nodes(*nodes, graph.add("buffersink")).configure()
    return graph
