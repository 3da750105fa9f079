import csv
import json

import pyarrow as pa
import pytest

from syncap.cli import main
from syncap.storage.tables import write_table

CLIPS = [f"-clip{number}" for number in range(8)]


def write_outputs(run, system, word):
    """Every system writes the same caption for the first clip."""
    captions = ["A cat.", *(f"{word} {clip}" for clip in CLIPS[1:])]
    table = pa.table({"clip_id": CLIPS, "exemplar": ["=1+1 is two"] * 8, "caption": captions})
    write_table(table, run / "outputs" / f"{system}.parquet")


@pytest.fixture
def run(tmp_path):
    times = pa.nulls(8, pa.float64())
    clips = {"clip_id": CLIPS, "video": [f"{c}.mp4" for c in CLIPS], "start": times, "end": times}
    write_table(pa.table(clips), tmp_path / "clips.parquet")
    write_outputs(tmp_path, "alpha", "good")
    write_outputs(tmp_path, "beta", "poor")
    return tmp_path


def exported(run, *options):
    assert main(["ratings", "export", str(run), *options]) == 0
    with (run / "ratings-sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def scored(run, *sheets, delimiter=","):
    paths = [run / f"rater{number}.csv" for number in range(len(sheets))]
    for path, rows in zip(paths, sheets, strict=True):
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
    return main(["ratings", "score", str(run), *map(str, paths)])


def test_the_sheet_is_blind_shuffled_blank_and_holds_no_formula(run):
    rows = exported(run)
    assert len(rows) == 15
    assert not any(word in str(rows) for word in ("alpha", "beta", "A cat."))
    order = [row["caption"][:4] for row in rows if row["caption"] != "a cat"]
    assert order not in (sorted(order), sorted(order, reverse=True), order[:2] * 7)
    assert not any(row[key] for row in rows for key in ("syntax", "semantics", "fluency"))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert exported(run) == rows


def test_systems_are_rated_on_the_same_draws(run):
    rows = exported(run, "--count", "3")
    videos = [{row["video"] for row in rows if word in row["caption"]} for word in ("good", "poor")]
    assert videos[0] == videos[1]
    assert len({row["video"] for row in rows}) == 3


def test_a_sheet_with_ratings_is_never_overwritten(run, capsys):
    exported(run)
    (run / "ratings-sheet.csv").write_text("filled")
    assert main(["ratings", "export", str(run)]) == 1
    assert "may hold ratings" in capsys.readouterr().err


def test_filled_sheets_give_each_systems_means(run):
    rows = exported(run)
    first = [row | {"syntax": int("poor" not in row["caption"]), "fluency": "0,5"} for row in rows]
    second = [row | {"fluency": "1.0"} for row in reversed(rows)]
    write_outputs(run, "beta", "newer")
    assert scored(run, first, second, delimiter=";") == 0
    table = json.loads((run / "ratings.json").read_text())
    assert table["scores"] == {
        "alpha": {"syntax": 1, "fluency": 0.75},
        "beta": {"syntax": 1 / 8, "fluency": 0.75},
    }
    assert table["counts"]["beta"] == {"syntax": 8, "semantics": 0, "fluency": 16}
    assert "The outputs of beta have changed since they were rated." in table["notes"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([{}], "holds no ratings"),
        ([{"syntax": "4"}], "row 2: syntax is '4'. Write 0, 0.5 or 1"),
        ([{"syntax": "1", "item": "other"}], "the item 'other' is not in"),
        ([{"syntax": "1"}, {"syntax": "0"}], "is rated in row 2 too"),
    ],
)
def test_faulty_sheets_are_named_and_nothing_is_saved(run, capsys, changes, message):
    row = exported(run)[0]
    assert scored(run, [row | change for change in changes]) == 1
    assert message in capsys.readouterr().err
    assert not (run / "ratings.json").exists()


def test_a_key_that_is_nested_without_end_is_refused(run, capsys):
    rows = exported(run)
    (run / "ratings-key.json").write_text("[" * 100_000 + "]" * 100_000)
    assert scored(run, rows) == 1
    assert "is not a key" in capsys.readouterr().err


@pytest.mark.parametrize("typed", ["n/a", "N/A", "NA", "#N/A", "-"])
def test_not_applicable_is_no_grade_and_an_average_is_no_item(run, typed):
    rows = [row | {"syntax": 1, "semantics": typed} for row in exported(run)]
    average = dict.fromkeys(rows[0], "") | {"item": "Average", "syntax": 1}
    assert scored(run, [*rows, average]) == 0
    assert json.loads((run / "ratings.json").read_text())["scores"]["beta"] == {"syntax": 1}


def test_the_key_of_a_sheet_that_was_sent_away_is_kept(run, capsys):
    exported(run, "--count", "2")
    (run / "ratings-sheet.csv").unlink()
    assert main(["ratings", "export", str(run), "--seed", "1"]) == 1
    assert "the key of another sheet" in capsys.readouterr().err
    assert len(exported(run, "--seed", "1", "--overwrite")) == 15


def test_earlier_ratings_are_replaced_only_with_overwrite(run, capsys):
    first, second = ([row | {"syntax": grade} for row in exported(run)] for grade in (0, 1))
    assert [scored(run, rows) for rows in (first, first, second)] == [0, 0, 1]
    assert "--overwrite" in capsys.readouterr().err
    assert main(["ratings", "score", str(run), str(run / "rater0.csv"), "--overwrite"]) == 0
    assert json.loads((run / "ratings.json").read_text())["scores"]["beta"] == {"syntax": 1}
