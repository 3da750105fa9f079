import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
PACKAGES = ("pipeline", "syncap")


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    source = tmp_path / "source"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*.*")}
    for name in ("configs", "examples"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, source], check=True)
    held = set(ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assert not expected - held
    assert {name.split("/")[0] for name in held if not name.startswith("syncap-")} == {*PACKAGES}
    assert any(name.endswith("share/syncap/examples/mean_pool.py") for name in held)


def test_a_users_own_models_and_tasks_neither_break_syncap_nor_are_shadowed(tmp_path):
    for name in ("models", "tasks"):
        (tmp_path / f"{name}.py").write_text("MINE = True\n")
    (tmp_path / "app.py").write_text(
        "import pipeline, syncap.models.interface\n"
        "from syncap import Captioner\n"
        "import models, tasks\n"
        "assert models.MINE and tasks.MINE\n"
    )
    subprocess.run([sys.executable, "app.py"], cwd=tmp_path, check=True)
