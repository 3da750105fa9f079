"""Changing a finished run's artifacts, and reading what its report holds."""

import csv
import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from syncap.metrics.bootstrap import Statistic, gain
from syncap.metrics.comparison import write_statistics
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings
from syncap.report.build import build_report
from syncap.storage.tables import read_table, write_table

MARKUP = "</td></script><img src=x onerror=alert(1)><b>a &amp; b</b>"


def built(record, footage=()):
    build_report(record, dict(footage), record.folder)
    return record.folder


def rows_of(folder, table):
    with (folder / "tables" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def artifact(record, system, role):
    return record.path(record.step(record.systems[system][role]))


def change_rows(record, system, repeat=1, **columns):
    path = artifact(record, system, "evaluate") / "rows.parquet"
    rows = {name: values * repeat for name, values in read_table(path).to_pydict().items()}
    write_table(pa.table(rows | columns), path)


def change_scores(record, system, **entries):
    path = artifact(record, system, "evaluate") / "scores.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


def many_outputs(record, system, count):
    """Gives a system `count` outputs, 20 a clip. Returns their TED and COS."""
    rng = np.random.default_rng(count)
    scores = {"ted": rng.permutation(count).astype(float), "cos": rng.random(count).round(3)}
    texts = {
        "clip_id": [f"v{n // 20}" for n in range(count)],
        "exemplar": [f"e {n}" for n in range(count)],
        "caption": [f"caption {n}." for n in range(count)],
    }
    change_rows(record, system, count // 9, **scores, **texts)
    return scores


def with_ted(record, **systems):
    """The run with only these systems, each with a TED for each seed on 30 made-up clips.

    Its gain in COS is that TED less 3.
    """
    spare = [record.systems[name] for name in ("scvc", "a", "b", "c", "d", "e")]
    clips, entries, seeds = [f"v{n:02}" for n in range(30)], {}, {}
    for name, values in systems.items():
        seeds[name] = [name, *(f"{name}.seed{n}" for n in range(1, len(values)))]
        for seed, ted in zip(seeds[name], values, strict=True):
            entries[seed] = record.systems["scvc"] | {"evaluate": spare.pop()["evaluate"]}
            card = Scorecard(clips, clips, dict.fromkeys(clips, ("a",)), MetricSettings())
            card.add_pooled("ted", ted + np.linspace(-1, 1, 30))
            card.statistics["cos_gain"] = Statistic(np.tile([ted, 1, 3, 1.0], (30, 1)), gain)
            folder = record.path(record.step(entries[seed]["evaluate"]))
            write_statistics(card, folder)
            (folder / "scores.json").write_text(json.dumps(card.summary({}, 30)))
        record.settings[f"system.{name}"] = {"base": "scvc"}
    return replace(record, systems=entries, seeds=seeds, imitators=list(entries))
