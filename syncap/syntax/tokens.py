"""Penn Treebank words, in lower case and without punctuation.

Captions, exemplars and the COCO metrics all use this one tokenizer. It reads raw and already
tokenized text alike, so tokenizing twice changes nothing.
"""

import html
import re
import unicodedata
from collections.abc import Iterable

_CLITIC = r"n't|'(?:s|re|ve|ll|d|m)"
_RUN = r"[^\W_]++"
_WORD = re.compile(
    rf"""
      (?: {_RUN}\. ){{1,3}} (?:com|org|net|edu|gov) (?![^\W_])          # youtube.com
    | [a-z] (?: \.[a-z](?![^\W_]) )++ \.?                               # u.s.
    | (?:mrs?|ms|dr|prof|st|mt|jr|sr|vs|etc|inc) \.                     # mr.
    | {_RUN} (?: (?: [-'] | (?<=\d)[.,:/](?=\d) ) {_RUN} )*+            # t-shirt, o'clock, 3.5
    | (?:{_CLITIC}) (?![^\W_])                                          # the 're of "they 're"
    | [&$%]                                                             # signs that are read aloud
    """,
    re.VERBOSE,
)
_CLITICS = re.compile(_CLITIC)
_BEFORE_CLITIC = re.compile(rf"(?<=[^\W_])(?=(?:{_CLITIC})(?:n't|(?![^\W_])))")
_ENTITY = re.compile(r"& ?(#?\w{2,8}) ?;")
_ESCAPED_BRACKET = re.compile(r"-[lr][rsc]b-")
_APOSTROPHES = str.maketrans("’‘ʼ´`", "'''''")
# Hyphens that look like "-", the soft hyphen, and the dot that lower-casing İ leaves behind.
_LOOKALIKES = str.maketrans("\u2010", "-", "\u00ad\u0307")
_FUSED = {
    "cannot": "can not",
    "gimme": "gim me",
    "gonna": "gon na",
    "gotta": "got ta",
    "lemme": "lem me",
    "wanna": "wan na",
}


def tokenize(text: str) -> list[str]:
    """The words of `text`: "The man's dog can't (yet)." gives `the man 's dog ca n't yet`."""
    text = _normalized(text)
    words = text.split()
    if not "".join(words).isalpha():
        if "'" in text:
            text = _BEFORE_CLITIC.sub(" ", text)
        words = _WORD.findall(text)
    if _FUSED.keys().isdisjoint(words):
        return words
    return [part for word in words for part in _FUSED.get(word, word).split()]


def detokenize(tokens: Iterable[str]) -> str:
    """Text for people to read, which `tokenize` turns back into the same tokens."""
    words: list[str] = []
    for token in tokens:
        if words and _attaches(words[-1], token):
            words[-1] += token
        else:
            words.append(token)
    return " ".join(words)


def _attaches(word: str, token: str) -> bool:
    """Whether people write `token` against `word`, and it can be split off again."""
    customary = _CLITICS.fullmatch(token) or (word + token in _FUSED and token != "not")
    return bool(customary) and tokenize(word + token) == [*tokenize(word), token]


def _normalized(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(_unescaped, text)
    if text.isascii():
        text = text.lower().replace("`", "'")
    else:
        text = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES))
        text = text.lower().translate(_APOSTROPHES | _LOOKALIKES)
    return _ESCAPED_BRACKET.sub(" ", text) if "b-" in text else text


def _unescaped(entity: re.Match[str]) -> str:
    """The character for `&amp;`, also where an earlier tokenizer made it `& amp ;`."""
    character = html.unescape(f"&{entity[1]};")
    return character if len(character) == 1 else entity[0]
