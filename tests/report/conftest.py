import shutil
from dataclasses import replace

import pytest

from syncap.storage.runs import RunRecord
from tests.objects.test_objects import tiny_detr
from tests.pipeline.project import CONFIG, Project
from tests.pipeline.test_streams import SECTIONS
from tests.report.factories import MARKUP

# Their names say nothing of what they are.
VARIANTS = {
    "a": "scvc\nexemplar_loss = no",
    "b": "scvc\nword_replacement = 0.3",
    "c": "scvc\ncln = no",
    "d": "css\nconstraints = none",
    "e": "css\nconstraints = encoder\nattention = no",
}


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """A finished project with both papers' models and some ablations. Tests only read it."""
    project = Project.create(tmp_path_factory.mktemp("reported"))
    tiny_detr(project.folder)
    sections = "".join(f"[system.{name}]\nbase = {keys}\n" for name, keys in VARIANTS.items())
    (project.folder / "luigi.cfg").write_text(CONFIG + SECTIONS + sections)
    project.edit("seq2seq, scvc", f"seq2seq, scvc, css, {', '.join(VARIANTS)}\npaper = msrvtt")
    project.edit("epochs = 20", "epochs = 1")
    project.edit("epochs = 2\n", "epochs = 6\nlearning_rate = 0.02\n")
    with (project.folder / "captions.csv").open("a") as table:
        table.write(f"clip10,{MARKUP},test\n=1+1<i>_&,a clip that is gone,train\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LUIGI_CONFIG_PATH", raising=False)
        project.build()
    return project


@pytest.fixture
def record(reported, tmp_path):
    """The record of a copy of the run, which a test may change."""
    shutil.copytree(reported.folder / "data" / "cache", tmp_path / "cache")
    return replace(RunRecord.read(reported.run), folder=tmp_path / "runs" / "mine")
