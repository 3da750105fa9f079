"""BLEU-4, ROUGE-L and CIDEr-D beside pycocoevalcap, from raw text to scores."""

import gzip
import json
import random
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer import ptbtokenizer

from benchmarks.harness import Case
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings

Texts = dict[str, list[str]]
_SETTINGS = MetricSettings(meteor="no")
_BASELINE_CLIPS = 200


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    outputs, references = _msvd(data) if size == "small" else _msrvtt(data)
    few = outputs if size == "small" else dict(list(outputs.items())[:_BASELINE_CLIPS])
    expected = _ours(few, references)
    count = sum(map(len, outputs.values()))
    yield Case(
        f"BLEU + ROUGE-L + CIDEr-D, {count:,} outputs",
        "outputs",
        count,
        ours=lambda: _ours(outputs, references),
        baseline=lambda: _pycocoevalcap(few, references),
        baseline_name="pycocoevalcap",
        baseline_amount=sum(map(len, few.values())),
        target=10 if size == "large" else None,
        check=lambda _, plain: (
            f"differs by {max(abs(expected[name] - plain[name]) for name in plain):.3f} at most"
        ),
    )


def _ours(outputs: Texts, references: Texts) -> dict[str, float]:
    """The scores, with the work of their intervals."""
    clip_ids = [key for key, texts in outputs.items() for _ in texts]
    captions = [text for texts in outputs.values() for text in texts]
    card = Scorecard(clip_ids, captions, references, _SETTINGS)
    card.measure(["bleu4", "rouge_l", "cider"])
    return card.summary({}, len(outputs))["scores"]


def _pycocoevalcap(outputs: Texts, references: Texts) -> dict[str, float]:
    """One evaluation for each of a clip's outputs, so that document frequencies are the clips'."""
    words = _java_tokenized({text for key in outputs for text in outputs[key] + references[key]})
    truth = {key: [words[text] for text in references[key]] for key in outputs}
    rounds = [
        {key: [words[text]] for key, text in zip(outputs, texts, strict=True)}
        for texts in zip(*outputs.values(), strict=True)
    ]
    every = {(draw, key): one[key] for draw, one in enumerate(rounds) for key in one}
    every_truth = {(draw, key): truth[key] for draw, key in every}
    return {
        "bleu4": 100 * Bleu().compute_score(every_truth, every, verbose=0)[0][3],
        "rouge_l": 100 * Rouge().compute_score(every_truth, every)[0],
        "cider": 100 * sum(Cider().compute_score(truth, one)[0] for one in rounds) / len(rounds),
    }


def _java_tokenized(texts: set[str]) -> dict[str, str]:
    """pycocoevalcap's tokenizer, through a pipe: its own wrapper writes into its install folder."""
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    program = ["edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    lines = subprocess.run(
        ["java", "-cp", str(jar), *program],
        input="".join(" ".join(text.split()) + "\n" for text in texts),
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout.split("\n")
    return {
        text: " ".join(word for word in line.split() if word not in ptbtokenizer.PUNCTUATIONS)
        for text, line in zip(texts, lines, strict=False)
    }


def _msvd(data: Path) -> tuple[Texts, Texts]:
    """A published system's outputs."""
    results = json.loads((data / "scoring" / "results.json").read_bytes())
    annotations = json.loads((data / "scoring" / "references.json").read_bytes())["annotations"]
    return _grouped(results, "image_id"), _grouped(annotations, "image_id")


def _msrvtt(data: Path) -> tuple[Texts, Texts]:
    """20 outputs for each test clip: its references, half of each replaced by another's words."""
    with gzip.open(data / "msrvtt-full" / "test_videodatainfo.json.gz") as file:
        sentences = json.load(file)["sentences"]
    references, choose = _grouped(sentences, "video_id"), random.Random(0).choice

    def spliced(text: str) -> str:
        own, other = text.split(), choose(sentences)["caption"].split()
        return " ".join(own[: len(own) // 2] + other[len(other) // 2 :])

    return {key: list(map(spliced, texts)) for key, texts in references.items()}, references


def _grouped(records: list[dict[str, str]], key: str) -> Texts:
    texts = defaultdict(list)
    for record in records:
        texts[str(record[key])].append(record["caption"])
    return texts
