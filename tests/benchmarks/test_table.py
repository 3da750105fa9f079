import pytest

from benchmarks.harness import Case, Timing
from benchmarks.table import END, START, heading, row, write_rows


def cells(timing, limit=188, **case):
    line = row(Case("work", "frames", 60, list, **case), timing, limit)
    return [cell.strip() for cell in line.split(" | ")[1:-1]]


def test_a_row_gives_the_ratio_and_the_share_of_the_limit():
    found = cells(Timing(6, 4, 1.234, ""), 200, baseline_name="eager", target=1.7, gflop=1500)
    assert found == ["60 frames", "6/s", "eager: 4/s", "1.5×", "1.7×: **missed**", "75%", "1.23"]


def test_only_rate_targets_follow_the_limit():
    timing, targets = Timing(20, None, 3.5, ""), {"target_seconds": 4, "target_gb": 3}
    assert cells(timing, 94, target_rate=30, **targets)[1:5:3] == [
        "3 s, 20/s",
        "15/s: met; under 4 s: met; under 3 GB: **missed**",
    ]
    assert cells(timing, 188, target_rate=30)[4] == "30/s: **missed**"


def test_a_suite_replaces_its_own_rows_and_nothing_else(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(f"# Title\n\n{START}\n{END}\n\n| a | table |\n")
    for suite, limit, name in (("b", 100, "old"), ("a", 150, "kept"), ("b", 200, "new")):
        write_rows(page, suite, [heading(suite, limit, 2), f"| {name} |"], ["a", "b", "c"])
    lines = page.read_text(encoding="utf-8").splitlines()
    assert lines[:4] == ["# Title", "", START, ""]
    assert lines[6:] == [
        *(heading("a", 150, 2), "| kept |", heading("b", 200, 2), "| new |"),
        *("", END, "", "| a | table |"),
    ]
    assert lines[4].count("|") == lines[5].count("|") == lines[6].count("|")


def test_a_page_without_markers_is_left_alone(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text("# Title\n")
    with pytest.raises(SystemExit, match="no place for the table"):
        write_rows(page, "a", [heading("a", 100, 2)], ["a"])
    assert page.read_text() == "# Title\n"
