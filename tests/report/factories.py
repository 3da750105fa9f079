"""Changing a finished run's artifacts, and reading what its report holds."""

import csv
import json

import pyarrow as pa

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
