"""Turning a decoded frame into the picture that a player shows, through FFmpeg's filters."""

import math
from collections.abc import Iterator
from functools import lru_cache

import av
import av.filter
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorPrimaries, ColorTrc

Filter = tuple[str, str]
"""An FFmpeg filter's name and arguments."""

# Colour matrices, by their numbers in ITU-T H.273.
_BT709, _UNSPECIFIED, _YCGCO, _BT2020 = 1, 2, 8, 9
_SCALER_MATRICES = {0, _BT709, _UNSPECIFIED, 4, 5, 6, 7, _BT2020}
_NEAREST_MATRIX = {10: _BT2020, 12: _BT709, 13: _BT709, 14: _BT2020, 15: _BT2020}
"""Stand-ins for those that FFmpeg can't convert. Any other counts as unspecified."""

_HDR_TRANSFERS = {ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67}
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


def as_shown(frame: av.VideoFrame) -> np.ndarray:
    """RGB (height, width, 3) uint8, in a player's colours and orientation."""
    geometry = tuple(_orientation(frame))
    picture = _in_rgb(frame)
    if geometry:
        picture = _filtered(picture, *geometry, _RGB)
    return np.ascontiguousarray(picture.to_ndarray())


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
    return _filtered(frame, ("scale", "out_primaries=bt709:out_transfer=bt709"), _RGB)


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
