"""An SRT or WebVTT file named for each video. Each cue is a clip."""

import html
import re
import warnings
from collections.abc import Iterator, Sequence

import pysubs2

from syncap.corpora.annotations import Annotations
from syncap.corpora.records import Record, add_records
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix, read_lines

_WORD_TIME = re.compile(r"<[\d:.]+>")
_TIMING = re.compile(r"[\d\s:.,]*-->|\s*\d+:\d\d[\d:.,]*\s*[-–—]+>")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}")


def recognises(source: Source, settings: DatasetSettings) -> bool:
    return content_suffix(source.path) in (".srt", ".vtt")


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    chosen: dict[str, Source] = {}
    for source in sorted(sources, key=lambda source: source.language != "en"):
        if source.language in ("", "en"):
            chosen.setdefault(source.prefix + source.video, source)
    used = {source.path for source in chosen.values()}
    if others := [source.path.name for source in sources if source.path not in used]:
        into.notes.append(
            f"Subtitle files that are not used, being another's copy or not English: "
            f"{len(others):,}, such as {others[0]}."
        )
    add_records([cue for source in sources if source.path in used for cue in _cues(source)], into)


def _cues(source: Source) -> Iterator[Record]:
    lines = [_WORD_TIME.sub("", line).rstrip() for line in read_lines(source.path)]
    kind = content_suffix(source.path)[1:]
    timings = [number for number, line in enumerate(lines) if _TIMING.match(line)]
    if not timings and any(lines[1:]):
        raise SyncapError(f"{source.path} holds no cue. Check that it is a subtitle file.")
    # A cue at a time: pysubs2 would add a mistyped one, or a NOTE, to the text of the one before.
    for first, stop in zip(timings, [*timings[1:], len(lines)], strict=False):
        where = f"{source.path}, line {first + 1}"
        block = "\n".join(lines[first:stop]).strip().partition("\n\n")[0]
        with warnings.catch_warnings(action="ignore"):
            events = pysubs2.SSAFile.from_string(block, format_=kind, keep_html_tags=True).events
        if len(events) != 1:
            form = "00:01:23,500 --> 00:01:25,000".replace(",", "." if kind == "vtt" else ",")
            raise SyncapError(f"{where}: the cue's times can't be read. Write {form}.")
        text = _MARKUP.sub("", events[0].text.replace(r"\N", " "))
        start, end = str(events[0].start / 1000), str(events[0].end / 1000)
        # SRT has no escapes, so a word joiner is what keeps text from being read as markup.
        captions = [html.unescape(text) if kind == "vtt" else text.replace("\u2060", "")]
        yield Record(source, where, source.video, captions, start=start, end=end)
