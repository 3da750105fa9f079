import pytest

from tests.pipeline.project import Project


@pytest.fixture(autouse=True)
def _no_outer_configuration(monkeypatch):
    monkeypatch.delenv("LUIGI_CONFIG_PATH", raising=False)


@pytest.fixture(scope="session")
def untouched(tmp_path_factory):
    return Project.create(tmp_path_factory.mktemp("untouched"))


@pytest.fixture(scope="session")
def unbroken(untouched, tmp_path_factory):
    """The project after one whole run through the `luigi` command. Tests only read it."""
    project = untouched.copy(tmp_path_factory.mktemp("unbroken") / "project")
    status, printed = project.luigi()
    assert status == 0, printed
    return project


@pytest.fixture
def fresh(untouched, tmp_path):
    return untouched.copy(tmp_path / "project")


@pytest.fixture
def finished(unbroken, tmp_path):
    return unbroken.copy(tmp_path / "project")


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files whose frames are extracted in this process."""
    from syncap.video import frames

    names, real = [], frames.frame_extractor

    def spying(settings, device):
        def extract(clips):
            names.extend(clip.path.name for clip in clips)
            return real(settings, device)(clips)

        return extract

    monkeypatch.setattr(frames, "frame_extractor", spying)
    return names
