"""Luigi's traps, through the `luigi` command."""

import os
import subprocess
import sys

import pytest

from syncap.compute import thread_count
from syncap.errors import SyncapError
from syncap.settings.load import load_settings
from syncap.tasks import worker
from syncap.tasks.stage import Experiment, Stage
from tests.pipeline.project import CONFIG


@pytest.mark.parametrize("method", ["forkserver", "spawn"])
def test_a_worker_knows_every_stage_and_has_the_commands_settings_and_log(finished, method):
    script = (
        "import multiprocessing, pathlib, luigi, pipeline\n"
        f"multiprocessing.set_start_method('{method}')\n"
        "task = pipeline.BuildVocabulary()\n"
        "assert not task.complete()\n"
        "pathlib.Path('luigi.cfg').unlink()\n"
        "assert luigi.build([task], workers=2)\n"
    )
    finished.edit("there is a", "here is a", "captions.csv")
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=finished.folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "\nParseCaptions: " in done.stderr
    assert (finished.run / "captions.parquet").exists()


def test_a_configuration_as_windows_saves_it_changes_nothing(finished):
    typed = CONFIG.replace("[train]\nepochs = 2", "[Train]\nEpochs= 2 ; 100% enough")
    (finished.folder / "mine.cfg").write_text(typed, encoding="utf-8-sig", newline="\r\n")
    status, printed = finished.luigi("RunAll", "--config", "mine.cfg")
    assert status == 0, printed
    assert printed.startswith("Nothing to do")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("epochs", "epocs", "Did you mean 'epochs'?"),
        ("[frames]", "[frame]", "Did you mean 'frames'?"),
        ("glove.txt", "glov.txt", "[words] glove"),
        ("model = network", "model = videos", "[frames] model"),
    ],
)
def test_a_mistake_stops_the_run_before_any_work(fresh, old, new, said):
    fresh.edit(old, new)
    status, printed = fresh.luigi()
    assert status != 0
    assert said in printed
    assert "Traceback" not in printed
    assert {path.parent.name for path in fresh.artifacts()} <= {"Ingest"}


def test_the_scores_need_no_unicode_terminal(finished):
    status, printed = finished.luigi(environment={"PYTHONIOENCODING": "ascii"})
    assert status == 0, printed


def test_a_named_configuration_that_is_missing_is_an_error(fresh):
    status, printed = fresh.luigi(environment={"LUIGI_CONFIG_PATH": "absent.cfg"})
    assert status != 0
    assert "absent.cfg does not exist" in printed


def test_a_named_configuration_takes_nothing_from_luigi_cfg(finished):
    (finished.folder / "named.cfg").write_text(CONFIG)
    finished.edit("[train]", "[train]\nseed = 9")
    status, printed = finished.luigi(environment={"LUIGI_CONFIG_PATH": "named.cfg"})
    assert (status, printed[:13]) == (0, "Nothing to do")


def test_a_run_prints_a_line_for_a_stage_and_none_of_luigis(fresh):
    status, printed = fresh.luigi("ParseCaptions")
    assert status == 0
    assert "\nParseCaptions: " in printed
    assert not any(level in printed for level in ("DEBUG", "INFO", "Warning"))


def test_a_stage_that_writes_nothing_fails(tmp_path, monkeypatch):
    class Idle(Stage):
        def make(self, out, work):
            pass

    monkeypatch.chdir(tmp_path)
    task = Experiment(load_settings()).task(Idle)
    with pytest.raises(SyncapError, match="wrote nothing"):
        task.build()
    assert not task.complete()


def test_workers_divide_the_cores(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    worker.Workers(3, parent=1).share_cores()
    assert thread_count() == 5


def test_tasks_that_run_together_get_different_gpus(monkeypatch, tmp_path):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    held = [worker._slot.__wrapped__(parent=1)]
    assert worker.Workers(2, parent=1).device("auto") == "cuda:1"
    held.clear()
    worker._slot.cache_clear()
    assert worker.Workers(2, parent=1).device("auto") == "cuda:0"
