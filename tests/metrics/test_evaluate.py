import json
import re

import numpy as np
import pyarrow as pa
import pytest
from rich.console import Console

from syncap.cli import main
from syncap.errors import SyncapError
from syncap.metrics import meteor
from syncap.metrics.evaluate import evaluate, evaluate_people
from syncap.metrics.registry import METRICS, Metric
from syncap.metrics.settings import MetricSettings
from syncap.metrics.table import score_table
from syncap.storage.features import FeatureWriter
from syncap.storage.tables import read_table, write_table
from syncap.syntax.tokens import tokenize
from syncap.words.settings import WordSettings
from tests.metrics.factories import (
    REFERENCES,
    flat_tags,
    flat_tree,
    tiny_judge_of_sense,
    tiny_masked_lm,
    tiny_siglip,
    write_glove,
)

EXEMPLARS = ["the cat sings", "a park in a park"]
GOOD = {"one": "a man plays the guitar", "two": "a dog runs", "three": "the cat sleeps"}


@pytest.fixture
def judges(tmp_path, monkeypatch):
    """The settings of two tiny judges, with pictures of the clips "one" and "two"."""
    (tmp_path / "pictures").mkdir()
    with FeatureWriter(tmp_path / "pictures" / "match.h5") as writer:
        for key, picture in zip(("one", "two"), np.eye(16, dtype=np.float32), strict=False):
            writer.add(key, picture[None])
    return {
        "fluency_model": tiny_judge_of_sense(tmp_path / "lm", monkeypatch),
        "fluency_sample": 100,
        "match_model": tiny_siglip(tmp_path / "eye"),
    }


@pytest.fixture
def run(tmp_path):
    """Evaluates (clip, exemplar, caption) rows. Shuffled videos always give "the park"."""
    captions = [(key, "test", text) for key, texts in REFERENCES.items() for text in texts]
    captions += [("t1", "train", "a man sings"), ("t2", "train", "the dog sleeps")]
    columns = dict(zip(("clip_id", "split", "text"), zip(*captions, strict=True), strict=True))
    write_table(pa.table(columns), tmp_path / "captions.parquet")
    trees = [flat_tree(text.split()) for text in EXEMPLARS]
    write_table(pa.table({"text": EXEMPLARS, "tree": trees}), tmp_path / "exemplars.parquet")
    words = WordSettings(glove=write_glove(tmp_path / "tiny.txt"))

    def evaluated(rows, second=False, seen=0, **settings):
        outputs = [
            {"clip_id": key, "exemplar": exemplar, "caption": text, "shuffled": "the park"}
            | {"pos": flat_tags(tokenize(text)), "tree": flat_tree(tokenize(text))}
            for key, exemplar, text in rows
        ]
        write_table(pa.Table.from_pylist(outputs), tmp_path / "outputs.parquet", seen_clips=seen)
        paths = [tmp_path / f"{name}.parquet" for name in ("outputs", "captions", "exemplars")]
        evaluate(
            *paths,
            settings=MetricSettings(**{"meteor": "no", "fluency_sample": 0} | settings),
            words=words,
            signature={"parser": "flat"},
            test_clips=4,
            second_outputs=paths[0] if second else None,
            second_exemplars=paths[2] if second else None,
            pictures=tmp_path / "pictures" if "match_model" in settings else None,
            device="cpu",
            out=tmp_path,
        )
        scores = json.loads((tmp_path / "scores.json").read_text())
        return scores, read_table(tmp_path / "rows.parquet").to_pydict()

    return evaluated


def drawn(captions, exemplars=EXEMPLARS):
    return [(key, exemplar, text) for exemplar in exemplars for key, text in captions.items()]


def test_every_metric_has_an_interval_and_a_signature(run, judges):
    result, rows = run(drawn(GOOD), True, **judges | {"fluency_sample": 4})
    scores = result["scores"]
    assert list(scores) == list(result["intervals"]) == [key for key in METRICS if key != "meteor"]
    assert scores["cos_gain"] == pytest.approx(scores["cos"] - scores["cos_shuffled"])
    assert result["intervals"]["cider_gain"][0] > 0
    assert result["coverage"] == {"clips": 3, "test_clips": 4, "seen_clips": 0, "outputs": 6}
    for entry in ("parser:flat", "clips:3/4", "vectors:tiny", "fluency:lm-", ",n=4|", "df:train"):
        assert entry in result["signature"]
    assert (
        re.search(r"\|match:eye-\w+x4\|", result["signature"])
        and "|sense:-1000|" in result["signature"]
    )
    assert rows["clip_id"] == [*GOOD, *GOOD]
    assert sum(rows["ted"]) / 6 == pytest.approx(scores["ted"])
    assert rows["log_ppl"].count(None) == 2
    assert [rows[key][0] for key in ("exemplar_length", "nouns", "verbs")] == [3, 2, 1]


