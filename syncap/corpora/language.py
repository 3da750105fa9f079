"""Noticing sentences that are not English, which the parser, lemmas and metrics all assume."""

import random
import re
from collections.abc import Sequence

SAMPLE = 1000
NOTABLE_SHARE = 0.05

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = """a about after an and are as at be by for from has have he her his in into is it its
man of on one out over people person she some someone that the their then there they this to two
up was while who with woman"""
# Frequent words of German, Dutch, French, Spanish, Portuguese, Italian and Indonesian.
_FOREIGN = """auf das dem der die ein eine einem einen im ist mit und een het op met avec dans des
du est et la le les sur un une con de del el en las los por que una y com da em na os um uma che di
gli il nel sul dan sedang seekor seorang yang"""
_VOTES = dict.fromkeys(_ENGLISH.split(), 1) | dict.fromkeys(_FOREIGN.split(), -1)


def language_notes(sentences: Sequence[str], what: str) -> list[str]:
    """A note, if a notable share of `sentences` doesn't look like English."""
    sample = random.Random(0).sample(sentences, min(len(sentences), SAMPLE))
    foreign = [sentence for sentence in sample if _is_foreign(sentence)]
    if not foreign or len(foreign) < NOTABLE_SHARE * len(sample):
        return []
    return [
        f"About {len(foreign) / len(sample):.0%} of the {what} look like they are not English, "
        f"such as '{foreign[0]:.60}'. syncap parses and scores English only, so its results for "
        "them mean little. Translate them, or leave them out."
    ]


def _is_foreign(sentence: str) -> bool:
    """Whether foreign words outvote English ones, or five words or more hold no English one."""
    words = _WORD.findall(sentence.lower())
    votes = [_VOTES.get(word, word.endswith("ing") if word.isascii() else -1) for word in words]
    return sum(votes) < 0 or (len(words) >= 5 and not any(votes))
