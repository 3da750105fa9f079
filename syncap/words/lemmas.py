"""Dictionary forms of English words, from the lexicon that ships inside LemmInflect."""

from functools import lru_cache

import lemminflect

_CLASS_OF_TAG = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV"}
_UNINFLECTED_TAGS = frozenset({"NN", "NNP", "JJ", "RB"})


@lru_cache(maxsize=1 << 17)
def lemma(word: str, tag: str | None = None) -> str:
    """The dictionary form of a lower-case word, given its Penn Treebank tag if that is known.

    Without a tag, a form in -ing or -ed is read as a verb if it can be one; any other word stays
    if it is itself a dictionary form ("saw", "left") or is not in the lexicon.
    """
    if tag is None:
        found = lemminflect.getAllLemmas(word)
        if "VERB" in found and word.endswith(("ing", "ed")):
            return found["VERB"][0]
        forms = [found[kind][0] for kind in _CLASS_OF_TAG.values() if kind in found]
        return word if word in forms or not forms else forms[0]
    if tag in _UNINFLECTED_TAGS or tag[:2] not in _CLASS_OF_TAG or not word[-1:].isalpha():
        return word
    return next(iter(lemminflect.getLemma(word, _CLASS_OF_TAG[tag[:2]])), "") or word
