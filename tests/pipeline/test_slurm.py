"""examples/slurm.sh on a real Slurm of one node, which the tests start on loopback.

apt install slurmctld slurmd slurm-client munge
SYNCAP_TEST_SLURM=1 pytest tests/pipeline/test_slurm.py
"""

import getpass
import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from syncap.captioning.folder import package
from syncap.streams.recipe import Recipe
from syncap.systems.registry import restore
from syncap.video.settings import FrameSettings
from tests.pipeline.project import BIN

SCRIPT = Path(__file__).parents[2] / "examples" / "slurm.sh"
PATH = f"{BIN}:{os.environ['PATH']}:/usr/sbin"
CONFIG = """\
ClusterName=test
SlurmctldHost={host}
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName={host} CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""
SUMS = """\
from dataclasses import dataclass
from syncap.systems.interface import BaseSystem

@dataclass(frozen=True)
class Sums(BaseSystem):
    trained = needs_exemplar = imitates = False
    default_exemplar = None

    def reads(self):
        return ("frames",)

    def load(self, folder, recipe, device):
        return self

    def caption(self, read, clips, exemplars):
        return [str(read(clip)["frames"][0].astype(float).sum()) for clip in clips]
"""
"""A system whose caption tells each clip from the others, as a barely trained one's does not."""

when_asked = pytest.mark.skipif(
    not os.environ.get("SYNCAP_TEST_SLURM"), reason="SYNCAP_TEST_SLURM is not set"
)


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def slurm():
    """Runs a Slurm command on the tests' own cluster, and gives what it printed."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # A short socket path.
        host, ports = socket.gethostname().partition(".")[0], (free_port(), free_port())
        assert socket.gethostbyname(host).startswith("127."), "Slurm would listen on the network."
        config = CONFIG.format(host=host, ports=ports, folder=folder, user=getpass.getuser())
        (folder / "slurm.conf").write_text(config)
        (folder / "key").write_bytes(os.urandom(128))
        environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": PATH}

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(daemon.terminate)

        def run(*command, cwd=None):
            return subprocess.check_output(command, cwd=cwd, env=environment, text=True).strip()

        files = (f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed"))
        start("munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        wait_for((folder / "munge").exists, 30)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: run("sinfo", "--noheader", "--format=%t") == "idle", 60)
        yield run
        run("scancel", "--partition=all")
        wait_for(lambda: not run("squeue", "--noheader"), 60)


def cancel_and_submit_again(slurm, project, midway, *arguments):
    """Cancel a job of two workers once `midway` holds. It gives what the next job printed."""

    def submit():
        return slurm("sbatch", "--parsable", "--ntasks=2", SCRIPT, *arguments, cwd=project.folder)

    def state(job):
        return slurm("squeue", "--noheader", "--states=all", "--format=%T", f"--job={job}")

    def ended(job):
        return state(job) not in ("PENDING", "RUNNING", "COMPLETING")

    def printed(job):
        return (project.folder / f"slurm-{job}.out").read_text()

    first = submit()
    wait_for(lambda: midway() or ended(first))
    slurm("scancel", first)
    wait_for(lambda: ended(first))
    assert state(first) == "CANCELLED", printed(first)
    made = {path: path.stat().st_mtime_ns for path in project.artifacts()}
    second = submit()
    wait_for(lambda: ended(second))
    assert state(second) == "COMPLETED", printed(second)
    assert made == {path: path.stat().st_mtime_ns for path in made}
    assert project.artifacts() > made.keys()
    return printed(second)


def test_the_script_has_the_shipped_scheduler_settings():
    lines = (SCRIPT.parents[1] / "configs" / "luigid.cfg").read_text().splitlines()
    assert "\n".join(line for line in lines if not line.startswith("#")) in SCRIPT.read_text()


@when_asked
def test_a_run_that_is_cancelled_in_training_equals_a_local_one(slurm, fresh, unbroken):
    assert "Results:" in cancel_and_submit_again(slurm, fresh, fresh.checkpoints, "RunAll")
    assert fresh.results() == unbroken.results()


@when_asked
def test_a_cancelled_collection_equals_a_local_one(slurm, fresh, tmp_path):
    (code := tmp_path / "sums.py").write_text(SUMS)
    (model := fresh.folder / "model").mkdir()
    recipe = Recipe(FrameSettings(model=str(fresh.folder / "network"), count=3))
    package(None, "sums", restore(f"{code}:Sums", {}), recipe, {}, model)
    (fresh.folder / "my videos.cfg").write_text(
        f"[caption]\nvideos = videos\nmodel = model\ncode = {code}:Sums\nshard_size = 1\n"
    )
    local = fresh.copy(tmp_path / "local")
    local.build("CaptionVideos", config="my videos.cfg")
    arguments = ("CaptionVideos", "--config", "my videos.cfg")
    cancel_and_submit_again(slurm, fresh, fresh.artifacts, *arguments)
    found, expected = (each.folder / "data/captions/captions.jsonl" for each in (fresh, local))
    assert found.read_text() == expected.read_text()
    assert len({json.loads(line)["caption"] for line in found.read_text().splitlines()}) == 13
