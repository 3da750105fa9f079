"""A whole run, and what a change to it makes again."""

import json
import shutil

import h5py
import pandas as pd
import pytest

from syncap import Captioner

FROM_TRAINING = {"Train", "PackageModel", "Generate", "ParseOutputs", "Evaluate", "Report"}


def test_a_run_leaves_its_stable_names_and_they_open_plainly(unbroken):
    run = unbroken.run
    captions = pd.read_parquet(run / "captions.parquet")
    assert {"clip_id", "split", "text", "tokens", "pos", "tree", "syntax_tokens"} <= {*captions}
    assert list(captions.tokens[0]) == captions.text[0].split()
    with h5py.File(run / "frames.h5") as frames:
        assert {*frames} == {*pd.read_parquet(run / "clips.parquet").clip_id}
        assert frames["clip0"].shape == (3, 96)
    assert len(pd.read_parquet(run / "outputs" / "scvc.parquet")) == 3 * 3
    assert pd.read_parquet(run / "rejects.parquet").empty
    assert not pd.read_parquet(run / "pos_words.parquet").empty
    scores = json.loads((run / "scores.json").read_text())
    assert (scores["exemplar_only"]["ted"], scores["exemplar_only"]["copied"]) == (0, 1)
    assert {"ted", "cos", "cider", "cos_shuffled", "cider_shuffled"} <= scores["scvc"].keys()
    assert "scvc" in (run / "report.html").read_text()


