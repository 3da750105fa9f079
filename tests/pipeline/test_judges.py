"""`match` and `sense` through a run, with tiny judges and a system that needs no training."""

import json
import shutil

import h5py
import numpy as np
import pytest

from syncap.captioning import generate
from syncap.cli.fetch import parts_of
from syncap.settings.load import load_settings
from syncap.storage.tables import write_table
from tests.metrics.factories import tiny_judge_of_sense, tiny_siglip
from tests.report.factories import rows_of

PEOPLE = "people's captions"


@pytest.fixture
def judged(fresh, monkeypatch):
    tiny_siglip(fresh.folder / "eye")
    tiny_judge_of_sense(fresh.folder / "lm", monkeypatch)
    fresh.edit("exemplar_only, seq2seq, scvc", "exemplar_only")
    fresh.edit("fluency_sample = 0", "fluency_model = lm")
    fresh.edit("match_frames = 0", "match_model = eye")
    return fresh


def result(project):
    return json.loads((project.run / "scores" / "exemplar_only.json").read_text())


def import_features(project, videos):
    with h5py.File(project.folder / "ready.h5", "w") as file:
        for number in range(13):
            file[f"clip{number}"] = np.ones((3, 4), np.float32)
    project.edit("videos = videos", "features = ready.h5" + "\nvideos = videos" * videos)


def test_systems_and_people_are_judged_on_pictures_that_are_embedded_once(judged, capsys):
    assert {"EmbedTestClips", "EvaluatePeople"} <= judged.build()
    assert PEOPLE in capsys.readouterr().out
    for path in judged.folder.glob("data/cache/EmbedTestClips/*/match.h5"):
        with h5py.File(path) as file:
            assert len(file) == 3
    people = json.loads((judged.run / "people.json").read_text())
    ours, theirs = rows_of(judged.run, "judges")
    assert float(ours["match"]) == result(judged)["scores"]["match"]
    assert (theirs["System"], float(theirs["match"])) == (PEOPLE, people["scores"]["match"])
    assert ours["sense, low"] and theirs["match, shuffled, high"]
    assert "Sense is the share" in (judged.run / "report.html").read_text()

    judged.edit("systems = exemplar_only", "systems = exemplar_only, twin")
    judged.edit("[system.scvc]", "[system.twin]\nbase = exemplar_only\n[system.scvc]")
    assert not {"EmbedTestClips", "EvaluatePeople"} & judged.build()
    shutil.rmtree(judged.folder / "data" / "cache")
    capsys.readouterr()
    judged.syncap("show", judged.run)
    assert PEOPLE in capsys.readouterr().out


def test_without_videos_match_is_left_out_and_not_fetched(judged, monkeypatch):
    import_features(judged, videos=False)
    shutil.rmtree(judged.folder / "eye")
    assert "EmbedTestClips" not in judged.build()
    assert "Match is left out: it needs the clips' videos." in result(judged)["notes"]
    assert "match" not in rows_of(judged.run, "judges")[0]
    monkeypatch.chdir(judged.folder)
    settings = load_settings()
    assert settings.metrics.match_judge().part() not in parts_of(settings)


def test_videos_beside_imported_features_give_match(judged):
    import_features(judged, videos=True)
    judged.build()
    assert "match" in result(judged)["scores"]


def test_clips_that_a_system_was_trained_on_are_told_in_the_report(fresh, monkeypatch):
    def without_a_clip(table, path, **facts):
        write_table(table[3:], path, **facts | {"seen_clips": 1})

    monkeypatch.setattr(generate, "write_table", without_a_clip)
    fresh.edit("exemplar_only, seq2seq, scvc", "exemplar_only")
    assert not {"EmbedTestClips", "EvaluatePeople"} & fresh.build()
    assert "|clips:2/3|seen:1|" in result(fresh)["signature"]
    assert rows_of(fresh.run, "coverage")[0]["Left out: trained on"] == "1"
    for table in ("coco", "scvc-1"):
        assert "on 2 of the 3 test clips" in (fresh.run / "tables" / f"{table}.md").read_text()
