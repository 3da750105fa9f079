"""The outputs and the references in COCO's formats."""

import json
from pathlib import Path

from syncap.plan.record import RunRecord
from syncap.report.scored import Scored
from syncap.storage.tables import read_split


def read_references(run: RunRecord) -> dict[str, list[str]]:
    """Each test clip's captions, or none if they have left the cache."""
    references: dict[str, list[str]] = {}
    if folder := run.artifact("ParseCaptions"):
        test = read_split(folder / "captions.parquet", "test", ["clip_id", "text"]).to_pydict()
        for clip_id, text in zip(test["clip_id"], test["text"], strict=True):
            references.setdefault(clip_id, []).append(text)
    return references


def write_results(system: Scored, folder: Path) -> None:
    """pycocoevalcap takes one caption a clip, so an imitator's other draws go to `draws/`."""
    rows = system.rows("clip_id", "caption", *["exemplar"] * system.imitates).to_pandas()
    rows = rows.rename(columns={"clip_id": "image_id"}).fillna("")
    rows.drop_duplicates("image_id").to_json(folder / f"{system.name}.json", orient="records")
    if system.imitates:
        (folder / "draws").mkdir(exist_ok=True)
        rows.to_json(folder / "draws" / f"{system.name}.json", orient="records")


def write_references(references: dict[str, list[str]], folder: Path) -> None:
    pairs = ((clip_id, text) for clip_id, texts in references.items() for text in texts)
    content = {
        "info": {},
        "images": [{"id": clip_id} for clip_id in references],
        "annotations": [
            {"id": number, "image_id": clip_id, "caption": text}
            for number, (clip_id, text) in enumerate(pairs)
        ],
    }
    (folder / "references").mkdir(exist_ok=True)
    (folder / "references" / "test.json").write_text(json.dumps(content))
