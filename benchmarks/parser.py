"""The compact parser beside its own network in eager float32."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from benchmarks.harness import Case
from syncap.syntax.card import GRAMMAR
from syncap.syntax.compact import load_compact
from syncap.syntax.grammar import count_rules
from syncap.syntax.settings import ParserTraining, SyntaxSettings
from syncap.syntax.tokens import tokenize
from syncap.syntax.train import load_eager
from syncap.syntax.treebanks import accuracy, load_treebanks
from syncap.syntax.trees import Tree

_BARE_PREPOSITION = re.compile(r"(NP|VP|S) IN \S+")


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    settings = SyntaxSettings()
    folders = settings.folder(), settings.encoder_part().fetch()
    ours, eager = load_compact(settings), load_eager(*folders)

    annotations = json.loads((data / "msrvtt-900" / "videodatainfo.json").read_bytes())
    distinct = sorted({tuple(tokenize(row["caption"])) for row in annotations["sentences"]} - {()})
    captions = random.Random(0).sample(distinct, 1000 if size == "small" else 5000)
    for parser in (ours, eager):
        parser.parse(captions[:20])
    case = Case(
        "compact parser, MSR-VTT captions",
        "captions",
        len(captions),
        lambda: ours.parse(captions),
        lambda: eager.parse(captions),
        "its eager fp32 pass",
        target_rate=800,
        check=lambda found, expected: f"F1 {accuracy(expected, found)['f1']:.1f} between the two",
    )
    yield case
    if size == "small":
        return

    gold = load_treebanks([data / "treebanks" / "masc.tar.xz"], ParserTraining().held_out)[0].test
    sentences = [tree.words() for tree in gold]

    def against_gold(found: Sequence[Tree], expected: Sequence[Tree]) -> str:
        fast, plain = accuracy(gold, found), accuracy(gold, expected)
        return f"F1 {fast['f1']:.2f} (fp32 {plain['f1']:.2f}), POS {fast['pos']:.2f}%"

    yield replace(
        case,
        name="compact parser, MASC test",
        unit="sentences",
        amount=len(sentences),
        ours=lambda: ours.parse(sentences),
        baseline=lambda: eager.parse(sentences),
        target_rate=None,
        check=against_gold,
    )

    lines = (data / "exemplars.txt").read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(lines)
    exemplars = [tokenize(line) for line in lines[1500:4500]]  # The grammar was tuned on the first.
    known = json.loads((settings.folder() / GRAMMAR).read_bytes())
    spans_alone = load_compact(replace(settings, grammar=False))

    def malformed(trees: Sequence[Tree]) -> str:
        used = [count_rules([tree]).keys() for tree in trees]
        bare = sum(any(map(_BARE_PREPOSITION.fullmatch, rules)) for rules in used)
        unseen = sum(not rules <= known.keys() for rules in used)
        return f"bare IN {bare / len(trees):.1%}, unseen rule {unseen / len(trees):.1%}"

    yield replace(
        case,
        name="compact parser, exemplars",
        unit="sentences",
        amount=len(exemplars),
        ours=lambda: ours.parse(exemplars),
        baseline=lambda: spans_alone.parse(exemplars),
        baseline_name="without its grammar",
        target_rate=None,
        check=lambda found, plain: f"{malformed(found)} (without: {malformed(plain)})",
    )
