"""A small project as a user would lay it out, with a tiny image network so that it runs quickly."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path

import luigi
import numpy as np
import pyarrow.parquet as pq

import pipeline
from syncap.cli import main
from syncap.demo.scenes import BACKGROUNDS, MOTIONS, SUBJECTS, Scene, render_clip
from tests.video.factories import tiny_timm_model

BIN = Path(sys.executable).parent
CONFIG = """\
[dataset]
videos = videos
annotations = captions.csv
exemplars = exemplars.txt
draws = 3
[run]
name = mine
systems = exemplar_only, seq2seq, scvc
shard_size = 4
device = cpu
[frames]
model = network
count = 3
[words]
glove = glove.txt
min_count = 1
[train]
epochs = 2
batch_size = 8
checkpoint_seconds = 0.2
[metrics]
meteor = no
fluency_sample = 0
match_frames = 0
resamples = 100
[system.seq2seq]
width = 16
max_words = 12
[system.scvc]
width = 16
max_words = 12
"""
FORMS = ["a {} {}s", "the {} is here and {}s", "there is a {} that {}s"]
THINGS = ["dog", "boat", "child", "tree", "bird", "horse", "train", "farmer"]
PLACES = ["river", "road", "house", "hill", "market"]


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def create(cls, folder):
        project = cls(folder)
        (folder / "videos").mkdir(parents=True)
        (folder / "luigi.cfg").write_text(CONFIG)
        (folder / "captions.csv").write_text("video,caption,split\n")
        project.add_clips(range(8), "train")
        project.add_clips(range(8, 10), "val")
        project.add_clips(range(10, 13), "test")
        lines = [f"An old {a} is standing near the {b} today." for a in THINGS for b in PLACES]
        (folder / "exemplars.txt").write_text("\n".join(lines))
        words = [*SUBJECTS, *(f"{verb}s" for verb in MOTIONS), *MOTIONS, *THINGS, *PLACES]
        rng = np.random.default_rng(0)
        vectors = [" ".join([word, *map(str, rng.normal(size=24).round(2))]) for word in words]
        (folder / "glove.txt").write_text("\n".join(vectors))
        tiny_timm_model(folder / "network")
        return project

    def add_clips(self, numbers, split):
        with (self.folder / "captions.csv").open("a") as table:
            for number in numbers:
                subject, motion, background = (
                    list(choices)[number % len(choices)]
                    for choices in (SUBJECTS, MOTIONS, BACKGROUNDS)
                )
                render_clip(Scene(subject, motion, background, number), self.video(number))
                table.writelines(
                    f"clip{number},{f.format(subject, motion)},{split}\n" for f in FORMS
                )

    def video(self, number):
        return self.folder / "videos" / f"clip{number}.mp4"

    def copy(self, folder):
        """As `cp -r` would: other paths, and new modification times."""
        return Project(shutil.copytree(self.folder, folder, copy_function=shutil.copyfile))

    def edit(self, old, new, file="luigi.cfg"):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new, 1))

    @property
    def run(self):
        return self.folder / "data" / "runs" / "mine"

    def forget(self):
        shutil.rmtree(self.folder / "data")

    def artifacts(self):
        return {*self.folder.glob("data/cache/[A-Z]*/[!.]*")}

    def checkpoints(self):
        with suppress(FileNotFoundError):  # Its folder goes when a training ends.
            return {*self.folder.glob("data/cache/Train/.work-*/work/*.safetensors")}
        return set()

    def build(self, stage="RunAll", **parameters):
        """Run a stage in this process, and give the stages of the artifacts that it made."""
        before = self.artifacts()
        with chdir(self.folder):
            assert luigi.build([getattr(pipeline, stage)(**parameters)])
        return {path.parent.name for path in self.artifacts() - before}

    def syncap(self, *arguments):
        with chdir(self.folder):
            return main([str(argument) for argument in arguments])

    def start(self, *arguments, environment=(), largest_file=None):
        """Start `luigi` as a user would, in a session of its own."""

        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job inherits "ignore".
            if largest_file:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        return subprocess.Popen(
            [BIN / "luigi", "--module", "pipeline", *(arguments or ["RunAll"])],
            cwd=self.folder,
            env={**os.environ, "OMP_NUM_THREADS": "1", **dict(environment)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=prepare,
        )

    def luigi(self, *arguments, **options):
        """The exit status and all that was printed."""
        process = self.start(*arguments, **options)
        printed = process.communicate(timeout=600)[0]
        return process.returncode, printed

    def imported(self, stage):
        """The modules that the `luigi` command imports to run a stage."""
        status, printed = self.luigi(stage, environment={"PYTHONPROFILEIMPORTTIME": "1"})
        modules = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
        assert status == 0, printed
        assert "luigi" in modules
        return modules

    def results(self, run=None):
        """All that two runs of the same settings must agree on."""
        run = run or self.run
        return {
            "scores": json.loads((run / "scores.json").read_text()),
            **{
                path.relative_to(run).as_posix(): pq.read_table(path).to_pydict()
                for path in [*run.glob("*.parquet"), *run.glob("outputs/*.parquet")]
            },
            **{path.parent.name: _weights(path) for path in run.glob("models/*/weights.*")},
        }


def _weights(path):
    from safetensors.numpy import load_file

    return {name: array.tobytes() for name, array in load_file(path).items()}
