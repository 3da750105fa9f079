import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider
from pycocotools.coco import COCO

from syncap.report.gallery import SAMPLE, gallery
from syncap.report.systems import Scored
from syncap.video.clip import Clip
from tests.report.factories import built, change_rows, rows_of


def test_the_tables_hold_the_scores_with_their_intervals(reported):
    result = json.loads((reported.run / "scores" / "scvc.json").read_text())
    row = next(row for row in rows_of(reported.run, "scores") if row["System"] == "scvc")
    assert float(row["TED"]) == result["scores"]["ted"]
    assert [float(row["COS, low"]), float(row["COS, high"])] == result["intervals"]["cos"]
    assert result["signature"] in {row["Signature"] for row in rows_of(reported.run, "signatures")}
    stems = {path.stem for path in (reported.run / "tables").iterdir()}
    assert stems >= {"controls", "time", "flow", "motion", "objects", "crf"}
    assert len(list((reported.run / "tables").iterdir())) == 3 * len(stems)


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
    for path in [folder / "report.html", *(folder / "tables").iterdir()]:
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


def test_a_large_runs_gallery_is_small_and_holds_the_worst(record):
    count, rng = 9000, np.random.default_rng(0)
    ted, cos = rng.permutation(count).astype(float), rng.random(count)
    clips, exemplars = [f"v{n // 20}" for n in range(count)], [f"e {n}" for n in range(count)]
    change_rows(record, "scvc", count // 9, clip_id=clips, exemplar=exemplars, ted=ted, cos=cos)
    cases = gallery(record, [Scored(record, "scvc")], {}, {})
    assert sum(case.sampled for case in cases) == SAMPLE and len(cases) <= 3 * SAMPLE
    assert max(case.outputs["scvc"].ted for case in cases) == ted.max()
    assert min(case.outputs["scvc"].cos for case in cases) == cos.min()
    assert cases == gallery(record, [Scored(record, "scvc")], {}, {})


def test_the_report_needs_no_torch(reported, tmp_path):
    program = (
        "import sys; from pathlib import Path; from syncap.storage.runs import RunRecord;"
        "from syncap.report.build import build_report; run, out = map(Path, sys.argv[1:]);"
        "build_report(RunRecord.read(run), {}, out); sys.exit('torch' in sys.modules)"
    )
    assert not subprocess.run([sys.executable, "-c", program, reported.run, tmp_path]).returncode
    assert (tmp_path / "report.html").exists()
