"""No user's file and no trained model is lost, and the cache holds only what is true."""

import json
import shutil
from contextlib import chdir, contextmanager

import h5py
import luigi
import numpy as np
import pytest
from huggingface_hub import constants

import pipeline
from syncap.settings.load import load_settings
from syncap.storage.artifacts import read_manifest
from syncap.storage.rejects import Reject
from syncap.storage.runs import RunRecord
from syncap.tasks.extract import ExtractFrames
from syncap.tasks.ingest import Ingest
from syncap.tasks.stage import Experiment
from syncap.tasks.train import Train
from syncap.video import frames
from syncap.video.clip import TIMED_OUT


@contextmanager
def handling(event, handler, stage=ExtractFrames):
    getattr(pipeline, stage.__name__).event_handler(event)(handler)
    try:
        yield
    finally:
        stage.remove_event_handler(event, handler)


def features(project):
    with h5py.File(project.run / "frames.h5", locking=False) as file:
        return {name: array[:].tobytes() for name, array in file.items()}


def test_a_users_files_in_the_runs_folder_stay_and_edited_ones_are_kept(finished):
    notes = [finished.run / name / "notes.txt" for name in ("results", "tables", "models/seq2seq")]
    for file in [*notes, finished.run / "report.html"]:
        file.write_text("Mine.")
    finished.edit("[system.seq2seq]", "[system.seq2seq]\nbeam = 2")
    finished.build("PackageModel")
    assert [file.read_text() for file in notes] == ["Mine."] * 3
    assert [file.read_text() for file in finished.run.glob("earlier/report-*.html")] == ["Mine."]
    assert [*(finished.run / "tables").iterdir()] == [notes[1]]


def test_the_only_copy_of_a_model_is_kept_and_named(finished, capsys):
    weights = (finished.run / "models/scvc/weights.safetensors").read_bytes()
    shutil.rmtree(finished.folder / "data" / "cache")
    finished.edit("epochs = 2", "epochs = 3")
    finished.build("Ingest")
    (kept,) = finished.run.glob("earlier/models/scvc-*")
    assert (kept / "weights.safetensors").read_bytes() == weights
    assert str(kept) in capsys.readouterr().err
    assert not (finished.run / "models/scvc").exists()


def test_deleted_files_of_a_run_come_back(finished):
    names = ["models/seq2seq/weights.safetensors", "tables/scores.csv", "results/seq2seq.json"]
    contents = [(finished.run / name).read_bytes() for name in names]
    for name in names:
        (finished.run / name).unlink()
    assert finished.build() == set()
    assert [(finished.run / name).read_bytes() for name in names] == contents
    assert not (finished.run / "earlier").exists()


def test_a_run_folder_of_the_first_release_is_taken_over(finished):
    """Its record named whole folders, and had neither digests nor imitators."""
    record = json.loads((finished.run / "run.json").read_text())
    for key in ("digests", "imitators", "seeds"):
        del record[key]
    record["names"] = {
        "/".join(name.split("/")[: 1 if name.startswith(("tables", "results")) else 2]): f"{mark} 0"
        for name, mark in record["names"].items()
    }
    (finished.run / "run.json").write_text(json.dumps(record))
    assert RunRecord.read(finished.run).imitators == ["exemplar_only", "scvc"]
    (finished.run / "tables" / "notes.txt").write_text("Mine.")
    (finished.run / "report.html").write_text("Mine.")
    finished.edit("resamples = 100", "resamples = 101")
    assert finished.build("Train") == set()
    assert [path.name for path in (finished.run / "tables").iterdir()] == ["notes.txt"]
    assert [path.read_text() for path in finished.run.glob("earlier/*")] == ["Mine."]


def test_redo_leaves_what_another_run_uses(finished, capsys):
    before = finished.artifacts()
    assert finished.syncap("run", "Train", "--set", "run.name=other") == 0
    assert finished.syncap("redo", "Train", "--yes") == 1
    assert "other runs use these artifacts: other" in capsys.readouterr().err
    assert finished.artifacts() == before
    assert finished.syncap("redo", "Train", "--yes", "--shared") == 0
    assert "Train" not in {path.parent.name for path in finished.artifacts()}


def test_a_video_that_is_replaced_as_its_stage_starts_poisons_nothing(fresh, unbroken, capsys):
    first = fresh.video(0).read_bytes()
    with handling(luigi.Event.START, lambda task: shutil.copy(fresh.video(1), fresh.video(0))):
        assert fresh.syncap("run", "ExtractFrames") == 30
    assert "clip0.mp4 changed during the run" in capsys.readouterr().err
    fresh.video(0).write_bytes(first)
    fresh.build("ExtractFrames")
    assert features(fresh) == features(unbroken)


