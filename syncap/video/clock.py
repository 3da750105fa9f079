"""Making a track's timestamps run on where they restart, as in recordings joined end to end."""

import av
from av.container import InputContainer

_LONGEST_PAUSE = 10.0
"""Seconds. In a broadcast format, FFmpeg takes a longer gap for a jump of the clock."""
_JITTER_FRAMES = 3


class Clock:
    """Follows one track's packets, in decoding order."""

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
