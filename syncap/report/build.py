"""The Report stage: one page on a run, its tables as files, and its outputs for other scorers."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from syncap import __version__
from syncap.metrics.evaluate import clip_captions
from syncap.metrics.registry import ALIGNMENT_PRIOR
from syncap.report.figures import Figure, css_figures, scvc_figures, training_figures
from syncap.report.gallery import gallery, leading
from syncap.report.papers import css_tables, scvc_tables
from syncap.report.run_summary import coverage_tables, settings_table, stream_tables, time_tables
from syncap.report.scores import answers, score_tables
from syncap.report.systems import Scored, people_result, scored_systems, split_of
from syncap.report.table import Number, Table, formatted, write_table_files
from syncap.storage.runs import RunRecord
from syncap.video.clip import Clip

_PAGE = Path(__file__).with_name("page")
_OF_SCORES = ("Scores", "SCVC", "LSTM-CSS")


def build_report(run: RunRecord, footage: Mapping[str, Clip], out: Path) -> None:
    """Write report.html, tables/, figures/ and results/. `footage` is by clip id, or empty."""
    systems, parsed = scored_systems(run), run.artifact("ParseCaptions")
    references = clip_captions(parsed / "captions.parquet", split_of(run)) if parsed else {}
    sections: dict[str, list[Table | Figure]] = {
        "Scores": [*score_tables(systems, people_result(run))],
        "SCVC": [*scvc_tables(run, systems), *scvc_figures(systems)],
        "LSTM-CSS": [*css_tables(run, systems), *css_figures(systems)],
        "Streams": [*stream_tables(run)],
        "Training": [*training_figures(systems)],
        "Coverage": [*coverage_tables(run, systems)],
        "Run": [*time_tables(run), settings_table(run, systems)],
    }
    remarks = {seed.name: ALIGNMENT_PRIOR for one in systems if one.has_prior for seed in one.seeds}
    templates = _templates(run=run, remarks=remarks, scored=split_of(run))
    for folder in ("tables", "figures", "results"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for title, blocks in sections.items():
        split = "validation" if title in _OF_SCORES and split_of(run) == "val" else ""
        for at, block in enumerate(blocks):
            if isinstance(block, Table):
                blocks[at] = table = replace(block, remarks=remarks, split=split)
                write_table_files(table, run.synthetic, out / "tables")
            else:
                drawing = templates.get_template("figure.html").render(figure=block)
                (out / "figures" / f"{block.name}.svg").write_text(drawing, encoding="utf-8")
    for system in systems:
        _write_results(system, out / "results")
    if references:
        _write_references(references, out / "results" / "references" / f"{split_of(run)}.json")
    # The page's policy lets only its own script run, and lets nothing be fetched.
    script = "".join((_PAGE / name).read_text("utf-8") for name in ("trees.js", "report.js"))
    page = templates.get_template("report.html").render(
        sections={title: blocks for title, blocks in sections.items() if blocks},
        about={system.name: system.about for system in systems},
        answers=answers(systems),
        leading=systems and leading(systems),
        gallery=systems and gallery(run, systems, references, footage),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    (out / "report.html").write_text(page, encoding="utf-8")


def _templates(**shared: Any) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["table"] = lambda block: isinstance(block, Table)
    templates.tests["figures"] = lambda cell: isinstance(cell, Number)
    templates.globals |= shared | {"formatted": formatted}
    return templates


def _write_results(system: Scored, folder: Path) -> None:
    """pycocoevalcap takes one caption a clip, so an imitator's other draws go to `draws/`."""
    rows = system.rows("clip_id", "caption", *["exemplar"] * system.imitates).to_pandas()
    rows = rows.rename(columns={"clip_id": "image_id"}).fillna("")
    rows.drop_duplicates("image_id").to_json(folder / f"{system.name}.json", orient="records")
    if system.imitates:
        (folder / "draws").mkdir(exist_ok=True)
        rows.to_json(folder / "draws" / f"{system.name}.json", orient="records")


def _write_references(references: dict[str, list[str]], path: Path) -> None:
    pairs = ((clip_id, text) for clip_id, texts in references.items() for text in texts)
    content = {
        "info": {},
        "images": [{"id": clip_id} for clip_id in references],
        "annotations": [
            {"id": number, "image_id": clip_id, "caption": text}
            for number, (clip_id, text) in enumerate(pairs)
        ],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
