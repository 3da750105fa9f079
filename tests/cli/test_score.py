import json

import pyarrow as pa
import pytest

from syncap.cli import main
from syncap.demo.scenes import BACKGROUNDS, MOTIONS, SUBJECTS, Scene, render_clip
from syncap.metrics import scoring
from syncap.storage.tables import write_table
from syncap.syntax.settings import SyntaxSettings
from tests.metrics.factories import (
    REFERENCES,
    flat_tree,
    tiny_judge_of_sense,
    tiny_siglip,
    write_coco_references,
    write_glove,
)

TABLE = "clip_id,caption\none,A man plays the guitar.\ntwo,a dog runs\nthree,a cat\n"


@pytest.fixture
def score(tmp_path, capsys, monkeypatch):
    """Runs the command on a file's content, and gives its JSON or else its error."""
    monkeypatch.chdir(tmp_path)
    write_coco_references(tmp_path / "references.json")

    def scored(content, *options, name="results.csv", references="references.json"):
        (tmp_path / name).write_text(content)
        failed = main(["score", name, references, "--json", "--meteor", "no", *options])
        printed = capsys.readouterr()
        return printed.err if failed else json.loads(printed.out)

    return scored


def test_a_published_system_gets_its_known_scores(real_data, score):
    folder = real_data / "scoring"
    results = (folder / "results.json").read_text()
    found = score(results, name="results.json", references=str(folder / "references.json"))
    assert [found["bleu4"], found["rouge_l"], found["cider"]] == pytest.approx(
        [51.036, 70.007, 77.345], abs=0.01
    )


def test_the_form_of_the_files_changes_no_score(score, tmp_path):
    expected = score(TABLE)
    rows = [line.split(",") for line in TABLE.splitlines()[1:]]
    assert score("Video;Output\n" + "".join(f"{a}.mp4;{b}\n" for a, b in rows[::-1])) == expected

    lines = [f"{key},{text}" for key, texts in REFERENCES.items() for text in texts]
    (tmp_path / "references.csv").write_text("\n".join(["video,caption", *lines]))
    assert score(TABLE, references="references.csv") == expected

    ids = {key: number for number, key in enumerate(REFERENCES)}
    coco = {
        "images": [{"id": number, "file_name": f"{key}.mp4"} for key, number in ids.items()],
        "annotations": [{"image_id": ids[k], "caption": t} for k in ids for t in REFERENCES[k]],
    }
    (tmp_path / "named.json").write_text(json.dumps(coco))
    results = json.dumps([{"image_id": ids[key], "caption": text} for key, text in rows])
    assert score(results, name="results.json", references="named.json") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE + "four,a dog\n", "ids with no reference: 'four'"),
        (TABLE + "two,a dog\n", "row 5: the id 'two' is a duplicate of row 3"),
        (TABLE + ",a dog\n", "row 5: a caption has no id"),
        (TABLE.replace("a cat", "cat " * 600), "row 4: a sentence is longer than the limit"),
        ("clip_id,caption\n", "holds no outputs"),
        ("clip_id,words\none,a dog\n", "needs a header row"),
    ],
)
def test_faults_are_named(score, content, message):
    assert message in score(content)


@pytest.mark.parametrize(
    "options",
    [
        "--parser stanza",
        "--second-parser",
        "--match-frames 2",
        "--videos . --match-frames 0",
        "--fluency-model mine --fluency-sample 0",
        "--word-model mine --glove glove.txt",
    ],
)
def test_an_option_with_no_effect_is_refused(score, options):
    assert f"{options.split()[0]} has no effect" in score(TABLE, *options.split())


def test_naming_word_vectors_asks_for_cos(score, tmp_path):
    glove = str(write_glove(tmp_path / "glove.txt"))
    assert "cos" in score(TABLE, "--glove", glove, "--fluency-sample", "0")


def test_a_signature_tells_other_references(score, tmp_path):
    write_coco_references(tmp_path / "other.json", REFERENCES | {"two": ["a dog", "a pup", "it"]})
    assert score(TABLE)["signature"] != score(TABLE, references="other.json")["signature"]


def test_missing_clips_and_a_single_clip_are_explained(score):
    found = score("clip_id,caption\ntwo,a dog runs in the park\n")
    assert (found["cider"], found["intervals"]) == (0, {})
    assert "missing from the outputs: 'one', 'three'" in " ".join(found["notes"])
    assert "CIDEr-D is 0 for a single clip" in " ".join(found["notes"])


