"""Taking the wanted frames of all a file's clips in one pass, decoding as few as is sound."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageOps

from syncap.corpora.videos import frame_files
from syncap.video.clip import Clip
from syncap.video.container import Unusable, check_frame_size, demux, open_video
from syncap.video.picture import as_shown
from syncap.video.sampling import Sampler
from syncap.video.timeline import Clock, Timeline, scan

Frames = Generator[tuple[int, av.VideoFrame]]
"""Frames with their indices in the file, ascending."""

Outcome = tuple[int, list[np.ndarray] | Unusable]
"""A clip's number, with its shrunken frames or its fault."""


class _FrameMismatch(Exception):
    """The decoder did not give the frames that the packets promised."""


@dataclass(frozen=True)
class Reader:
    """Reads one file. `alive` is called whenever there is progress."""

    path: Path
    sampler: Sampler[Any]
    threads: int
    alive: Callable[[], object]

    def read(self, clips: Sequence[Clip]) -> Iterator[Outcome]:
        """Each clip's outcome, as soon as its last frame is decoded."""
        if self.path.is_dir():
            yield from enumerate(read_frame_folder(c, self.sampler, self.alive) for c in clips)
            return
        timeline = scan(self.path, self.alive)
        waiting = dict(enumerate(clips))
        if timeline.timed:
            with suppress(_FrameMismatch):
                for number, outcome in self._gather(
                    dict(waiting),
                    timeline,
                    timeline.stamps(),
                    lambda wanted: self._sparse(timeline, wanted),
                ):
                    del waiting[number]
                    yield number, outcome
            if not waiting:
                return
        yield from self._count_then_gather(waiting, timeline)

    def _count_then_gather(
        self, clips: Mapping[int, Clip], timeline: Timeline
    ) -> Iterator[Outcome]:
        """The plain way: a pass to learn the frames' times, and a pass to take the wanted ones.

        For a lone clip the first pass also takes the frames that the packets suggest, which
        nearly always saves the second.
        """
        stamps: list[int | None] = []

        def recording() -> Frames:
            for index, frame in self._forward(timeline):
                stamps.append(frame.pts)
                yield index, frame

        first = recording()
        guess: list[Outcome] = []
        if len(clips) == 1:
            borrowed = (frame for frame in first)  # Closing this leaves `first` open.
            with suppress(_FrameMismatch):
                guess = list(self._gather(clips, timeline, timeline.stamps(), lambda _: borrowed))
        for _ in first:
            pass
        decoded = timeline.after_decoding(stamps)
        if guess and self._picks(clips, decoded, stamps) == self._picks(
            clips, timeline, timeline.stamps()
        ):
            yield from guess
            return
        try:
            yield from self._gather(clips, decoded, stamps, lambda _: self._forward(timeline))
        except _FrameMismatch:
            raise Unusable("unreadable video", "it decodes differently each time") from None

    def _picks(
        self, clips: Mapping[int, Clip], timeline: Timeline, stamps: Sequence[int | None]
    ) -> dict[int, list[int] | Unusable]:
        """The file's frame indices that each clip wants."""
        times = timeline.seconds(stamps)
        picks: dict[int, list[int] | Unusable] = {}
        for number, clip in clips.items():
            try:
                span = timeline.span(clip, times)
                picks[number] = [span[index] for index in self.sampler.pick(len(span))]
            except Unusable as fault:
                picks[number] = fault
        return picks

    def _gather(
        self,
        clips: Mapping[int, Clip],
        timeline: Timeline,
        stamps: Sequence[int | None],
        decode: Callable[[list[int]], Frames],
    ) -> Iterator[Outcome]:
        """Deal decoded frames out to the clips, holding each only until its clips are whole."""
        ending: dict[int, dict[int, list[int]]] = defaultdict(dict)
        held_until: dict[int, int] = {}
        for number, picked in self._picks(clips, timeline, stamps).items():
            if isinstance(picked, Unusable):
                yield number, picked
                continue
            last = max(picked)
            ending[last][number] = picked
            held_until |= {index: max(last, held_until.get(index, 0)) for index in picked}
        wanted = sorted(held_until)
        aspect = timeline.pixel_aspect if getattr(self.sampler, "square_pixels", True) else 1
        held: dict[int, np.ndarray] = {}
        with closing(decode(wanted)) as frames:
            for index in wanted:
                frame = next((frame for at, frame in frames if at == index), None)
                if frame is None:
                    raise _FrameMismatch
                held[index] = self.sampler.shrink(as_shown(frame, aspect))
                if index in ending:
                    for number, picked in ending[index].items():
                        yield number, [held[at] for at in picked]
                    held = {at: image for at, image in held.items() if held_until[at] > index}

    def _forward(self, timeline: Timeline) -> Frames:
        """Every frame that can be decoded. As in a player, a damaged packet is passed over."""
        with open_video(self.path, timeline.track, self.threads) as (container, stream):
            index, clock = 0, Clock(container, stream)
            for packet in demux(container, stream):
                self.alive()
                clock.correct(packet)
                if not packet.size and packet.dts is not None:
                    continue  # A dropped frame, which the decoder would take for the end.
                with suppress(av.FFmpegError):
                    for frame in stream.decode(packet):
                        yield index, frame
                        index += 1

    def _sparse(self, timeline: Timeline, wanted: list[int]) -> Frames:
        """The wanted frames, decoding only from the key frame before each.

        The packets in between are read and dropped: a container's own seeking can land
        elsewhere without saying so.
        """
        stamps = sorted(stamp for stamp in timeline.stamps() if stamp is not None)
        index_of = {stamps[index]: index for index in wanted}
        runs = timeline.runs(set(index_of))
        with open_video(self.path, timeline.track, self.threads) as (container, stream):
            packets = enumerate(packet for packet in demux(container, stream) if packet.size)
            for run in runs:
                start = timeline.packets[run.start]
                for frame in self._decode_run(stream, packets, run):
                    if frame.pts == start.pts and not frame.key_frame:
                        raise _FrameMismatch
                    if frame.pts in index_of:
                        yield index_of[frame.pts], frame

    def _decode_run(
        self, stream: av.VideoStream, packets: Iterator[tuple[int, av.Packet]], run: range
    ) -> Iterator[av.VideoFrame]:
        try:
            for position, packet in packets:
                self.alive()
                if position in run:
                    yield from stream.decode(packet)
                if position == run[-1]:
                    break
            yield from stream.decode(None)
        except av.FFmpegError:
            raise _FrameMismatch from None
        stream.codec_context.flush_buffers()


def read_frame_folder(
    clip: Clip, sampler: Sampler[Any], alive: Callable[[], object]
) -> list[np.ndarray] | Unusable:
    """The shrunken frames of a clip that is a folder of numbered pictures, or its fault."""
    if clip.start or clip.end is not None:
        return Unusable("no frame rate", "a folder of frames has no times to cut it by")
    if not (files := frame_files(clip.path)):
        return Unusable("unreadable video", "the folder holds no numbered pictures")
    images = []
    for index in sampler.pick(len(files)):
        alive()
        images.append(sampler.shrink(_picture(files[index])))
    return images


def _picture(file: Path) -> np.ndarray:
    """RGB (height, width, 3) uint8, the right way up."""
    try:
        with Image.open(file, formats=("JPEG", "PNG", "WEBP", "BMP")) as image:
            check_frame_size(*image.size)
            if image.mode == "I;16":  # Pillow would clip it to 255.
                return (np.asarray(image) >> 8).astype(np.uint8)[..., None].repeat(3, axis=2)
            return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        if getattr(error, "errno", None):  # The system's error, and not Pillow's.
            raise
        raise Unusable("unreadable video", f"{file.name} is damaged, or no picture") from None