def test_a_new_metric_is_one_file_and_one_line(run, tmp_path, monkeypatch, capsys):
    (tmp_path / "brevity.py").write_text(
        "def measure(card):\n    card.add_mean('brevity', lambda outputs: outputs.lengths)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(METRICS, "brevity", Metric("words", "lower", 1, "Its length.", "brevity"))
    result, rows = run(drawn(GOOD))
    assert rows["brevity"][:3] == [5, 3, 3] and "brevity" in result["intervals"]

    (tmp_path / "mine.csv").write_text("id,caption\none,a man sings\ntwo,a dog\n")
    files = [str(tmp_path / name) for name in ("mine.csv", "captions.parquet")]
    assert main(["score", *files, "--meteor", "no"]) == 0
    assert re.search("words ↓ +2.5 ", capsys.readouterr().out)


def test_a_signature_tells_other_exemplars_and_vectors_but_not_other_outputs(run, tmp_path):
    def signature(*arguments):
        return run(drawn(*arguments))[0]["signature"]

    first = signature(GOOD)
    assert first == signature(dict.fromkeys(GOOD, "a dog"), EXEMPLARS[::-1])
    assert first != signature(GOOD, EXEMPLARS[:1] * 2)
    with (tmp_path / "tiny.txt").open("a") as vectors:
        vectors.write("box" + " 1" * 12 + "\n")
    assert first != signature(GOOD)


def test_capitals_and_punctuation_change_no_score(run, judges):
    plain = {"one": "a man's dog plays", "two": "the dog dog runs", "three": "a cat sleeps"}
    written = {"one": "A man’s dog plays.", "two": "The Dog, dog runs!", "three": 'A "cat" sleeps'}
    first, second = (run(drawn(captions), **judges)[0] for captions in (plain, written))
    assert first == second
    assert first["scores"]["sense"] == pytest.approx(2 / 3)


def test_a_clip_with_no_picture_is_left_out_of_match_alone(run, judges):
    result, rows = run(drawn(GOOD, EXEMPLARS[:1]), **judges)
    assert rows["match"][2] is None
    assert result["scores"]["match"] == pytest.approx(np.mean(rows["match"][:2]))
    assert any("Match leaves out 1 of 3 clips" in note for note in result["notes"])


def test_a_judge_that_cannot_work_says_why(run, tmp_path):
    tiny_masked_lm(tmp_path / "lm")
    result, _ = run(drawn(GOOD), fluency_model=str(tmp_path / "lm"), fluency_sample=2)
    assert "log_ppl" in result["scores"] and not {"match", "sense"} & result["scores"].keys()
    notes = " ".join(result["notes"])
    assert "it needs the clips' videos" in notes and "Sense is left out" in notes
    assert "Match" not in " ".join(run(drawn(GOOD), match_frames=0)[0]["notes"])


def test_people_are_judged_as_a_system_that_wrote_the_references(run, judges, tmp_path):
    rows = [(key, EXEMPLARS[0], text) for key, texts in REFERENCES.items() for text in texts]
    system = run(rows, **judges)[0]["scores"]
    evaluate_people(
        tmp_path / "captions.parquet",
        settings=MetricSettings(**judges),
        signature={},
        test_clips=3,
        pictures=tmp_path / "pictures",
        device="cpu",
        out=tmp_path,
    )
    people = json.loads((tmp_path / "people.json").read_text())["scores"]
    assert list(people) == ["match", "sense", "log_ppl", "match_shuffled", "match_gain"]
    for key in ("match", "sense", "log_ppl"):
        assert people[key] == pytest.approx(system[key], abs=0.05)
    assert people["match_gain"]


def test_clips_that_a_system_was_trained_on_are_told(run):
    result, _ = run(drawn(GOOD), seen=1)
    assert "|clips:3/4|seen:1|" in result["signature"] and result["coverage"]["seen_clips"] == 1
    assert any("trained on 1 of the test clips" in note for note in result["notes"])
    with pytest.raises(SyncapError, match="trained on 4 of the test clips"):
        run([("lost", EXEMPLARS[0], "a dog")], seen=4)


def test_cos_is_the_mean_cosine_to_the_references_lemmas(run):
    _, rows = run([("two", EXEMPLARS[0], "the dogs zzz")])
    assert rows["cos"] == pytest.approx([(3**-0.5 + 2 * 2**-0.5) / 3])


def test_a_system_that_copies_its_exemplar_has_no_distance(run):
    result, _ = run([(key, exemplar, exemplar) for key, exemplar, _ in drawn(GOOD)])
    assert [result["scores"][key] for key in ("ted", "ted_strict", "copied")] == [0, 0, 1]


def test_a_repeated_caption_scores_and_costs_what_it_does_once(run, monkeypatch):
    sizes = []

    def aligned(outputs, references):
        sizes.append(len(outputs))
        return outputs.lengths[:, None] / 7 + [[9, 9, *range(21)]]

    monkeypatch.setattr(meteor, "meteor_statistics", aligned)
    once, often = (run(drawn(GOOD, EXEMPLARS[:1] * n), meteor="yes")[0] for n in (1, 20))
    assert sizes == [3, 3]
    assert once["scores"].items() <= often["scores"].items()
    assert often["scores"]["lsa"] == often["scores"]["self_cider"] == 0


def test_empty_outputs_score_nothing(run):
    result, _ = run(drawn(dict.fromkeys(GOOD, "")))
    assert not any(result["scores"][key] for key in ("cos", "bleu4", "rouge_l", "cider", "copied"))
    assert result["scores"]["ted"] == 4
    assert "6 of 6 outputs hold no word." in result["notes"]


def test_what_cannot_be_scored_is_left_out_and_told(run):
    result, rows = run([*drawn(GOOD, [EXEMPLARS[0], "rejected"]), ("lost", EXEMPLARS[0], "a dog")])
    assert rows["ted"][3:] == [None] * 3
    assert any("leaves out 3 of 6 pairs" in note for note in result["notes"])
    with pytest.raises(SyncapError, match="nothing to score"):
        run([("lost", EXEMPLARS[0], "a dog")])


def test_the_table_fits_a_narrow_terminal_and_takes_names_as_text(run):
    result, _ = run(drawn(GOOD))
    console = Console(width=60)
    with console.capture() as captured:
        console.print(score_table({f"[/bold]{number}": result for number in range(4)}))
    text = captured.get()
    assert "[/bold]3" in text
    assert text.count("[{:.2f}, {:.2f}]".format(*result["intervals"]["cider"])) == 4
