"""MSVD as Venugopalan et al.'s `sents_*.txt` files: a short name, a tab and a caption a line."""

import re
from collections.abc import Sequence

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.readers.msvd_lists import CLIP, MsvdLists, content_lines
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source
from syncap.errors import SyncapError

NAME = re.compile(r"sents_(train|val|test).*\.txt(\.gz)?", re.IGNORECASE)


def recognises(source: Source, settings: DatasetSettings) -> bool:
    return bool(NAME.fullmatch(source.path.name))


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    for source in sources:
        lists = MsvdLists(source.path.parent)
        if not lists.long_names:
            into.notes.append(
                f"No youtube_mapping.txt is beside {source.path.name}, "
                "so its videos must be called vid1, vid2 and so on."
            )
        entries: dict[str, Entry] = {}
        for number, line in content_lines(source.path):
            short, *caption = line.split(maxsplit=1)
            if "\t" in "".join(caption):
                raise SyncapError(
                    f"{source.path}, line {number}, has more than a name and a caption. Remove "
                    "the other columns, or give the file as a table with a header."
                )
            if short not in entries:
                if short not in lists.long_names and not CLIP.fullmatch(short):
                    raise SyncapError(
                        f"{source.path}, line {number}: '{short:.40}' is not the name of an MSVD "
                        "clip. Write a name such as vid1, a tab and a caption, or remove the line."
                    )
                name = lists.long_names.get(short, short)
                entries[short] = lists.entry(name, source.named_split, into)
            into.add_caption(entries[short], "".join(caption))
