"""What the first release made is still used."""

import json
from pathlib import Path

import pytest

from syncap.settings.load import load_settings
from syncap.tasks.registry import whole_run
from syncap.tasks.stage import Experiment
from tests.pipeline.released import CONFIGS, write_project

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


def test_oblong_pixels_remake_only_the_streams_that_see_them(tmp_path, monkeypatch):
    def plan(suffix):
        marks = lambda files, *_, **__: dict.fromkeys(files, suffix)  # noqa: E731
        monkeypatch.setattr("syncap.video.revisions.key_suffixes", marks)
        settings = load_settings(
            Path("videos.cfg"), ["run.systems=vlm, fusion", "objects.mask_padding=yes"]
        )
        return {task.fingerprint: task.stage for task in whole_run(Experiment(settings))}

    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    square, oblong = plan(""), plan("-square")
    remade = {oblong[fingerprint] for fingerprint in oblong.keys() - square.keys()}
    assert {"ExtractFrames", "ExtractObjects"} <= remade
    assert not remade & {"ExtractFlow", "ExtractImageTokens", "EmbedTestClips"}


@pytest.mark.parametrize("name", CONFIGS)
def test_features_trees_and_models_keep_their_fingerprints(name, tmp_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    its_parser = ["syntax.weights=first", "syntax.grammar=no"]
    tasks = whole_run(Experiment(load_settings(Path(f"{name}.cfg"), its_parser)))
    assert not {*RELEASED[name]} - {f"{task.stage}/{task.fingerprint}" for task in tasks}


def test_the_default_parser_remakes_trees_and_keeps_features(tmp_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    tasks = whole_run(Experiment(load_settings(Path("videos.cfg"))))
    gone = {*RELEASED["videos"]} - {f"{task.stage}/{task.fingerprint}" for task in tasks}
    remade = {name.partition("/")[0] for name in gone}
    assert {"ParseCaptions", "ParseExemplars"} <= remade
    assert not remade & {"ExtractFrames", "ExtractFlow", "ExtractObjects"}
