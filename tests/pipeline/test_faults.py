"""Kills, full disks, damage, shared caches, and Luigi's traps, through the `luigi` command."""

import resource
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

from tests.pipeline.kills import kill_and_resume, require_no_survivors
from tests.pipeline.project import BIN, CONFIG


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as server:
        return server.getsockname()[1]


def test_a_run_killed_at_random_moments_ends_as_an_unbroken_one(fresh, unbroken):
    kill_and_resume(fresh, unbroken.results(), kills=4, longest=8)


def test_a_full_disk_stops_with_a_sentence_and_the_run_goes_on_later(fresh, unbroken):
    def refuse_large_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    status, printed = fresh.luigi(preexec_fn=refuse_large_files)
    assert status != 0
    assert "failed" in printed
    assert "Traceback" not in printed
    assert fresh.luigi()[0] == 0
    assert fresh.results() == unbroken.results()


def test_a_damaged_artifact_is_named_with_its_remedy(finished, unbroken):
    (table,) = finished.folder.glob("data/cache/ParseCaptions/*/captions.parquet")
    table.write_bytes(table.read_bytes()[::-1])
    status, printed = finished.luigi()
    assert status != 0
    assert f"delete the folder {table.parent}" in printed
    shutil.rmtree(table.parent)
    assert finished.build() == {"ParseCaptions"}
    assert finished.results() == unbroken.results()


def test_two_runs_share_a_cache_at_the_same_time_and_offline(fresh, unbroken):
    (fresh.folder / "other.cfg").write_text(CONFIG.replace("name = mine", "name = other"))
    no_hub = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    runs = [
        fresh.start(environment=no_hub | named)
        for named in ({}, {"LUIGI_CONFIG_PATH": "other.cfg"})
    ]
    for process in runs:
        printed = process.communicate(timeout=600)[0]
        assert process.returncode == 0, printed
    assert fresh.results() == fresh.results(fresh.run.with_name("other")) == unbroken.results()


def test_luigid_gives_a_killed_workers_task_to_the_other(fresh, unbroken, tmp_path):
    port = str(free_port())
    (tmp_path / "luigi.cfg").write_text("[scheduler]\nworker_disconnect_delay = 5\nretry_delay = 1")
    scheduler = subprocess.Popen(
        [BIN / "luigid", "--address", "127.0.0.1", "--port", port, "--state-path", "state"],
        cwd=tmp_path,
        stderr=subprocess.DEVNULL,
    )
    workers = []
    try:
        for _ in range(300):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        command = ("RunAll", "--scheduler-host", "127.0.0.1", "--scheduler-port", port)
        workers = doomed, survivor = fresh.start(*command), fresh.start(*command)
        assert any(line.startswith(("Extract", "Parse")) for line in doomed.stdout)
        time.sleep(0.3)
        doomed.kill()
        require_no_survivors(doomed)
        printed = survivor.communicate(timeout=600)[0]
        assert survivor.returncode == 0, printed
    finally:
        for process in [scheduler, *workers]:
            process.kill()
    assert fresh.results() == unbroken.results()


def test_spawned_workers_get_the_settings_that_were_resolved_at_the_start(fresh):
    script = (
        "import multiprocessing, pathlib, luigi, pipeline\n"
        "multiprocessing.set_start_method('spawn')\n"
        "task = pipeline.ParseCaptions()\n"
        "pathlib.Path('luigi.cfg').unlink()\n"
        "assert luigi.build([task], workers=2)\n"
    )
    subprocess.run([sys.executable, "-c", script], cwd=fresh.folder, check=True)
    assert (fresh.run / "captions.parquet").exists()


def test_a_configuration_as_windows_saves_it_changes_nothing(finished):
    typed = CONFIG.replace("[train]\nepochs = 2", "[Train]\nEpochs= 2 ; 100% enough")
    (finished.folder / "luigi.cfg").write_text(typed, encoding="utf-8-sig", newline="\r\n")
    status, printed = finished.luigi()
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


def test_a_named_configuration_that_is_missing_is_an_error(fresh):
    status, printed = fresh.luigi(environment={"LUIGI_CONFIG_PATH": "absent.cfg"})
    assert status != 0
    assert "absent.cfg does not exist" in printed
