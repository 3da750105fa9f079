"""JSON that is keyed by video, as in `{"beach.mp4": ["A dog runs."]}`, as a table's records."""

from typing import Any

from syncap.corpora.columns import Required, find_columns
from syncap.corpora.split_names import split_of_folder
from syncap.corpora.videos import posix_name, same_video


def keyed_records(value: dict[str, Any], required: Required) -> list[dict[str, Any]] | None:
    """A record for each caption or object under each key, or None if the keys are not videos.

    They are not where they name columns or splits, where the objects under them name other
    videos, or where they lead to single words, such as labels and addresses.
    """
    keys = list(value)
    names_splits = any(key.replace("_", "").isalpha() and split_of_folder(key) for key in keys)
    if names_splits or find_columns(keys, required[-1]):
        return None
    video, caption = required[0][0], required[-1][0]
    records, bare = [], []
    own_columns: dict[tuple[str, ...], list[int]] = {}
    for key, held in value.items():
        for item in (held or [None]) if isinstance(held, list) else [held]:
            if not isinstance(item, dict):
                records.append({video: key, caption: item})
                bare += [item] if item else []
                continue
            fields = tuple(item)
            if fields not in own_columns:
                own_columns[fields] = find_columns(fields, required[0])
            if not (own := own_columns[fields]):
                records.append({video: key, **item})
            elif same_video(posix_name(str(item[fields[own[0]]])), posix_name(key)):
                records.append(item)
            else:
                return None
    return records if not bare or 2 * sum(map(_is_sentence, bare)) > len(bare) else None


def _is_sentence(item: Any) -> bool:
    return isinstance(item, str) and (" " in item.strip() or not item.isascii())