def test_a_video_that_is_missing_for_a_moment_is_tried_again(fresh, unbroken):
    away = fresh.folder / "away.mp4"
    with (
        handling(luigi.Event.START, lambda task: fresh.video(0).rename(away)),
        handling(luigi.Event.SUCCESS, lambda task: away.rename(fresh.video(0))),
    ):
        fresh.build("Train", system="seq2seq")
    assert "clip0" not in features(fresh)
    shutil.rmtree(fresh.run / "models")  # The cache now has the only copy.
    fresh.build("Train", system="seq2seq")
    assert [*fresh.run.glob("earlier/models/seq2seq-*/weights.safetensors")]
    assert features(fresh) == features(unbroken)
    weights = "models/seq2seq/weights.safetensors"
    assert (fresh.run / weights).read_bytes() == (unbroken.run / weights).read_bytes()


def test_a_clip_that_times_out_again_costs_no_other_work(fresh, monkeypatch, capsys):
    tried, real = [], frames.frame_extractor

    def hanging(settings, device):
        def extract(clips):
            for clip, row in real(settings, device)(clips):
                tried.append(clip.path.stem)
                hangs = clip.path.stem == "clip0"
                yield clip, Reject("clip", clip.key, TIMED_OUT) if hangs else row

        return extract

    monkeypatch.setattr(frames, "frame_extractor", hanging)
    fresh.build("ExtractFrames")
    collection = RunRecord.read(fresh.run).artifact("ExtractFrames")
    first = read_manifest(collection)
    fresh.build("ExtractFrames")
    assert tried[13:] == ["clip0"]
    assert read_manifest(collection) == first
    assert f"1 × clip: {TIMED_OUT}, such as clip0" in capsys.readouterr().out


def test_a_hub_model_that_has_moved_gets_another_fingerprint(fresh, monkeypatch, tmp_path):
    def fingerprint(commit):
        repository = tmp_path / "hub" / "models--someone--network"
        for file, text in {"refs/main": commit, f"snapshots/{commit}/config.json": "{}"}.items():
            (repository / file).parent.mkdir(parents=True, exist_ok=True)
            (repository / file).write_text(text)
        with chdir(fresh.folder):
            return Experiment(load_settings()).task(ExtractFrames).fingerprint

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    fresh.edit("model = network", "model = someone/network")
    assert fingerprint("a" * 40) != fingerprint("b" * 40) != fingerprint("c" * 40)
    assert fingerprint("a" * 40) != fingerprint("b" * 40) == fingerprint("b" * 40)


def test_the_summary_counts_each_lost_row(fresh, capsys):
    with (fresh.folder / "captions.csv").open("a") as table:
        table.write(f"gone,a dog runs,train\nclip0,#REF!,train\nclip1,{'a dog and ' * 40},train\n")
    fresh.build("ParseCaptions")
    printed = capsys.readouterr().out
    assert f"3 in all, listed in {fresh.run / 'rejects.parquet'}" in printed
    assert (printed.count("1 × clip"), printed.count("1 × caption")) == (1, 2)


@pytest.mark.parametrize("command", [["plan"], ["run", "Ingest"]])
def test_a_setting_of_the_file_that_no_stage_reads_is_named(fresh, capsys, command):
    fresh.edit("[run]", "[flow]\nmethod = tvl1\n[run]")
    assert fresh.syncap(*command) == 0
    assert "No effect on this run: [flow] method." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("overrides", "idle"),
    [
        ("flow.method=tvl1", "[flow] method"),
        ("words.model=other", "[words] model"),
        ("caption.shard_size=2", "[caption] shard_size"),
        ("system.gfn.width=8", "[system.gfn] width"),
        ("train.epochs=3 run.systems=exemplar_only", "[train] epochs"),
        ("train.epochs=3 system.scvc.epochs=1 system.seq2seq.epochs=1", "[train] epochs"),
        ("train.epochs=3 system.scvc.epochs=1", ""),
        ("system.scvc.width=8 run.systems=scvc_guided", ""),
        ("objects.mask_padding=no run.systems=css", ""),
        ("system.gfn.base=scvc", "[system.gfn] base"),
        ("system.scvc.base=seq2seq", ""),
    ],
)
def test_an_override_is_used_or_refused(fresh, capsys, overrides, idle):
    assert fresh.syncap("plan", *(f"--set={each}" for each in overrides.split())) == bool(idle)
    assert (f"syncap: No effect on this run: {idle}" in capsys.readouterr().err) == bool(idle)


def test_an_override_that_a_finished_models_recipe_overrules_is_refused(finished, capsys):
    kept = ["name=other", "systems=kept"]
    flags = [
        *(f"--set=run.{each}" for each in kept),
        f"--set=system.kept.model={finished.run}/models/scvc",
    ]
    assert finished.syncap("plan", *flags, "--set=frames.count=3") == 0
    assert finished.syncap("plan", *flags, "--set=frames.count=2") == 1
    assert "syncap: No effect on this run: [frames] count" in capsys.readouterr().err


