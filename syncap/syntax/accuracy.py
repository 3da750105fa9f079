"""How well parsed trees agree with a treebank's."""

from collections import Counter
from collections.abc import Sequence

from syncap.syntax.trees import Tree


def accuracy(gold: Sequence[Tree], parsed: Sequence[Tree]) -> dict[str, float]:
    """Labelled-bracket F1 (without the root and the tags) and tag accuracy, both in %."""
    matched = brackets = right_tags = words = 0
    for expected, found in zip(gold, parsed, strict=True):
        wanted, given = Counter(expected.phrases()), Counter(found.phrases())
        matched += (wanted & given).total()
        brackets += wanted.total() + given.total()
        agreements = [a == b for a, b in zip(expected.tags(), found.tags(), strict=True)]
        right_tags += sum(agreements)
        words += len(agreements)
    return {
        "f1": round(200 * matched / brackets, 2),
        "pos": round(100 * right_tags / words, 2),
        "sentences": len(gold),
    }
