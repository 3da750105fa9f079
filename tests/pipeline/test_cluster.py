"""Several commands on a real `luigid`, on loopback."""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.pipeline.kills import require_no_survivors
from tests.pipeline.project import BIN

PROFILE = Path(__file__).parents[2] / "configs" / "luigid.cfg"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """The port of a scheduler with the shipped settings, but quicker to give a worker up."""
    folder = tmp_path_factory.mktemp("luigid")
    settings = PROFILE.read_text().replace("disconnect_delay = 60", "disconnect_delay = 4")
    (folder / "quick.cfg").write_text(settings.replace("retry_delay = 5", "retry_delay = 0"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    scheduler = subprocess.Popen(
        [BIN / "luigid", "--address", "127.0.0.1", "--port", port, "--state-path", "state"],
        cwd=folder,
        env={**os.environ, "LUIGI_CONFIG_PATH": "quick.cfg"},
        stderr=subprocess.DEVNULL,
    )
    while scheduler.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            break
        time.sleep(0.1)
    yield port
    scheduler.kill()
    scheduler.wait()


def training_process(port):
    """The id of a process that the scheduler has given a `Train`, if there is one."""
    query = urlencode({"data": json.dumps({"status": "RUNNING", "upstream_status": ""})})
    url = f"http://127.0.0.1:{port}/api/task_list?{query}"
    with build_opener(ProxyHandler({})).open(url) as answer:
        tasks = json.load(answer)["response"].values()
    for task in tasks:
        if task["name"] == "syncap.Train":
            return int(task["worker_running"].rpartition("pid=")[2].rstrip(")"))
    return None


def test_a_killed_workers_training_goes_to_another_and_all_the_others_succeed(
    fresh, unbroken, port
):
    command = ("RunAll", "--scheduler-host", "127.0.0.1", "--scheduler-port", port)
    workers = {process.pid: process for process in (fresh.start(*command) for _ in range(3))}
    try:
        while not (training := training_process(port)):
            assert all(process.poll() is None for process in workers.values())
            time.sleep(0.05)
        doomed = workers.pop(training)
        doomed.kill()
        require_no_survivors(doomed)
        for survivor in workers.values():
            printed = survivor.communicate(timeout=600)[0]
            assert survivor.returncode == 0, printed
            assert "Results:" in printed
    finally:
        for process in workers.values():
            process.kill()
    assert fresh.results() == unbroken.results()


def test_a_task_that_keeps_failing_ends_the_command(fresh, port):
    fresh.edit(
        "[run]", f"[Core]\nScheduler_Host = 127.0.0.1 # ours\nscheduler_port = {port}\n[run]"
    )
    for number in range(3):
        fresh.video(number).write_bytes(b"")
    status, printed = fresh.luigi("ExtractFrames")
    assert status != 0
    assert printed.count("max_missing") == 3
    status, printed = fresh.luigi("ExtractFrames", "--local-scheduler")
    assert status != 0
    assert printed.count("max_missing") == 1


def test_a_scheduler_that_does_not_answer_is_named(fresh):
    fresh.edit("[run]", "[core]\nrpc_retry_wait = 0\n[run]")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        status, printed = fresh.luigi("ParseCaptions", "--scheduler-url", url)
    assert status != 0
    assert f"'{url}'. Start luigid there" in printed
    assert "Traceback" not in printed
