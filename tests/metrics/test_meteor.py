import gzip
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from syncap.errors import SyncapError
from syncap.metrics.files import read_references, read_results
from syncap.metrics.java import MeteorProgram
from syncap.metrics.meteor import meteor, meteor_statistics, write_usable_paraphrases
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.sentences import Sentences, tokenized
from syncap.metrics.settings import MetricSettings

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")


def only_java(folder, monkeypatch, script):
    (folder / "java").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@needs_java
def test_scores_are_the_programs_own_in_any_locale_and_for_any_text(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    references = Sentences.grouped(
        map(
            tokenized,
            [["a man plays ||| the guitar", "he is\nsinging a song"], ["a café dog", "?"]],
        )
    )
    texts = [["a man plays the guitar", "a guy sings songs", ""], ["the ||| café\nhas a hound"]]
    outputs = Sentences.grouped(map(tokenized, texts))
    statistics = meteor_statistics(outputs, references)
    # What the program itself answers to EVAL.
    assert meteor(statistics) == pytest.approx([100, 4.371585, 0, 35.068493])
    assert meteor(statistics.sum(axis=0)) == pytest.approx(24.49151)


@needs_java
def test_a_published_systems_score_is_that_of_the_coco_evaluation(real_data):
    references = read_references([real_data / "scoring" / "references.json"])
    results = read_results(real_data / "scoring" / "results.json", references)
    statistics = meteor_statistics(
        Sentences(tokenized(results.captions), range(len(results.captions))),
        Sentences.grouped(tokenized(references.entries[key].captions) for key in results.clip_ids),
    )
    assert meteor(statistics.sum(axis=0)) == pytest.approx(33.133, abs=5e-4)


@needs_java
def test_the_whole_paraphrase_table_gives_the_same_statistics(monkeypatch):
    pairs = [
        ("the U.S. is large", "the united states is large"),
        ("it's a long-term plan", "it is a plan for the long run"),
        ("a lot of people can't swim in the café", "many persons are unable to swim"),
        ("about 10 % of them", "some ten per cent of them"),
    ]
    sides = [Sentences(tokenized(side), range(len(pairs))) for side in zip(*pairs, strict=True)]
    statistics = meteor_statistics(*sides)
    assert statistics[:, 16:20].any(axis=1).all(), "each pair must need a paraphrase"
    monkeypatch.setattr(
        "syncap.metrics.meteor.write_usable_paraphrases",
        lambda table, _, out: shutil.copy(table, out),
    )
    assert meteor_statistics(*sides).tolist() == statistics.tolist()


@pytest.mark.parametrize("block", [1, 7, 1000])
def test_only_paraphrases_of_known_words_are_kept(tmp_path, monkeypatch, block):
    usable = ["1e-05\nthe us\nthe states\n", "0.5\nt shirt\n, 10 café\n"]
    needless = ["0.1\nthe state\nthe us\n", "0.2\nthe us\nthe union\n"]
    table, out = tmp_path / "all.gz", tmp_path / "some.gz"
    table.write_bytes(gzip.compress("".join([usable[0], *needless, usable[1]]).encode()))
    monkeypatch.setattr("syncap.metrics.meteor._BLOCK", block)
    write_usable_paraphrases(table, ["the", "u.s.", "states", "t-shirt", "café"], out)
    assert gzip.decompress(out.read_bytes()).decode() == "".join(usable)


@needs_java
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Java ends with its input")
def test_java_dies_with_a_killed_parent(tmp_path):
    program = (
        "import shutil; from syncap.metrics import meteor as m; s = m.Sentences([['a']], [0]);"
        "m.write_usable_paraphrases = lambda table, _, out: shutil.copy(table, out);"
        "m.meteor_statistics(s, s)"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen([sys.executable, "-c", program], env=environment) as parent:
        while not (java := [child for child in parent.children() if child.name() == "java"]):
            assert parent.poll() is None
            time.sleep(0.02)
        java[0].suspend()  # So that it can't end by finishing its work.
        parent.kill()
    try:
        for _ in range(500):
            if java[0].status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.02)
        java[0].kill()
        pytest.fail("Java outlived its parent")
    except psutil.NoSuchProcess:
        pass


@pytest.mark.parametrize("stub", [False, True])
def test_without_java_auto_says_so_and_yes_stops_at_the_start(tmp_path, monkeypatch, stub):
    monkeypatch.setenv("PATH", str(tmp_path))
    if stub:
        only_java(tmp_path, monkeypatch, "echo Unable to locate a Java Runtime. >&2; exit 1")
    settings = MetricSettings(fluency_sample=0)
    assert settings.parts() == ()
    card = Scorecard(["a"], ["a dog"], {"a": ["a dog"]}, settings)
    card.measure()
    assert "meteor" not in card.statistics
    assert any("METEOR is left out" in note for note in card.notes)
    with pytest.raises(SyncapError, match="meteor = no"):
        MetricSettings(meteor="yes").parts()[0].fetch()


def test_a_broken_java_is_quoted(tmp_path, monkeypatch):
    only_java(tmp_path, monkeypatch, "echo no runtime here >&2; exit 1")
    with pytest.raises(SyncapError, match="no runtime here"):
        MeteorProgram().fetch()
    monkeypatch.setattr("syncap.metrics.meteor.write_usable_paraphrases", lambda *_: None)
    sentence = Sentences([["a"]], [0])
    with pytest.raises(SyncapError, match="no runtime here"):
        meteor_statistics(sentence, sentence)


def test_the_settings_import_nothing_heavy():
    program = (
        "import sys; from syncap.metrics.settings import *; MetricSettings().parts();"
        "sys.exit(bool({'numpy', 'torch', 'pycocoevalcap'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
