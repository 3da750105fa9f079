"""Kills, full disks, damage and shared caches, through the `luigi` command."""

import re
import select
import shutil
import socket
from contextlib import suppress

import psutil
import pytest

from syncap.storage.rejects import read_rejects
from tests.pipeline.kills import ENDINGS, kill_and_resume, require_no_survivors
from tests.pipeline.project import CONFIG


def test_a_run_killed_at_random_moments_ends_as_an_unbroken_one(fresh, unbroken):
    kill_and_resume(fresh, unbroken.results(), kills=3)


def test_after_ctrl_c_training_goes_on_from_its_checkpoint(finished, capsys):
    finished.edit("epochs = 2", "epochs = 20\npatience = 0")
    finished.edit("checkpoint_seconds = 0.2", "checkpoint_seconds = 0")
    process = finished.start("Train", "--system", "seq2seq")
    assert any(line.startswith("Epoch 3:") for line in process.stdout)
    ENDINGS["Ctrl-C"](process)
    printed = process.communicate()[0]
    require_no_survivors(process)
    assert process.returncode != 0
    assert "Stopped." in printed
    assert "Traceback" not in printed
    assert finished.syncap("run", "Train", "--system", "seq2seq") == 0
    printed = capsys.readouterr().err
    assert "Epoch 20:" in printed
    assert "Epoch 1:" not in printed


def test_a_task_that_the_system_kills_is_named(finished):
    finished.edit("epochs = 2", "epochs = 1000\npatience = 0")
    process = finished.start("Train", "--system", "seq2seq", "--workers", "2")
    assert any(line.startswith("Epoch 1:") for line in process.stdout)
    (task,) = [
        task for server in psutil.Process(process.pid).children() for task in server.children()
    ]
    task.kill()
    assert "Train seq2seq failed: its process was killed" in process.stdout.read()
    assert process.wait() != 0


def test_a_workers_task_ends_when_the_command_is_killed(finished):
    finished.edit("epochs = 2", "epochs = 100000\npatience = 0")
    process = finished.start("Train", "--system", "seq2seq", "--workers", "2")
    try:
        assert any(line.startswith("Epoch 1:") for line in process.stdout)
        process.kill()
        require_no_survivors(process)
    finally:
        with suppress(ProcessLookupError):
            ENDINGS["kill -9 of the group"](process)


def lengthen(project):
    """With 40 frames a clip, shards are a run's first large files."""
    project.edit("count = 3", "count = 40")
    project.edit("exemplar_only, seq2seq, scvc", "scvc")


@pytest.fixture(scope="module")
def longer(untouched, tmp_path_factory):
    project = untouched.copy(tmp_path_factory.mktemp("longer") / "project")
    lengthen(project)
    project.build()
    return project.results()


@pytest.mark.parametrize(
    ("room", "said"),
    [
        (1_000, "syncap: There is no room to write .*data"),
        (40_000, "ExtractFrames ./4 failed: There is no room to write"),
        (250_000, "Train scvc failed: There is no room to write"),
    ],
    ids=["planning", "hdf5", "checkpoint"],
)
def test_a_full_disk_stops_with_a_sentence_and_the_run_goes_on_later(fresh, longer, room, said):
    lengthen(fresh)
    status, printed = fresh.luigi(largest_file=room)
    assert status != 0
    assert re.search(said, printed), printed
    assert "Traceback" not in printed
    fresh.build()
    assert fresh.results() == longer


def test_minutes_that_a_spreadsheet_made_hours_are_named_as_the_cause(fresh):
    (fresh.folder / "captions.csv").write_text("video,caption,start\nclip0,a cat,01:23:00\n")
    status, printed = fresh.luigi("ExtractFrames")
    assert status != 0
    assert "the time '01:23:00' is ambiguous" in printed
    assert "spreadsheet" in printed


def test_a_damaged_artifact_is_named_with_its_remedy(finished, unbroken):
    (table,) = finished.folder.glob("data/cache/ParseCaptions/*/captions.parquet")
    table.write_bytes(table.read_bytes()[::-1])
    status, printed = finished.luigi()
    assert status != 0
    assert f"delete the folder {table.parent}" in printed
    assert finished.syncap("plan") == 1
    assert finished.syncap("run", "Ingest") == 1  # It would copy the table to the run's folder.
    shutil.rmtree(table.parent)
    assert finished.build() == {"ParseCaptions"}
    assert finished.results() == unbroken.results()


def test_two_runs_share_a_cache_at_the_same_time_and_ask_no_hub(fresh, unbroken):
    (fresh.folder / "other.cfg").write_text(CONFIG.replace("name = mine", "name = other"))
    with socket.create_server(("127.0.0.1", 0)) as hub:
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        runs = [
            fresh.start(environment=offline | named)
            for named in ({}, {"LUIGI_CONFIG_PATH": "other.cfg"})
        ]
        for process in runs:
            printed = process.communicate(timeout=600)[0]
            assert process.returncode == 0, printed
        assert not select.select([hub], [], [], 0)[0]
    assert fresh.results() == fresh.results(fresh.run.with_name("other")) == unbroken.results()


def test_a_video_that_is_a_dangling_link_costs_only_its_clip(fresh):
    fresh.edit("[dataset]", "[dataset]\nmax_missing = 0.5")
    fresh.video(1).unlink()
    fresh.video(1).symlink_to("unmounted.mp4")
    fresh.build("ExtractFrames")
    assert "clip1" in str(read_rejects(fresh.run))