def test_a_parsers_training_refuses_the_captioners_settings(fresh, capsys):
    flags = ["--set=parser.treebanks=exemplars.txt", "--set=train.epochs=1"]
    assert fresh.syncap("run", "TrainParser", *flags) == 1
    assert "No effect on this run: [train] epochs" in capsys.readouterr().err


def write_features(project, folder, value, numbers=range(13)):
    (project.folder / folder).mkdir(parents=True, exist_ok=True)
    for number in numbers:
        np.save(project.folder / folder / f"clip{number}.npy", np.full((2, 4), value, "f"))


def test_folders_of_features_that_swap_their_tags_are_imported_again(fresh):
    fresh.edit("videos = videos", "features = ready\nfeature_streams = frames:rgb")
    write_features(fresh, "ready/a_rgb", 1)
    write_features(fresh, "ready/b_flow", 2)
    fresh.build("ImportFeatures")
    for old, new in [("a_rgb", "a_flow"), ("b_flow", "b_rgb")]:
        (fresh.folder / "ready" / old).rename(fresh.folder / "ready" / new)
    fresh.build("ImportFeatures")
    assert np.frombuffer(features(fresh)["clip0"], "f")[0] == 2


@pytest.mark.parametrize("name", ["ready/clip12.npy", "tables/more.csv"])
def test_a_file_that_arrives_during_ingest_poisons_nothing(fresh, monkeypatch, capsys, name):
    fresh.edit(
        "videos = videos\nannotations = captions.csv", "features = ready\nannotations = tables"
    )
    write_features(fresh, "ready", 1, range(12))
    (fresh.folder / "tables").mkdir()
    shutil.copy(fresh.folder / "captions.csv", fresh.folder / "tables")
    real, arriving = Ingest.make, fresh.folder / name

    def late(task, out, work):
        shutil.copy(min(arriving.parent.iterdir()), arriving)
        real(task, out, work)

    monkeypatch.setattr(Ingest, "make", late)
    assert fresh.syncap("run", "Ingest") == 1
    assert "changed during the run" in capsys.readouterr().err
    assert not fresh.artifacts()


def test_whatever_stands_in_place_of_a_runs_file_is_kept_and_the_file_comes_back(finished):
    first, run = finished.results(), finished.run
    edited = ["scores.json", "scores/scvc.json", "outputs/scvc.parquet", "run.json", "figures"]
    shutil.rmtree(run / "figures")
    shutil.rmtree(run / "tables")
    (run / "tables").symlink_to("an unmounted disk")
    (run / "report.html").unlink()
    (run / "report.html").mkdir()
    for name in [*edited, "report.html/notes.txt"]:
        (run / name).write_text("Mine.")
    assert finished.build() == set()
    assert finished.results() == first
    assert [f.read_text() for f in run.glob("earlier/**") if f.is_file()] == ["Mine."] * 6
    assert [link.readlink().name for link in run.glob("earlier/tables-*")] == ["an unmounted disk"]


def test_a_run_never_takes_away_its_own_input(finished, capsys):
    finished.edit("videos = videos", "features = data/runs/mine/frames.h5")
    assert finished.syncap("run", "Ingest") == 1
    assert "frames.h5 lies in this run's own folder" in capsys.readouterr().err
    assert (finished.run / "frames.h5").exists()


def test_a_run_scores_its_earlier_model_but_not_one_that_it_would_take_away(finished, capsys):
    def start(model):
        flags = ["--set=run.systems=kept", f"--set=system.kept.model={model}"]
        return finished.syncap("run", "Ingest", *flags)

    assert start(finished.run / "models/scvc") == 1
    assert "lies in this run's own folder" in capsys.readouterr().err
    finished.edit("epochs = 2", "epochs = 3")
    finished.build("Ingest")
    assert start(*finished.run.glob("earlier/models/scvc-*")) == 0


def test_clean_leaves_a_backup_and_what_a_link_points_to(finished, tmp_path):
    cache = finished.folder / "data" / "cache"
    backup = shutil.copytree(cache / "Train", cache / "Backup")
    linked = next((cache / "Generate").iterdir())
    linked.symlink_to(linked.rename(tmp_path / "elsewhere"))
    shutil.rmtree(finished.run)
    assert finished.syncap("clean", "--yes") == 0
    assert {path.parent for path in finished.artifacts()} == {backup}
    assert len([*backup.glob("*/weights.safetensors")]) == 2
    assert (tmp_path / "elsewhere" / "outputs.parquet").exists()


def test_training_notices_that_its_vocabularys_vectors_have_changed(finished, capsys):
    finished.edit("epochs = 2", "epochs = 1")
    with handling(luigi.Event.START, lambda task: finished.edit("0.", "9.", "glove.txt"), Train):
        assert finished.syncap("run", "Train", "--system", "seq2seq") == 30
    assert "[words] glove changed during the run" in capsys.readouterr().err
