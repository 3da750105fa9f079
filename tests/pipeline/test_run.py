"""A whole run, and what a change to it makes again."""

import json
import shutil
import subprocess
import sys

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
    before = finished.artifacts()
    assert "torch" not in finished.imported("RunAll")
    assert finished.artifacts() == before


def test_planning_from_nothing_never_imports_torch(fresh):
    assert "torch" not in fresh.imported("Ingest")
    assert (fresh.run / "clips.parquet").exists()


def test_a_plan_of_an_ingested_dataset_never_imports_arrow(finished):
    script = "import sys, syncap.cli; syncap.cli.main(['plan']); sys.exit('pyarrow' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=finished.folder, check=True)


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


def test_a_runs_folder_captions_with_its_best_system(unbroken):
    row = pd.read_parquet(unbroken.run / "outputs" / "scvc.parquet").iloc[0]
    video = unbroken.folder / "videos" / f"{row.clip_id}.mp4"
    assert Captioner.load(unbroken.run).caption(video, like=row.exemplar) == row.caption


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
    run = finished.run.with_name("other")
    other = finished.results(run)
    kept = {key: value for key, value in other["scores"]["kept"].items() if "_p_vs_" not in key}
    assert kept.items() <= first["scores"]["scvc"].items()
    assert other["kept"] == first["scvc"]
    start, *later = pd.read_parquet(run / "models/tuned/log.parquet").score
    assert start == pd.read_parquet(finished.run / "models/scvc/log.parquet").score.max()
    assert len(later) == 2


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


def test_redo_of_a_parse_copies_no_tree_back(finished, monkeypatch):
    """The outputs of `exemplar_only` are exemplars, whose trees another stage holds."""
    from syncap.syntax.parsers import Parser

    parsed, real = set(), Parser.parse

    def spying(parser, sentences):
        parsed.update(map(tuple, sentences))
        return real(parser, sentences)

    monkeypatch.setattr(Parser, "parse", spying)
    finished.syncap("redo", "ParseOutputs", "--system", "exemplar_only", "--yes")
    assert finished.build("ParseOutputs", system="exemplar_only") == {"ParseOutputs"}
    outputs = pd.read_parquet(finished.run / "outputs" / "exemplar_only.parquet")
    assert parsed == {*map(tuple, outputs.tokens)}
    assert not [*finished.folder.glob("data/cache/*/.work-*")]


def test_redo_of_a_parse_takes_the_second_parsers_trees_too(finished):
    finished.edit("[run]", "[run]\nsecond_parser = yes")
    finished.build("Evaluate", system="exemplar_only")
    finished.syncap("redo", "ParseExemplars", "--yes")
    assert "ParseExemplars" not in {path.parent.name for path in finished.artifacts()}


def test_redo_of_a_stage_that_the_run_lacks_deletes_nothing(finished, capsys):
    assert finished.syncap("redo", "ImportFeatures", "--yes") == 1
    assert "no ImportFeatures step" in capsys.readouterr().err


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


def test_models_and_scores_outlive_their_cache(finished, unbroken):
    shutil.rmtree(finished.folder / "data" / "cache")
    finished.build("Ingest")
    assert finished.results() == unbroken.results()


def test_several_seeds_give_a_mean_and_a_deviation_on_the_chosen_split(finished, capsys):
    finished.edit("exemplar_only, seq2seq, scvc", "seq2seq\nseeds = 0, 1\nsplit = val")
    before = finished.artifacts()
    finished.build()
    assert sum(path.parent.name == "Train" for path in finished.artifacts() - before) == 1
    assert "±" in capsys.readouterr().out
    each = [json.loads(path.read_text()) for path in finished.run.glob("scores/*.json")]
    assert ["|split:val|" in f"|{one['signature']}|" for one in each] == [True, True]
    (scores,) = json.loads((finished.run / "scores.json").read_text()).values()
    assert scores["cos"] == pytest.approx(sum(one["scores"]["cos"] for one in each) / 2)
    assert "cos_std" in scores
    outputs = pd.read_parquet(finished.run / "outputs" / "seq2seq.seed1.parquet")
    assert {*outputs.clip_id} == {"clip8", "clip9"}
