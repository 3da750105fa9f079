"""MSVD as the corpus's own CSV, of which the English rows are read."""

from collections.abc import Sequence

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.readers.msvd import MsvdLists
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import has_columns, read_sheet
from syncap.corpora.source import Source
from syncap.storage.text import content_suffix

_COLUMNS = [("VideoID",), ("Start",), ("End",), ("Language",), ("Description",)]


def recognises(source: Source, settings: DatasetSettings) -> bool:
    is_sheet = content_suffix(source.path) in (".csv", ".tsv", ".xlsx")
    return is_sheet and has_columns(source.path, *_COLUMNS, ("WorkerID",))


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    for source in sources:
        lists = MsvdLists(source.path.parent)
        sheet = read_sheet(source.path, *_COLUMNS)
        columns = [sheet.columns(*names)[0] for names in _COLUMNS]
        entries: dict[str, Entry] = {}
        unlisted = set()
        for _, cells in sheet.rows:
            video, start, end, language, text = (cells[column] for column in columns)
            name = f"{video}_{start}_{end}"
            if language.casefold() != "english":
                continue
            if lists.splits and name not in lists.splits:
                unlisted.add(name)
                continue
            if name not in entries:
                entries[name] = lists.entry(name, None if lists.splits else source.split, into)
            into.add_caption(entries[name], text)
        if unlisted:
            into.notes.append(
                f"{len(unlisted):,} clips of {source.path.name} are in none of the split lists "
                "beside it, and are not used."
            )
