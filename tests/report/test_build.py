import json
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from pycocoevalcap.cider.cider import Cider
from pycocotools.coco import COCO

from syncap.cli import main
from syncap.report.gallery import SAMPLE, gallery
from syncap.report.systems import Scored
from syncap.report.table import Table, latex
from syncap.video.clip import Clip
from tests.report.factories import built, many_outputs, rows_of, with_ted


def test_the_tables_hold_the_scores_with_their_intervals(reported):
    result = json.loads((reported.run / "scores" / "scvc.json").read_text())
    row = next(row for row in rows_of(reported.run, "scores") if row["System"] == "scvc")
    assert float(row["TED"]) == result["scores"]["ted"]
    assert [float(row["COS, low"]), float(row["COS, high"])] == result["intervals"]["cos"]
    assert result["signature"] in {row["Signature"] for row in rows_of(reported.run, "signatures")}
    stems = {path.stem for path in (reported.run / "tables").iterdir()}
    assert stems >= {"controls", "time", "flow", "motion", "objects", "crf"}
    assert len(list((reported.run / "tables").iterdir())) == 3 * len(stems) - 2, (
        "all-rejects is CSV"
    )


def test_titles_name_only_what_was_measured(reported):
    titles = {"scores": "Syntax, meaning and diversity**", "scvc-1": " syntax and meaning**"}
    for name, title in titles.items():
        assert title in (reported.run / "tables" / f"{name}.md").read_text(encoding="utf-8")


def test_rejects_are_counted_by_reason(reported):
    (row,) = rows_of(reported.run, "rejects")
    assert (row["Stage"], row["Reason"], row["Count"]) == ("Ingest", "video not found", "1")
    assert row["Example"].startswith("'=1+1")


@pytest.mark.parametrize(("system", "file"), [("seq2seq", "seq2seq"), ("scvc", "draws/scvc")])
def test_syncap_score_gives_the_runs_scores_from_the_results(reported, capsys, system, file):
    files = [reported.run / "results" / f"{name}.json" for name in (file, "references/test")]
    options = ["--glove", "glove.txt", "--meteor", "no", "--fluency-sample", 0]
    assert not reported.syncap("score", *files, "--json", *options)
    ours = json.loads((reported.run / "scores.json").read_text())[system]
    scored = json.loads(capsys.readouterr().out)
    for metric in ("bleu4", "rouge_l", "cider"):
        assert scored[metric] == pytest.approx(ours[metric])


def test_syncap_score_takes_a_runs_settings_for_its_outputs(reported, capsys):
    """From another folder, where the run's `glove.txt` is not."""
    files = [str(reported.run / name) for name in ("outputs/scvc.parquet", "captions.parquet")]
    assert not main(["score", *files, "--json"])
    scored = json.loads(capsys.readouterr().out)
    ours = json.loads((reported.run / "scores" / "scvc.json").read_text())
    assert {key: scored[key] for key in ours["scores"]} == pytest.approx(ours["scores"])
    assert set(scored["signature"].split("|")) < set(ours["signature"].split("|"))
    assert "alignment prior" in " ".join(scored["notes"])


def test_syncap_score_parses_a_run_of_the_first_release_as_that_did(reported, record, capsys):
    del record.settings["syntax"]["grammar"]
    record.settings["words"]["glove"] = str(reported.folder / "glove.txt")
    outputs = shutil.copytree(reported.run / "outputs", record.folder / "outputs")
    record.write()
    files = [outputs / "scvc.parquet", reported.run / "captions.parquet"]
    assert not main(["score", *map(str, files), "--json"])
    assert "parser:compact-4ec667b7" in json.loads(capsys.readouterr().out)["signature"].split("|")


def test_seeds_give_deviations_and_a_sure_loser_is_marked(record):
    folder = built(with_ted(record, good=[3, 3.1, 3.2], poor=[5, 5.2, 5.4]))
    table = (folder / "tables" / "scores.tex").read_text()
    assert r"good & {\bfseries\boldmath 3.10 $\pm$ 0.10} \\" in table
    assert r"poor & 5.20 $\pm$ 0.20\rlap{$^{*}$} \\" in table and r"\label{tab:scores}" in table
    assert [float(row["TED, std"]) for row in rows_of(folder, "scores")] == pytest.approx(
        [0.1, 0.2]
    )
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "Surely ahead of all others. It leads poor by 2.10" in page


def test_a_gain_keeps_its_interval_over_seeds(record):
    folder = built(with_ted(record, blind=[2.9, 3.1, 3.2], seeing=[5, 5.2, 5.4]))
    blind, seeing = (float(row["COS − shuffled, low"]) for row in rows_of(folder, "controls"))
    assert blind < 0 and seeing == pytest.approx(2.2 - 4.3 * 0.2 / 3**0.5, abs=0.1)


