"""The Makefile's choice of Python, with stand-ins for the interpreters and for pip."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON = """\
#!/bin/sh
[ "$1" = -c ] && echo {version} && exit
[ "$3" = --clear ] && rm -rf .venv
mkdir -p .venv/bin .venv/lib/python{version}/site-packages
cp "$0" .venv/bin/python
printf '#!/bin/sh\\necho pip ran\\n' >.venv/bin/pip
chmod +x .venv/bin/pip
"""


@pytest.fixture
def checkout(tmp_path):
    for name in ("Makefile", "setup.cfg", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path / name)
    for version in ("9.1", "9.2"):
        (tmp_path / f"python{version}").write_text(PYTHON.format(version=version))
        (tmp_path / f"python{version}").chmod(0o755)
    (tmp_path / ".python-version").write_text("9.1\n")
    return tmp_path


def install(checkout, *arguments):
    return subprocess.run(
        ["make", ".venv/installed", *arguments],
        cwd=checkout,
        env={"PATH": f"{checkout}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )


def test_a_venv_is_kept_until_another_python_is_asked_for(checkout):
    assert "pip ran" in install(checkout).stdout
    assert "pip ran" not in install(checkout).stdout
    (checkout / ".venv/installed").unlink()
    (checkout / ".venv/mine").touch()
    assert "pip ran" in install(checkout).stdout
    assert (checkout / ".venv/mine").exists()
    (checkout / ".python-version").write_text("9.2\n")
    assert "pip ran" in install(checkout).stdout
    assert [path.name for path in checkout.glob(".venv/lib/*")] == ["python9.2"]


@pytest.mark.parametrize("arguments", [(), ("PYTHON=python9.2",)], ids=["absent", "another"])
def test_a_missing_python_is_named_and_the_venv_is_kept(checkout, arguments):
    install(checkout)
    (checkout / ".python-version").write_text("9.3\n")
    done = install(checkout, *arguments)
    assert done.returncode != 0
    assert "syncap needs Python 9.3" in done.stderr
    assert (checkout / ".venv/installed").exists()


def test_a_missing_version_file_is_named(checkout):
    (checkout / ".python-version").unlink()
    assert ".python-version is missing" in install(checkout).stderr
