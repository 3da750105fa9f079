"""The subject, predicate and object of a caption, read from its constituency tree."""

from typing import NamedTuple

from syncap.syntax.trees import Tree
from syncap.words.lemmas import lemma

_CLAUSES = {"S", "SBAR", "SINV", "FRAG"}
_AUXILIARIES = {"be", "have", "do", "get", "'s", "'re", "s", "re"}
_LIGHT_VERBS = {"appear", "attempt", "begin", "continue", "keep", "seem", "start", "try"}
_FOOTAGE = {"animation", "cartoon", "clip", "compilation", "footage", "image", "photo", "picture"}
_FOOTAGE |= {"scene", "shot", "slideshow", "video", "view"}
_AMOUNTS = {"bunch", "couple", "crowd", "group", "kind", "lot", "number", "pair", "piece", "series"}
_AMOUNTS |= {"set", "sort", "team", "type", "variety"}
_EMPTY_SUBJECTS = {"there", "here", "this", "that", "it"}
_DIRECTIONS = {"left", "right", "up", "down"}
_SAME_AS = {"people": "person", "someone": "person", "somebody": "person"}


class Triple(NamedTuple):
    """Lemmas. A role that the sentence leaves empty is None."""

    subject: str | None = None
    predicate: str | None = None
    object: str | None = None


def read_triple(tree: Tree) -> Triple:
    """The roles of the main clause, or of a noun phrase such as "a man playing a guitar"."""
    verb_phrase = _child(tree, {"VP"})
    if verb_phrase is None:
        if tree.label != "NP" and (inner := _child(tree, _CLAUSES) or _child(tree, {"NP"})):
            return read_triple(inner)
        # A participle often hangs from the last noun: "a man in (a suit (talking))".
        return _with_subject(_noun(tree), _descendant(tree, "VP"))
    before = tree.children[: tree.children.index(verb_phrase)]
    if nouns := [child for child in before if child.label == "NP"]:
        return _with_subject(_noun(nouns[-1]) or nouns[-1].words()[-1], verb_phrase)
    clause = next((child for child in before if child.label in _CLAUSES), None)
    return _with_subject(read_triple(clause).subject if clause else None, verb_phrase)


def _with_subject(subject: str | None, verb_phrase: Tree | None) -> Triple:
    if verb_phrase is None:
        return Triple(subject)
    verb, phrase = _main_verb(verb_phrase)
    introduces = subject in _EMPTY_SUBJECTS | _FOOTAGE and verb in ("be", "show")
    if introduces and (complement := _child(phrase, {"NP", *_CLAUSES})):
        inner = read_triple(complement)  # "there is a man ...", "a video shows a man ..."
        if inner.predicate or (participle := _child(phrase, {"VP"})) is None:
            return inner
        return _with_subject(inner.subject, participle)
    if subject in _EMPTY_SUBJECTS:
        subject = None
    if verb in (None, "be") and (participle := _descendant(phrase, "VP")):
        return _with_subject(subject, participle)  # "a man is in a kitchen cooking"
    particle = _particle(phrase)
    return Triple(subject, f"{verb} {particle}" if verb and particle else verb, _object(phrase))


def _main_verb(phrase: Tree) -> tuple[str | None, Tree]:
    """The verb past any auxiliaries, and its own phrase. Of "sings and dances", the first."""
    head = next((child for child in phrase.children if child.label.startswith("VB")), None)
    verb = lemma(head.words()[0], head.label) if head else None
    if verb is None or verb in _AUXILIARIES | _LIGHT_VERBS:
        clause = _child(phrase, {"S"})
        if clause is None or _child(clause, {"NP"}):
            clause = phrase
        if (inner := _child(clause, {"VP"})) and not _child(phrase, {"NP"}):
            return _main_verb(inner)
    return verb, phrase


def _particle(phrase: Tree) -> str | None:
    """The word that completes a verb or gives its direction: "picks up", "moves left"."""
    for child in phrase.children[1:]:
        word, *others = child.words()
        if child.label == "PRT" or (word in _DIRECTIONS and not others):
            return word
    return None


def _object(phrase: Tree) -> str | None:
    """The direct object, or else the first noun in the rest: "talks about (a car)"."""
    direct = [child for child in phrase.children if child.label == "NP"]
    others = (_descendant(child, "NP") for child in phrase.children if child.label != "NP")
    nouns = (_noun(found) for found in (*reversed(direct), *others) if found)
    return next((noun for noun in nouns if noun and noun not in _DIRECTIONS), None)


def _noun(phrase: Tree) -> str | None:
    """A noun phrase's head. That of "a group of people" or "a clip of a dog" follows the "of"."""
    head = None
    for child in phrase.children:
        if child.label.startswith("NN"):
            word = lemma(child.words()[0], child.label)
            head = _SAME_AS.get(word, word)
        elif child.label == "NP" and child.tags()[-1] != "POS":
            head = head or _noun(child)
        elif child.label == "PP" and child.words()[0] == "of":
            if (head is None or head in _AMOUNTS | _FOOTAGE) and (of := _descendant(child, "NP")):
                return _noun(of) or head
        elif child.label == "CC" and head:
            break
    return head


def _child(tree: Tree, labels: set[str]) -> Tree | None:
    return next((child for child in tree.children if child.label in labels), None)


def _descendant(tree: Tree, label: str) -> Tree | None:
    """The first phrase below `tree` with this label, in reading order."""
    found = (
        child if child.label == label else _descendant(child, label) for child in tree.children
    )
    return next((phrase for phrase in found if phrase), None)
