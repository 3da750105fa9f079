"""When a file's frames are shown. Headers are often wrong, so this comes from the data."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from syncap.video.clip import Clip
from syncap.video.container import (
    Unusable,
    checked_decoder,
    demux,
    ends_blank,
    open_file,
    require_one_part,
)

# Here a packet is one frame and carries that frame's own time. In AVI, for one, it does not.
_TIMED_FORMATS = {"mov", "matroska"}
_TIMED_CODECS = {"h264", "hevc", "vp9", "av1", "mpeg4", "prores", "mjpeg"}
_FORMATS_WITH_LENGTH = {*_TIMED_FORMATS, "avi", "asf", "flv", "mxf", "rm"}
_FORMATS_THAT_LOSE_PARTS = {"matroska", "flv", "asf"}
_ROUNDING = 1e-6
_LONGEST_PAUSE = 10.0
"""Seconds. In a broadcast format, FFmpeg takes a longer gap for a jump of the clock."""
_JITTER_FRAMES = 3


class Packet(NamedTuple):
    pts: int | None
    key: bool
    shown: bool
    """False for frames that an edit list cuts, which are decoded only for others' sake."""


@dataclass(frozen=True)
class Timeline:
    """A file's video packets in decoding order, read without decoding them."""

    track: int
    """Which of the file's video tracks they belong to."""
    packets: list[Packet]
    tick: float
    """Seconds per unit of `pts`."""
    rate: float
    pixel_aspect: float
    """A pixel's width over its height."""
    timed: bool
    """Whether the packets tell the frames' times."""
    restarts: bool
    truncated: bool
    blank_end: bool

    def after_decoding(self, stamps: Sequence[int | None]) -> Timeline:
        """Also truncated if the frames that decode, at `stamps`, stop before the packets do."""
        frames = [stamp for stamp in stamps if stamp is not None]
        packets = [stamp for stamp in self.stamps() if stamp is not None]
        if self.truncated or not packets or not frames or len(frames) < len(stamps):
            return self
        reached, promised = ((max(ends) - min(packets)) * self.tick for ends in (frames, packets))
        return replace(self, truncated=_stops_early(reached, promised, self.blank_end))

    def stamps(self) -> list[int | None]:
        return [packet.pts for packet in self.packets if packet.shown]

    def seconds(self, stamps: Sequence[int | None]) -> list[float]:
        """Ascending times from the first frame. A raw stream has only its frame rate."""
        known = sorted(stamp for stamp in stamps if stamp is not None)
        if len(known) < len(stamps):
            return [index / self.rate for index in range(len(stamps))]
        return [(stamp - known[0]) * self.tick for stamp in known]

    def span(self, clip: Clip, times: Sequence[float]) -> range:
        """The frames from `clip.start` up to `clip.end`, or else the one then on the screen."""
        if not times:
            raise Unusable("unreadable video", "no frame can be decoded")
        duration = times[-1] + max(1 / self.rate, times[-1] / max(len(times) - 1, 1))
        start = max(clip.start or 0.0, 0.0)
        if self.truncated and (clip.end is None or clip.end > times[-1]):
            raise Unusable("truncated video", f"its data breaks off at {times[-1]:.1f} s")
        if start >= duration or (clip.end is not None and clip.end <= start):
            end = "the end" if clip.end is None else f"{clip.end:g} s"
            detail = f"{start:g} s to {end} is no part of its {duration:.2f} s"
            raise Unusable("times outside the video", detail)
        first = bisect_left(times, start - _ROUNDING)
        stop = len(times) if clip.end is None else bisect_left(times, clip.end - _ROUNDING)
        if first < stop:
            return range(first, stop)
        showing = bisect_right(times, start + _ROUNDING) - 1
        return range(showing, showing + 1)

    def runs(self, wanted: set[int]) -> list[range]:
        """The stretches of packets, each from a key frame, that yield the frames at `wanted`.

        The first packet is always among them, since it may set up the decoder for the rest.
        """
        runs = [range(1)]
        keys: list[tuple[int, int]] = []
        for position, (pts, key, _) in enumerate(self.packets):
            if key and pts is not None:
                keys.append((position, pts))
            if pts in wanted:
                # In an open group, a frame shown before its key frame needs the group before.
                start = next(at for at, shown in reversed(keys) if shown <= pts)
                while runs and start <= runs[-1].stop:
                    start = min(start, runs.pop().start)
                runs.append(range(start, position + 1))
        return runs


