"""Function words, which say nothing about what a video shows."""

from collections.abc import Iterable

_KINDS = {
    "determiners": "a an the this that these those some any each every all both either neither "
    "few many much more most other another such no own same several",
    "pronouns": "i me my mine myself we us our ours ourselves you your yours yourself yourselves "
    "he him his himself she her hers herself it its itself they them their theirs themselves "
    "what which who whom whose",
    "auxiliaries": "am is are was were be been being have has had having do does did doing "
    "can cannot could may might must shall should will would",
    "prepositions": "about above across after against along among around as at before behind "
    "below beside between by down during for from in into near of off on onto out over through "
    "to toward towards under until up upon with within without",
    "conjunctions": "and but or nor so if because while although though than whether &",
    "adverbs": "again also further here there then now once just only not too very "
    "how when where why",
    "clitics": "'s 're 've 'll 'd 'm n't ca wo sha gon na ta",
    # MSR-VTT writes "don't" as "don t".
    "clitics without their apostrophe": "s re ve ll d m t don doesn didn isn aren wasn weren "
    "hasn haven hadn couldn shouldn wouldn",
}

STOP_WORDS = frozenset(word for words in _KINDS.values() for word in words.split())


def content_words(tokens: Iterable[str]) -> list[str]:
    """The tokens that are not stop words, in order."""
    return [token for token in tokens if token not in STOP_WORDS]
