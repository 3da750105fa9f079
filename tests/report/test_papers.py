import numpy as np
import pytest

from syncap.report.figures import css_figures, scvc_figures
from syncap.report.systems import WITH_PRIOR, Scored, scored_systems
from tests.report.factories import built, change_rows, change_scores, rows_of


def named(folder, table, column="Method"):
    return [(row["System"], row[column]) for row in rows_of(folder, table) if row["System"]]


def test_ablations_are_known_by_their_settings(reported):
    assert [name for name, _ in named(reported.run, "scvc-1")] == [
        "exemplar_only",
        "seq2seq",
        "scvc",
    ]
    assert named(reported.run, "scvc-5", "Probability") == [
        ("b", "0.3" + WITH_PRIOR),
        ("scvc", "0.7" + WITH_PRIOR),
    ]
    ablations = {"scvc": "SCVC", "a": "L(v,c) + L(s,s)", "c": "Concate (no CLN)"}
    ablations = {name: method + WITH_PRIOR for name, method in ablations.items()}
    assert dict(named(reported.run, "scvc-ablations")) == ablations
    assert dict(named(reported.run, "css-1")) == {"seq2seq": "SA", "css": "LSTM-CSS"}
    ablations = {"css": "LSTM-CSS", "d": "LSTM-SR", "e": "LSTM-CSS-E-N"}
    assert dict(named(reported.run, "css-2")) == ablations


def test_the_figures_show_the_ablations_that_the_run_has(record):
    systems = scored_systems(record)
    figures = {figure.name: figure for figure in (*scvc_figures(systems), *css_figures(systems))}
    assert figures.keys() == {"scvc-figure-5-scvc", "scvc-figure-6", "css-figure-5"}
    assert [chart.title[:3] for chart in figures["scvc-figure-6"].charts] == ["(a)", "(c)"]
    full = figures["scvc-figure-6"].charts[0].series[0]
    best = next(row for row in Scored(record, "scvc").log if row["best"])
    assert full.chosen == (10 / best["ted"], best["cos"])
    lines = figures["css-figure-5"].charts[0].series
    assert [line.label for line in lines] == ["LSTM-CSS (css)", "LSTM-SR (d)"]


def test_figure_5_gives_pearsons_r(record):
    lengths, nouns = np.random.default_rng(0).integers(1, 9, (2, 9))
    change_rows(record, "scvc", exemplar_length=lengths, nouns=nouns, verbs=[1] * 9)
    (figure,) = scvc_figures([Scored(record, "scvc")])
    titles = [chart.title for chart in figure.charts]
    assert titles[:2] == [f"Nouns, r = {np.corrcoef(lengths, nouns)[0, 1]:.2f}", "Verbs"]


def test_an_ablation_at_another_budget_is_flagged(reported, record):
    Scored(record, "c").training["settings"]["[train] epochs"] = 1
    table = "tables/scvc-ablations.md"
    assert "not set up alike" not in (reported.run / table).read_text(encoding="utf-8")
    assert "epochs" in (built(record) / table).read_text(encoding="utf-8")


def test_every_table_that_shows_scvc_names_its_prior_and_keeps_it_from_the_papers_row(reported):
    tables = [path.stem for path in (reported.run / "tables").glob("*.md")]
    showing = [
        name
        for name in tables
        if any("scvc" in row.values() for row in rows_of(reported.run, name))
    ]
    assert len(showing) > 8
    for name in showing:
        for path in (reported.run / "tables").glob(f"{name}.*"):
            count = path.read_text(encoding="utf-8").count("It has an alignment prior")
            assert count == 1 if path.suffix == ".md" else count, path
        for row in rows_of(reported.run, name):
            papers = [value for key, value in row.items() if key.endswith(", paper") and value]
            assert not (papers and row["System"] in ("scvc", "a", "b", "c"))


def test_a_small_run_is_comparable_with_nothing(reported):
    row = next(row for row in rows_of(reported.run, "scvc-4") if row["Method"] == "SCVC")
    assert (row["CIDEr-D, paper"], row["CIDEr-D, paper, comparable"]) == ("11.45", "False")
    assert "11.45†" in (reported.run / "tables" / "scvc-4.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("vectors", "cos"), [("glove.840B.300d", "True"), ("glove.6B", "False")])
def test_a_full_run_is_comparable_where_the_measure_is_the_same(record, vectors, cos):
    record.step(record.systems["scvc"]["model"])["settings"]["[system] alignment"] = 0
    record.dataset["kept"] = {"train": 6513, "val": 497, "test": 2990}
    coverage = {"clips": 2990, "test_clips": 2990, "seen_clips": 0, "outputs": 59_800}
    change_scores(record, "scvc", coverage=coverage, signature=f"vectors:{vectors}")
    folder = built(record)
    row = rows_of(folder, "scvc-1")[2] | rows_of(folder, "scvc-4")[2]
    marks = [row[f"{metric}, paper, comparable"] for metric in ("TED", "COS", "CIDEr-D")]
    assert marks == ["False", cos, "True"]


def test_the_papers_figures_appear_only_when_asked_for(record):
    record.settings["run"]["paper"] = None
    assert ", paper" not in (built(record) / "tables" / "scvc-1.csv").read_text(encoding="utf-8")