def test_a_copied_project_has_nothing_to_do_and_never_imports_torch(finished):
    status, printed = finished.luigi(environment={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
    assert status == 0
    assert "Nothing to do" in printed
    assert "luigi" in imported
    assert "torch" not in imported


def test_planning_from_nothing_never_imports_torch(fresh):
    status, printed = fresh.luigi("Ingest", environment={"PYTHONPROFILEIMPORTTIME": "1"})
    assert status == 0
    assert (fresh.run / "clips.parquet").exists()
    assert "torch" not in {line.rpartition("|")[2].strip() for line in printed.splitlines()}


def test_changed_epochs_rerun_training_and_going_back_reruns_nothing(finished, capsys):
    first = finished.results()
    finished.edit("epochs = 2", "epochs = 1")
    finished.syncap("plan")
    assert "[train] epochs: 2 → 1" in capsys.readouterr().out
    assert finished.build() == FROM_TRAINING
    assert finished.results()["scvc"] != first["scvc"]
    finished.edit("epochs = 1", "epochs = 2")
    assert finished.build() == set()
    assert finished.results() == first


def test_systems_that_differ_only_in_decoding_share_their_training(finished):
    finished.edit("seq2seq, scvc", "seq2seq, scvc, wide")
    finished.edit("[system.scvc]", "[system.wide]\nbase = scvc\nbeam = 3\n[system.scvc]")
    assert finished.build() == FROM_TRAINING - {"Train"}


def test_adding_ten_clips_extracts_ten_clips(finished, decoded):
    finished.add_clips(range(20, 30), "train")
    finished.build("ExtractFrames")
    assert sorted(decoded) == [f"clip{number}.mp4" for number in range(20, 30)]
    with h5py.File(finished.run / "frames.h5") as frames:
        assert len(frames) == 23


def test_editing_a_caption_decodes_nothing_and_takes_stale_names_away(finished):
    finished.edit("there is a", "here is a", "captions.csv")
    assert finished.build("ExtractFrames") == {"Ingest"}
    assert (finished.run / "frames.h5").exists()
    assert not (finished.run / "captions.parquet").exists()
    assert not (finished.run / "scores.json").exists()


def test_one_stage_alone_makes_only_what_it_needs(fresh):
    assert fresh.build("ParseCaptions") == {"Ingest", "ParseCaptions"}
    assert "Generate" not in fresh.build("Train", system="seq2seq")
    assert [path.name for path in (fresh.run / "models").iterdir()] == ["seq2seq"]


def test_an_unreadable_video_costs_one_clip_until_it_is_replaced(finished, decoded):
    whole = finished.video(0).read_bytes()
    finished.video(0).write_bytes(b"")
    finished.build("ExtractFrames")
    assert pd.read_parquet(finished.run / "rejects.parquet").clip_id.tolist() == ["clip0"]
    finished.video(0).write_bytes(whole + b"\0" * 8)
    finished.build("ExtractFrames")
    assert decoded == ["clip0.mp4"] * 2
    assert pd.read_parquet(finished.run / "rejects.parquet").empty


def test_too_many_missing_videos_stop_the_run_and_are_listed(fresh):
    for number in range(3):
        fresh.video(number).unlink()
    with pytest.raises(SystemExit, match=r"3 of 13 clips .* max_missing"):
        fresh.build()
    assert len(pd.read_parquet(fresh.run / "rejects.parquet")) == 3


def test_imported_features_need_no_videos(finished):
    shutil.copyfile(finished.run / "frames.h5", finished.folder / "ready.h5")
    shutil.rmtree(finished.folder / "videos")
    first = finished.results()["outputs/seq2seq.parquet"]
    finished.edit("videos = videos", "features = ready.h5")
    assert "ImportFeatures" in finished.build("Evaluate", system="seq2seq")
    assert finished.results()["outputs/seq2seq.parquet"] == first


def test_a_copied_model_captions_a_file_as_the_pipeline_did(finished, tmp_path, capsys):
    model = shutil.copytree(finished.run / "models" / "scvc", tmp_path / "model")
    outputs = pd.read_parquet(finished.run / "outputs" / "scvc.parquet")
    shutil.rmtree(finished.folder / "data")
    rows = outputs[outputs.clip_id == "clip11"]
    likes = [word for exemplar in rows.exemplar for word in ("--like", exemplar)]
    assert finished.syncap("caption", finished.video(11), "--model", model, *likes, "--json") == 0
    printed = [json.loads(line)["caption"] for line in capsys.readouterr().out.splitlines()]
    assert printed == rows.caption.tolist()
    assert Captioner.load(model).caption(finished.video(11), like=likes[1]) == printed[0]


def test_a_finished_model_is_scored_and_fine_tuned_in_another_run(finished):
    first = finished.results()
    finished.edit("name = mine", "name = other")
    finished.edit("exemplar_only, seq2seq, scvc", "kept, tuned")
    model = "data/runs/mine/models/scvc"
    sections = (
        f"[system.kept]\nmodel = {model}\n[system.tuned]\nbase = scvc\nstart_from = {model}\n"
    )
    finished.edit("[system.scvc]", sections + "[system.scvc]")
    finished.build()
    other = finished.results(finished.run.with_name("other"))
    assert other["scores"]["kept"] == first["scores"]["scvc"]
    assert other["kept"] == first["scvc"] != other["tuned"]


def test_redo_lists_before_it_deletes_a_stage_and_what_follows(finished, capsys):
    before = finished.artifacts()
    finished.syncap("redo", "Train", "--system", "seq2seq")
    assert "Nothing was deleted" in capsys.readouterr().out
    assert finished.artifacts() == before
    finished.syncap("redo", "Train", "--system", "seq2seq", "--yes")
    assert len(before - finished.artifacts()) == len(FROM_TRAINING)
    assert finished.build() == FROM_TRAINING


def test_redo_of_frames_decodes_every_clip_again(finished, decoded):
    finished.syncap("redo", "ExtractFrames", "--yes")
    finished.build("ExtractFrames")
    assert len(decoded) == 13


def test_clean_deletes_only_what_no_run_uses(finished):
    used = finished.artifacts()
    finished.edit("count = 3", "count = 2")
    finished.build("ExtractFrames")
    finished.edit("count = 2", "count = 3")
    finished.build()
    finished.syncap("clean")
    assert finished.artifacts() > used
    finished.syncap("clean", "--yes")
    assert finished.artifacts() == used


def test_a_model_outlives_its_cache(finished):
    shutil.rmtree(finished.folder / "data" / "cache")
    finished.build("Ingest")
    assert (finished.run / "models" / "scvc" / "weights.safetensors").exists()