def test_several_captions_a_clip_add_diversity(score):
    assert score(TABLE + "two,the park\n", "--several")["lsa"] > 0.5


def test_exemplars_bring_the_pipelines_metrics(score, tmp_path, monkeypatch):
    class Flat:
        def parse(self, sentences):
            return [flat_tree(words) for words in sentences]

    monkeypatch.setattr(scoring, "load_parser", lambda settings, device: Flat())
    monkeypatch.setattr(SyntaxSettings, "identity", lambda settings: settings.weights)
    content = "clip_id,exemplar,caption\ntwo,The cat sings!,a dog sings\ntwo,A park,\n"
    glove = str(write_glove(tmp_path / "glove.txt"))
    found = score(content, "--glove", glove, "--fluency-sample", "0", "--second-parser")
    assert [found[key] for key in ("ted", "ted_strict", "ted_second", "copied")] == [1, 1.5, 1, 0.5]
    assert {"cos", "lsa", "self_cider", "cider"} < found.keys()
    assert "parser:default|second_parser:second" in found["signature"]


def test_the_first_releases_parser_can_be_named(score, tmp_path):
    glove = ["--glove", str(write_glove(tmp_path / "glove.txt")), "--fluency-sample", "0"]
    content = "clip_id,exemplar,caption\ntwo,The cat sings!,a dog sings\n"
    found = score(content, *glove, "--parser-weights", "first", "--parser-grammar", "no")
    assert "parser:compact-4ec667b7" in found["signature"].split("|")


def test_two_files_get_a_paired_test(score, tmp_path, capsys):
    (tmp_path / "other.csv").write_text("id,caption\nthree,zebra\ntwo,zebra\none,zebra\n")
    found = score(TABLE, "--against", "other.csv")
    assert found["difference"]["cider"] == pytest.approx(found["cider"] - found["against"]["cider"])
    assert found["difference"]["intervals"]["rouge_l"][0] > 0
    assert found["difference"]["p_values"]["rouge_l"] == 0.25, "three clips can show no more"
    assert set(score(TABLE, "--against", "results.csv")["difference"]["p_values"].values()) == {1}
    assert "lacks 'three'" in score(TABLE.replace("three,a cat", ""), "--against", "other.csv")

    main(["score", "other.csv", "references.json", "--meteor", "no", "--against", "other.csv"])
    assert "p=1.000" in capsys.readouterr().out


def test_a_paired_test_leaves_out_of_both_files_the_clips_that_one_was_trained_on(score, tmp_path):
    rows = pa.table({"clip_id": ["one", "two"], "caption": ["a man", "a dog"]})
    write_table(rows, tmp_path / "seen.parquet", seen_clips=1)
    found = score(TABLE, "--against", "seen.parquet")
    assert found["cider"] == score(TABLE.replace("three,a cat", ""))["cider"]
    assert found["difference"]["cider"] == pytest.approx(found["cider"] - found["against"]["cider"])
    assert "2 clips that they share" in " ".join(found["difference"]["notes"])
    assert "seen:1" in found["against"]["signature"]
    write_table(rows[:1], tmp_path / "seen.parquet", seen_clips=1)
    assert "lacks 'three', 'two'" in score(TABLE, "--against", "seen.parquet")


def test_videos_bring_match_and_the_judges_score_people_too(score, tmp_path, monkeypatch):
    (tmp_path / "videos").mkdir()
    options = ["--videos", "videos", "--match-model", tiny_siglip(tmp_path / "eye")]
    assert "holds no video of the scored clips" in score(TABLE, *options)
    scene = Scene(*(next(iter(choices)) for choices in (SUBJECTS, MOTIONS, BACKGROUNDS)), 0)
    render_clip(scene, tmp_path / "videos" / "one.mp4")
    (tmp_path / "videos" / "two.mp4").write_bytes(b"")
    options += ["--all", "--glove", str(write_glove(tmp_path / "glove.txt"))]
    options += ["--fluency-model", tiny_judge_of_sense(tmp_path / "lm", monkeypatch)]
    found = score(TABLE.replace("a cat", "a cat a cat"), *options)
    assert (found["sense"], found["people"]["sense"]) == (pytest.approx(2 / 3), 1)
    assert found["match"] != found["people"]["match"]
    assert "Match leaves out 2 of 3 clips" in " ".join(found["notes"])