def test_scores_of_the_validation_split_say_so_in_every_format(record):
    record.settings["run"]["split"] = "val"
    folder = built(record)
    for name in ("scores", "coco", "differences", "controls", "scvc-1"):
        assert {row["Split"] for row in rows_of(folder, name)} == {"validation"}
        for suffix in ("md", "tex"):
            assert "(validation split)" in (folder / f"tables/{name}.{suffix}").read_text("utf-8")
    assert "val clips, scored" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("other", [[3, 3.5, 4], [3.1, 3.6, 4.1]])
def test_a_copy_or_a_lead_within_the_seeds_spread_is_not_sure(record, other):
    folder = built(with_ted(record, one=[3, 3.5, 4], other=other))
    assert float(rows_of(folder, "differences")[0]["TED, p"]) > 0.5
    assert "rlap" not in (folder / "tables" / "scores.tex").read_text()
    assert "Not surely ahead of other." in (folder / "report.html").read_text(encoding="utf-8")


def test_each_figure_is_an_svg_file(reported):
    page = (reported.run / "report.html").read_text(encoding="utf-8")
    files = sorted((reported.run / "figures").iterdir())
    assert len(files) == page.count('<div class="charts">') > 3
    for file in files:
        drawing = ElementTree.parse(file)
        assert drawing.findall(".//{*}circle") or drawing.findall(".//{*}polyline")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_latex_table_compiles_and_fits(reported, tmp_path):
    tables = [path.read_text("utf-8") for path in (reported.run / "tables").glob("*.tex")]
    hard = Table("hard", "猫", ["A", "B"], [["é_ 猫 ð", "x|/%" * 60]] * 30)
    body = "\\clearpage\n".join([*tables, latex(hard, hard.title)])
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert not done.returncode, done.stdout[-1000:]
    assert "Overfull" not in done.stdout and "too large" not in done.stdout


def test_pycocoevalcap_reads_every_systems_results(reported):
    truth = COCO(reported.run / "results" / "references" / "test.json")
    files = list((reported.run / "results").glob("*.json"))
    assert len(files) == 9
    for file in files:
        sides = [
            {key: [one["caption"] for one in side.imgToAnns[key]] for key in truth.getImgIds()}
            for side in (truth, truth.loadRes(str(file)))
        ]
        assert len(Cider().compute_score(*sides)[1]) == 3


def test_synthetic_scores_are_called_so_in_every_file(record):
    folder = built(replace(record, synthetic=True))
    for path in [folder / "report.html", *folder.glob("tables/*"), *folder.glob("figures/*")]:
        assert "synthetic" in path.read_text(encoding="utf-8"), path


def test_only_the_scores_need_to_be_in_the_cache(record):
    for stage in (record.folder.parents[1] / "cache").glob("[A-Z]*"):
        if stage.name != "Evaluate":
            shutil.rmtree(stage)
    folder = built(record)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert 'id="scvc-1"' in page and 'class="case"' in page
    assert 'id="training-scvc"' not in page and "No longer in the cache" in page
    assert len(rows_of(folder, "scores")) == 9


def test_a_video_that_has_gone_costs_only_its_frames(reported, record):
    footage = {f"clip{number}": Clip(str(number), reported.video(number)) for number in (10, 99)}
    footage["clip11"] = footage["clip99"]
    page = (built(record, footage) / "report.html").read_text(encoding="utf-8")
    assert 'class="strip"' in page and "No frames: " in page


def test_a_large_runs_pictures_are_few_and_hold_the_worst(record):
    scores = many_outputs(record, "scvc", 9000)
    shown, again = (gallery(record, [Scored(record, "scvc")], {}, {}) for _ in range(2))
    assert SAMPLE < len(shown.views) <= 3 * SAMPLE and shown == again
    assert {f"v{scores['ted'].argmax() // 20}", f"v{scores['cos'].argmin() // 20}"} <= {
        *shown.views
    }


def test_the_report_needs_no_torch(reported, tmp_path):
    program = (
        "import sys; from pathlib import Path; from syncap.storage.runs import RunRecord;"
        "from syncap.report.build import build_report; run, out = map(Path, sys.argv[1:]);"
        "build_report(RunRecord.read(run), {}, out); sys.exit('torch' in sys.modules)"
    )
    assert not subprocess.run([sys.executable, "-c", program, reported.run, tmp_path]).returncode
    assert (tmp_path / "report.html").exists()
