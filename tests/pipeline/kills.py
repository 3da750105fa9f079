"""Kill a small run at seeded moments, resume it each time, and compare it with an unbroken run.

python -m tests.pipeline.kills 20
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.pipeline.project import Project

ENDINGS = {
    "kill -9": lambda process: process.kill(),
    "kill -9 of the group": lambda process: os.killpg(process.pid, signal.SIGKILL),
    "Ctrl-C": lambda process: os.killpg(process.pid, signal.SIGINT),
}


def kill_and_resume(project, expected, kills, seed=0):
    """End `luigi` `kills` times. A run that ends first is compared, and starts anew.

    A moment is counted in files written, not in seconds, so that a slow machine gets as far.
    """
    rng, done = random.Random(seed), 0
    while done < kills:
        workers, ending = rng.choice("12"), rng.choice(list(ENDINGS))
        process = project.start("RunAll", "--workers", workers)
        await_writes(project, process, rng.randrange(12))
        try:
            printed = process.communicate(timeout=rng.uniform(0.01, 0.3))[0]
        except subprocess.TimeoutExpired:
            ENDINGS[ending](process)
            require_no_survivors(process)
            done += 1
            print(f"{done}: {ending}, {workers} workers, {len(project.artifacts())} artifacts made")
        else:
            assert process.returncode == 0, printed
            assert project.results() == expected
            project.forget()
    status, printed = project.luigi()
    assert status == 0, printed
    assert project.results() == expected
    assert not [*project.folder.glob("data/cache/*/.work-*")]


def await_writes(project, process, count):
    """Return once the run has written `count` more artifacts and checkpoints, or has ended."""
    before = project.artifacts() | project.checkpoints()
    while process.poll() is None:
        if len((project.artifacts() | project.checkpoints()) - before) >= count:
            return
        time.sleep(0.02)


def require_no_survivors(process):
    process.wait(60)
    deadline = time.monotonic() + 30
    while alive := [other for other in psutil.process_iter() if _in_session(other, process.pid)]:
        assert time.monotonic() < deadline, [other.cmdline() for other in alive]
        time.sleep(0.1)


def _in_session(process, session):
    try:
        return os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE
    except OSError, psutil.Error:
        return False


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        unbroken = Project.create(Path(folder, "unbroken"))
        broken = unbroken.copy(Path(folder, "broken"))
        assert unbroken.luigi()[0] == 0
        kill_and_resume(broken, unbroken.results(), int(sys.argv[1]))
        print("Every resumed run gave the unbroken run's tables, weights, captions and scores.")