def scan(path: Path, alive: Callable[[], object]) -> Timeline:
    """Read through a file, calling `alive` at each packet."""
    with open_file(path) as container:
        cover = av.stream.Disposition.attached_pic
        tracks = {
            stream.index: _Track(number, stream, Clock(container, stream), [])
            for number, stream in enumerate(container.streams.video)
            if not stream.disposition & cover
        }
        if not tracks:
            raise Unusable("no video stream", "the file holds no moving picture")
        reached, read_to = 0.0, 0
        for packet in demux(container):
            alive()
            read_to = max(read_to, (packet.pos or 0) + packet.size)
            if track := tracks.get(packet.stream_index):
                track.add(packet)
            if packet.size and packet.pts is not None:
                end = packet.pts + (packet.duration or 0)
                reached = max(reached, end * float(packet.time_base or 0))
        track = max(tracks.values(), key=_Track.rank)
        decoder = checked_decoder(track.stream)
        if _format(container) in _FORMATS_THAT_LOSE_PARTS:
            require_one_part(path, read_to, decoder.extradata if track.clock.jumped else None)
        codec = decoder.codec.canonical_name
        blank_end = codec != "rawvideo" and ends_blank(path)  # A raw picture may be all one grey.
        timed = _format(container) in _TIMED_FORMATS and codec in _TIMED_CODECS
        return Timeline(
            track.number,
            track.packets,
            tick=float(track.stream.time_base or 0),
            rate=float(track.stream.guessed_rate or 25),
            pixel_aspect=float(track.stream.sample_aspect_ratio or 1),
            timed=timed and not (blank_end or track.clock.jumped) and _regular(track.packets),
            restarts=track.clock.jumped,
            truncated=track.cut
            or _stops_early(reached, _promised(container, blank_end), blank_end),
            blank_end=blank_end,
        )


class Clock:
    """Makes a track's timestamps run on where they restart, as in recordings joined end to end."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.jumped = False
        self._broadcast = bool(container.format.flags & av.format.Flags.ts_discont.value)
        second = 1 / float(stream.time_base or 1)
        self._frame = round(second / float(stream.guessed_rate or 25))
        self._jitter = max(_JITTER_FRAMES * self._frame, second / 10)
        self._pause = _LONGEST_PAUSE * second + self._jitter
        self._offset = 0
        self._last_dts: int | None = None
        self._end: int | None = None

    def correct(self, packet: av.Packet) -> None:
        """Shift the packet's times, so that what follows a jump begins where the rest ended."""
        pts, dts = packet.pts, packet.dts
        if pts is None or packet.is_discard:
            return
        if self._end is not None and self._jumps(packet, pts + self._offset - self._end):
            self._offset, self.jumped = self._end - pts, True
        end = pts + self._offset + self._frame
        self._end = end if self._end is None else max(end, self._end)
        self._last_dts = dts
        if self._offset:
            packet.pts = pts + self._offset
            packet.dts = None if dts is None else dts + self._offset

    def _jumps(self, packet: av.Packet, lead: int) -> bool:
        """`lead` is how long after the end of all earlier frames this one would be shown."""
        step = None if packet.dts is None or self._last_dts is None else packet.dts - self._last_dts
        if self._broadcast and step is not None:
            return step > self._pause or (step < 0 and lead < -self._jitter)
        # Other frames may be reordered, but a key frame is shown after all that came before it.
        return packet.is_keyframe and lead < -self._jitter and (step is None or step <= 0)


@dataclass
class _Track:
    """A video track while its packets are being read."""

    number: int
    stream: av.VideoStream
    clock: Clock
    packets: list[Packet]
    cut: bool = False

    def add(self, packet: av.Packet) -> None:
        self.clock.correct(packet)
        if packet.size:
            self.packets.append(Packet(packet.pts, packet.is_keyframe, not packet.is_discard))
            self.cut = packet.is_corrupt

    def rank(self) -> tuple[bool, ...]:
        """The first track of the highest rank is read: it moves, decodes and is the default."""
        default = bool(self.stream.disposition & av.stream.Disposition.default)
        return len(self.packets) > 1, self.stream.codec_context is not None, default


def _format(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def _promised(container: InputContainer, blank_end: bool) -> float:
    """The seconds that a file should hold. One that ends blank must show that it is whole."""
    declared = (container.duration or 0) / av.time_base
    if blank_end:
        return declared if declared and _format(container) in _FORMATS_WITH_LENGTH else math.inf
    return declared if _format(container) in _TIMED_FORMATS else 0


def _stops_early(reached: float, promised: float, blank_end: bool) -> bool:
    """Whole files often overstate their length a little. One that ends blank gets less leeway."""
    return reached < (promised - 0.25 if blank_end else 0.9 * promised - 0.5)


def _regular(packets: list[Packet]) -> bool:
    """Each packet has a time of its own, and no frame is shown before the first key frame."""
    stamps = [packet.pts for packet in packets if packet.pts is not None]
    if not packets or len(set(stamps)) < len(packets) or not packets[0].key:
        return False
    return all(
        stamp >= stamps[0] for stamp, packet in zip(stamps, packets, strict=True) if packet.shown
    )
