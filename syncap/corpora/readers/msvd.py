"""MSVD as a name and a caption a line: `sents_*.txt`, or `AllVideoDescriptions.txt`."""

import re
from collections.abc import Sequence
from pathlib import Path

from syncap.corpora.annotation_files import text_file
from syncap.corpora.annotations import SPLITS, Annotations, Entry
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source
from syncap.errors import SyncapError
from syncap.storage.text import read_lines

_NAME = re.compile(r"sents_(train|val|test).*\.txt(\.gz)?", re.IGNORECASE)
_DESCRIPTIONS = re.compile(r".*(descriptions|annotations).*\.txt(\.gz)?", re.IGNORECASE)
_DESCRIPTION = re.compile(r"[\w-]+_\d+_\d+ [^\t]+$")
_CLIP = re.compile(r"vid(eo)?\d+|[\w-]+_\d+_\d+")


def recognises(source: Source, settings: DatasetSettings) -> bool:
    if _DESCRIPTIONS.fullmatch(source.path.name):
        return any(_DESCRIPTION.match(line) for _, line in _content_lines(source.path)[:1])
    return bool(_NAME.fullmatch(source.path.name))


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    divided = [source for source in sources if _NAME.fullmatch(source.path.name)]
    for source in sources:
        if divided and source not in divided:
            into.notes.append(f"{source.path.name} is not used: the sents files hold the same.")
            continue
        lists = MsvdLists(source.path.parent)
        if divided and not lists.long_names:
            into.notes.append(
                f"No youtube_mapping.txt is beside {source.path.name}, "
                "so its videos must be called vid1, vid2 and so on."
            )
        entries: dict[str, Entry] = {}
        for number, line in _content_lines(source.path, into.notes):
            short, *caption = line.split(maxsplit=1)
            if "\t" in "".join(caption):
                raise SyncapError(
                    f"{source.path}, line {number}, has more than a name and a caption. Remove "
                    "the other columns, or give the file as a table with a header."
                )
            if short not in entries:
                if short not in lists.long_names and not _CLIP.fullmatch(short):
                    raise SyncapError(
                        f"{source.path}, line {number}: '{short:.40}' is not the name of an MSVD "
                        "clip. Write a name such as vid1, a tab and a caption, or remove the line."
                    )
                name = lists.long_names.get(short, short)
                entries[short] = lists.entry(
                    name, source.named_split if divided else source.split, into
                )
            into.add_caption(entries[short], "".join(caption))


def _content_lines(file: Path, notes: list[str] | None = None) -> list[tuple[int, str]]:
    """The numbered lines, without blank ones, comments and titles above the first clip."""
    lines = enumerate(map(str.strip, read_lines(file)), 1)
    kept = [(number, line) for number, line in lines if line and not line.startswith("#")]
    first = next((at for at, (_, line) in enumerate(kept) if _CLIP.search(line[:200].lower())), 0)
    if first and notes is not None:
        notes.append(f"The top of {file.name} is taken for a title: '{kept[0][1]:.60}'.")
    return kept[first:]


class MsvdLists:
    """`youtube_mapping.txt` and `train_list.txt` and so on, as far as `folder` holds them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.long_names = dict(map(self._pair, self._lines("youtube_mapping")))
        """`vid1` → `-4wsuPCjDBc_5_15`."""
        self._short_names = {long: short for short, long in self.long_names.items()}
        self.splits: dict[str, list[str]] = {}
        for split in SPLITS:
            for name in self._lines(f"{split}_list"):
                self.splits.setdefault(self.long_names.get(name, name), []).append(split)

    def entry(self, name: str, split: str | None, into: Annotations) -> Entry:
        """The clip called `name`, whose times are part of its name: the file is already cut."""
        names = (name, self._short_names[name]) if name in self._short_names else (name,)
        group = re.sub(r"_\d+_\d+$", "", name)
        for each in [*self.splits.get(name, ()), split]:
            entry = into.add(Entry(name, names, group, each), self._folder)
        return entry

    def _lines(self, stem: str) -> list[str]:
        file = text_file(self._folder, stem)
        return [line for _, line in _content_lines(file)] if file else []

    def _pair(self, line: str) -> tuple[str, str]:
        if len(words := line.split()) != 2:
            raise SyncapError(
                f"{self._folder / 'youtube_mapping.txt'}: '{line:.80}' is not two names. "
                "Write each line as in '-4wsuPCjDBc_5_15 vid1'."
            )
        return words[1], words[0]
