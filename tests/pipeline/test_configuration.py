"""A configuration in each form that people save it in, through the real programs."""

import os
import subprocess

import pytest

from tests.pipeline.project import BIN, CONFIG

FAULTS = {
    "sets epochs twice": CONFIG.replace("epochs = 2", "epochs = 2\nepochs = 3"),
    "the section [train] is there twice": CONFIG + "[train]\nseed = 1\n",
    "put a section's name above it": CONFIG.removeprefix("[dataset]\n"),
    "indent a list's further lines": CONFIG.replace("captions.csv", "captions.csv\nmore.csv"),
}
TOML = """\
[dataset]
videos = ["videos"]
annotations = "captions.csv"
[run]
name = "mine"
systems = ["exemplar_only", "seq2seq"]
second_parser = false
[system.seq2seq]
width = 16
[worker]
wait_interval = 0.1
"""


@pytest.mark.parametrize("said", FAULTS)
def test_a_fault_in_the_file_is_one_sentence(fresh, capsys, said):
    (fresh.folder / "luigi.cfg").write_text(FAULTS[said])
    assert fresh.syncap("run", "Ingest") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("syncap: luigi.cfg, line ")
    assert said in line


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_changes_nothing(finished, capsys, encoding):
    (finished.folder / "saved.cfg").write_text(f"# The café clips\n{CONFIG}", encoding)
    assert finished.syncap("run", "--config", "saved.cfg") == 0
    assert "Nothing to do" in capsys.readouterr().err


def test_syncap_run_and_its_workers_read_a_file_that_luigi_cannot(fresh):
    (fresh.folder / "luigi.cfg").write_text(CONFIG, "utf-16")
    done = subprocess.run(
        [BIN / "syncap", "run", "ParseCaptions", "--workers", "2"],
        cwd=fresh.folder,
        env=os.environ | {"LUIGI_CONFIG_PATH": "luigi.cfg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "\nParseCaptions: " in done.stderr


def test_toml_is_read_as_luigi_documents_it(fresh):
    (fresh.folder / "luigi.cfg").write_text("[run]\nname = other\n")
    (fresh.folder / "luigi.toml").write_text(TOML)
    status, printed = fresh.luigi("Ingest", environment={"LUIGI_CONFIG_PARSER": "toml"})
    assert status == 0, printed
    assert (fresh.run / "clips.parquet").exists()


def test_luigis_sections_come_from_the_named_file_alone(fresh):
    (fresh.folder / "named.cfg").write_text(CONFIG)
    fresh.edit("[run]", "[core]\nlog_level = DEBUG\n[run]")
    status, printed = fresh.luigi("Ingest", "--config", "named.cfg")
    assert status == 0
    assert "DEBUG" not in printed


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "--workers", "1", "--workers", "2"],
        ["caption", "a.mp4", "--model", "a", "--model", "b"],
        ["ratings", "export", "run", "--seed", "1", "--seed", "2"],
    ],
)
def test_a_repeated_option_is_refused(fresh, capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        fresh.syncap(*arguments)
    assert "is given twice" in capsys.readouterr().err
