import csv
import json

from syncap.corpora.ingest import ingest
from syncap.corpora.settings import DatasetSettings


def write_csv(path, rows, header=("video", "caption"), **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def write_text(path, text):
    path.write_bytes(text.encode())
    return path


def touch_videos(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def numbered(count, captions=2):
    return [
        (f"c{clip}", f"caption {n} of {clip}") for clip in range(count) for n in range(captions)
    ]


def read(*annotations, videos=None, **settings):
    """Ingest; with no `videos`, every clip counts as present."""
    dataset = DatasetSettings(
        annotations=annotations, videos=(videos,) if videos else (), **settings
    )
    return ingest(dataset, None if videos else lambda clip_id: True)


def by_clip(corpus, column):
    return {clip["clip_id"]: clip[column] for clip in corpus.clips.to_pylist()}


def texts(table):
    found = {}
    for clip_id, text in zip(table["clip_id"].to_pylist(), table["text"].to_pylist(), strict=True):
        found.setdefault(clip_id, []).append(text)
    return found
