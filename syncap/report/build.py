"""The Report stage: one page on a run, its tables as files, and its outputs for other scorers."""

import base64
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from syncap import __version__
from syncap.metrics.evaluate import clip_captions
from syncap.report.chart import Figure
from syncap.report.figures import css_figures, scvc_figures, training_figures
from syncap.report.gallery import gallery, leading
from syncap.report.papers import css_tables, scvc_tables
from syncap.report.run_summary import coverage_tables, settings_table, stream_tables, time_tables
from syncap.report.scores import score_tables
from syncap.report.systems import Scored, people_result, scored_systems
from syncap.report.table import Number, Table, write_table_files
from syncap.storage.runs import RunRecord
from syncap.video.clip import Clip

_PAGE = Path(__file__).with_name("page")


def build_report(run: RunRecord, footage: Mapping[str, Clip], out: Path) -> None:
    """Write report.html, tables/ and results/. `footage` is by clip id, and may be empty."""
    systems, parsed = scored_systems(run), run.artifact("ParseCaptions")
    references = clip_captions(parsed / "captions.parquet", "test") if parsed else {}
    sections: dict[str, list[Table | Figure]] = {
        "Scores": [*score_tables(systems, people_result(run))],
        "SCVC": [*scvc_tables(run, systems), *scvc_figures(systems)],
        "LSTM-CSS": [*css_tables(run, systems), *css_figures(systems)],
        "Streams": [*stream_tables(run)],
        "Training": [*training_figures(systems)],
        "Coverage": [*coverage_tables(run, systems)],
        "Run": [*time_tables(run), settings_table(run, systems)],
    }
    for folder in ("tables", "results"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for blocks in sections.values():
        for block in blocks:
            if isinstance(block, Table):
                write_table_files(block, run.synthetic, out / "tables")
    for system in systems:
        _write_results(system, out / "results")
    if references:
        _write_references(references, out / "results")
    page = _render(
        run=run,
        sections={title: blocks for title, blocks in sections.items() if blocks},
        systems=[system.name for system in systems],
        leading=leading(systems),
        cases=gallery(run, systems, references, footage),
    )
    (out / "report.html").write_text(page, encoding="utf-8")


def _render(**content: Any) -> str:
    """The page's policy lets only its own script run, and lets nothing be fetched."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["table"] = lambda block: isinstance(block, Table)
    templates.tests["figures"] = lambda cell: isinstance(cell, Number)
    script = (_PAGE / "gallery.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template("report.html").render(
        script=script, script_hash=script_hash, version=__version__, **content
    )


def _write_results(system: Scored, folder: Path) -> None:
    """pycocoevalcap takes one caption a clip, so an imitator's other draws go to `draws/`."""
    rows = system.rows("clip_id", "caption", *["exemplar"] * system.imitates).to_pandas()
    rows = rows.rename(columns={"clip_id": "image_id"}).fillna("")
    rows.drop_duplicates("image_id").to_json(folder / f"{system.name}.json", orient="records")
    if system.imitates:
        (folder / "draws").mkdir(exist_ok=True)
        rows.to_json(folder / "draws" / f"{system.name}.json", orient="records")


def _write_references(references: dict[str, list[str]], folder: Path) -> None:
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
