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


def kill_and_resume(project, expected, kills, seed=0, longest=12.0):
    """End `luigi` itself, never its children, `kills` times. A run that ends first starts anew."""
    rng, done = random.Random(seed), 0
    while done < kills:
        process = project.start("RunAll", "--workers", str(rng.choice([1, 2])))
        moment = rng.uniform(0.3, longest)
        try:
            printed = process.communicate(timeout=moment)[0]
        except subprocess.TimeoutExpired:
            process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
            require_no_survivors(process)
            done += 1
            print(f"kill {done} after {moment:.1f} s, with {len(project.artifacts())} artifacts")
        else:
            assert process.returncode == 0, printed
            assert project.results() == expected
            project.forget()
    status, printed = project.luigi()
    assert status == 0, printed
    assert project.results() == expected
    assert not [*project.folder.glob("data/cache/*/.work-*")]


def require_no_survivors(process):
    process.wait(60)
    deadline = time.monotonic() + 30
    while alive := [other for other in psutil.process_iter() if _in_session(other, process.pid)]:
        assert time.monotonic() < deadline, [other.cmdline() for other in alive]
        time.sleep(0.1)


def _in_session(process, session):
    try:
        return os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        unbroken = Project.create(Path(folder, "unbroken"))
        broken = unbroken.copy(Path(folder, "broken"))
        assert unbroken.luigi()[0] == 0
        kill_and_resume(broken, unbroken.results(), int(sys.argv[1]))
        print("Every resumed run gave the unbroken run's tables, weights, captions and scores.")
