import json
import shutil
import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

from syncap.cli import main
from syncap.errors import inert
from syncap.show import parquet
from syncap.storage.artifacts import read_manifest, size_of
from syncap.storage.features import FeatureWriter
from syncap.storage.runs import RunRecord, overview
from syncap.storage.tables import write_table
from tests.pipeline.project import Project

MARKUP = "[bold]a[/red] :dog: \x1b[2J\x9b1m"
SPELT = r"[bold]a[/red] :dog: \x1b[2J\x9b1m"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Two runs under one root: `mine`, and `other` with a wider beam."""
    project = Project.create(tmp_path_factory.mktemp("project"))
    project.edit("exemplar_only, seq2seq, scvc", "exemplar_only, seq2seq")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LUIGI_CONFIG_PATH", raising=False)
        project.build("Evaluate")
        project.edit("name = mine", "name = other")
        project.edit("[system.seq2seq]", "[system.seq2seq]\nbeam = 7")
        project.build("Evaluate")
    return project


@pytest.fixture
def copied(project, tmp_path):
    return project.copy(tmp_path / "project")


@pytest.fixture
def show(capsys, monkeypatch):
    """The lines that the command prints, with single spaces between their words."""
    monkeypatch.setenv("COLUMNS", "300")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def lines(*arguments, status=0):
        capsys.readouterr()
        assert main(["show", *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return [" ".join(line.split()) for line in (printed.out + printed.err).split("\n")]

    return lines


def starting(lines, start):
    return next(line for line in lines if line.startswith(start))


def test_a_table_gives_its_schema_count_provenance_and_rows(project, show):
    lines = show(project.run / "captions.parquet", "--rows", 2)
    assert {"rows 39", "tokens list of string", "stage ParseCaptions", "format 1"} <= {*lines}
    assert sum(line.startswith("clip0 train") for line in lines) == 2


def test_the_first_tree_is_drawn(tmp_path, show):
    trees = [None, "(ROOT (S (NP (DT a) (NN cat)) (VP (VBZ sits))))"]
    write_table(pa.table({"tree": trees}), tmp_path / "a.parquet")
    lines = show(tmp_path / "a.parquet")
    assert lines[lines.index("The tree of row 2") + 1 :][:7] == [
        *("ROOT", "└── S", "├── NP", "│ ├── DT a", "│ └── NN cat", "└── VP", "└── VBZ sits")
    ]


def test_rows_too_wide_for_the_terminal_stand_one_under_another(project, show, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    assert show(project.run / "captions.parquet", "--rows", 2).count("clip_id clip0") == 2


def test_features_give_their_keys_shape_and_recipe(project, show):
    lines = show(project.run / "frames.h5")
    assert {"keys 13", "[3, 96] float32 13", "[frames] count 3"} <= {*lines}
    with h5py.File(project.run / "frames.h5") as file:
        assert starting(lines, "clip0 ").startswith(f"clip0 3 [{file['clip0'][0, 0]:.6g},")


def test_a_model_gives_its_size_settings_and_recipe(project, show):
    folder = project.run / "models" / "seq2seq"
    count = sum(array.size for array in load_file(folder / "weights.safetensors").values())
    assert {f"weights {count:,}", "width 16", "[frames] count 3"} <= {*show(folder)}
    assert "reads no video" in show(project.run / "models" / "exemplar_only")


def test_every_cached_artifact_and_every_file_of_it_is_shown(project, show):
    for folder in project.artifacts():
        assert f"fingerprint {folder.name}" in show(folder)
        for path in [*folder.glob("*.parquet"), *folder.glob("*.h5")]:
            assert "format 1" in show(path)


def test_a_run_gives_its_stages_and_scores(project, show, monkeypatch):
    monkeypatch.chdir(project.run / "models")
    lines = show("..")
    assert "clips 8 of 8 train, 2 of 2 val, 3 of 3 test" in lines
    assert starting(lines, "Train seq2seq").startswith("Train seq2seq done")
    assert "Report to run" in lines
    scores = json.loads((project.run / "scores.json").read_text())
    assert f" {scores['seq2seq']['ted']:.2f} " in starting(lines, "TED ↓")


def test_a_stage_sums_its_shards(project):
    (state,) = (s for s in overview(RunRecord.read(project.run)) if s.stage == "ExtractFrames")
    folders = [path for path in project.artifacts() if path.parent.name == "ExtractFrames"]
    assert (state.done, state.shards, state.shards_done) == (True, 4, 4)
    assert state.size == sum(map(size_of, folders))
    assert state.seconds == pytest.approx(sum(read_manifest(path)["seconds"] for path in folders))


def test_a_half_done_run_says_what_is_left(copied, show):
    for folder in copied.artifacts():
        if folder.parent.name == "ExtractFrames" and read_manifest(folder)["label"] in ("", "1/4"):
            shutil.rmtree(folder)
    (copied.run / "scores" / "seq2seq.json").unlink()
    lines = show(copied.run)
    assert "to run: 3 of 4 shards done" in starting(lines, "ExtractFrames")
    assert f"{copied.run}: no scores yet for seq2seq." in lines


def test_scores_outlive_the_cache(copied, show):
    shutil.rmtree(copied.folder / "data" / "cache")
    assert starting(show(copied.run), "TED ↓").startswith("TED ↓ 0.00")


def test_runs_stand_side_by_side_with_only_the_settings_that_differ(project, show):
    lines = show(project.run, project.run.with_name("other"))
    assert "mine: exemplar_only other: exemplar_only mine: seq2seq other: seq2seq" in lines
    (difference,) = filter(None, lines[lines.index("setting mine other") + 2 :])
    assert difference.startswith("[system.seq2seq] beam ")
    assert difference.endswith(" 7")


def test_runs_of_one_name_on_other_captions_are_told_apart(project, copied, show, monkeypatch):
    monkeypatch.delenv("LUIGI_CONFIG_PATH", raising=False)
    copied.edit("clip0,a ", "clip0,one ", "captions.csv")
    copied.build("Ingest")
    runs = [each.run.with_name("other") for each in (project, copied)]
    lines = show(*runs)
    (difference,) = filter(None, lines[lines.index(f"setting {runs[0]} {runs[1]}") + 2 :])
    assert difference.startswith("digest of annotations")


def test_users_text_stays_text(copied, tmp_path, show):
    table = pa.table({MARKUP: [MARKUP], "tree": ["(NN [/b]\x1bc)"]})
    write_table(table, tmp_path / "[b].parquet", note=MARKUP)
    with FeatureWriter(tmp_path / "a.h5") as writer:
        writer.add(MARKUP, np.zeros((1, 2)))
    scores = copied.run / "scores" / "seq2seq.json"
    scores.write_text(json.dumps(json.loads(scores.read_text()) | {"notes": [MARKUP]}))
    for path in (tmp_path / "[b].parquet", tmp_path / "a.h5", copied.run):
        printed = "\n".join(show(path))
        assert SPELT in printed
        assert str(path) in printed
        assert not {"\x1b", "\x9b"} & {*printed}


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_inert_text_has_no_control_characters_and_keeps_all_others(text):
    assert len(inert(text).splitlines()) <= 1
    assert not any(ord(char) < 32 or 127 <= ord(char) < 160 for char in inert(text))
    assert not text.isprintable() or inert(text) == text


def test_other_programs_files_are_shown(tmp_path, show):
    pd.DataFrame({"tree": ["oak"], "when": [pd.Timestamp(0)]}).to_parquet(tmp_path / "a.parquet")
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.update(
            {"scalar": 2, "in/group": np.ones((2, 0)), "void": h5py.Empty("f"), "text": "a"}
        )
        file.update({"loop": file["/"], "dangling": h5py.SoftLink("/nowhere")})
    lines = show(tmp_path / "a.parquet", tmp_path / "a.hdf5")
    assert {"oak 1970-01-01 00:00:00", "keys 4", "scalar – [2]", "in/group – []"} <= {*lines}
    assert lines.count("None: the file has no stamp of syncap's.") == 2


def test_only_the_start_of_a_large_table_is_read(tmp_path):
    values = np.random.default_rng(0).random(2_000_000)
    pq.write_table(pa.table({"value": values}), tmp_path / "a.parquet", row_group_size=len(values))
    tracemalloc.start()  # Bytes read through a Python file are Python's allocations.
    list(parquet.show(tmp_path / "a.parquet", 5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4


def test_only_the_first_of_many_keys_are_opened(tmp_path, show):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({f"clip{number:04}": [number] for number in range(1200)})
    expected = {"keys 1,200 at the top level", "Shapes of the first 1,000 keys"}
    assert expected <= {*show(tmp_path / "a.h5")}


@pytest.mark.parametrize(
    ("damaged", "named"),
    [
        ("captions.parquet", "captions.parquet"),
        ("frames.h5", "frames.h5"),
        ("run.json", "."),
        ("scores/seq2seq.json", "."),
        ("models/seq2seq/model.json", "models/seq2seq"),
        ("models/seq2seq/weights.safetensors", "models/seq2seq"),
    ],
)
def test_a_damaged_file_is_named(copied, show, damaged, named):
    file = copied.run / damaged
    file.write_bytes(file.read_bytes()[:100])
    assert show(copied.run / named, status=1)[0].startswith(f"syncap: Can't read {file}")


def test_mistakes_are_explained(project, tmp_path, show):
    assert "no file or folder" in show(tmp_path / "absent.h5", status=1)[0]
    assert "data/runs/NAME" in show(project.run.parent, status=1)[0]
    assert "0 or more" in show(project.run, "--rows", -1, status=1)[0]
    write_table(pa.table({"a": [1]}), tmp_path / "later.parquet", format=99)
    assert "Upgrade syncap" in show(tmp_path / "later.parquet", status=1)[0]


def test_showing_imports_no_torch_and_needs_no_unicode_terminal(project, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    names = [".", "frames.h5", "captions.parquet", "models/seq2seq"]
    code = "import sys, syncap.cli; sys.exit(syncap.cli.main() or 'torch' in sys.modules)"
    command = [sys.executable, "-c", code, "show", *(project.run / name for name in names)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_runs_tables_open_plainly_in_pandas(project):
    tables = {path.stem: pd.read_parquet(path) for path in project.run.rglob("*.parquet")}
    assert {"clips", "captions", "exemplars", "pos_words", "rejects", "log"} <= tables.keys()
    for name in ("captions", "exemplars", "seq2seq"):
        for row in tables[name].itertuples():
            assert pd.api.types.is_list_like(row.tokens)
            assert len(row.tokens) == len(row.pos)
            assert list(row.syntax_tokens[:2]) == ["(", "ROOT"]
    listed = pd.read_parquet(project.run / "captions.parquet", dtype_backend="pyarrow")
    assert listed.tokens[0] == listed.text[0].split()


def test_frames_open_plainly_in_h5py(project):
    with h5py.File(project.run / "frames.h5") as file:
        assert {*file} == {*pd.read_parquet(project.run / "clips.parquet").clip_id}
        assert {(file[key][:].shape, file[key].attrs["length"]) for key in file} == {((3, 96), 3)}
        assert json.loads(file.attrs["syncap"])["settings"]["[frames] count"] == 3
