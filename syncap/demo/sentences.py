"""The demo's captions, and exemplars that have like shapes but speak of other things."""

import random

from syncap.demo.scenes import Scene

_SHAPES = (
    "a {noun} is {doing} {by} the {place}",
    "a {noun} {does} {by} the {kind} {place}",
    "the {adjective} {noun} {does} {how} {by} the {place}",
    "a {adjective} {noun} is {doing} {by} the {kind} {place}",
    "there is a {noun} {doing} {by} the {place}",
    "there is a {adjective} {noun} that {does} {by} the {place}",
    "{by} the {kind} {place}, a {noun} is {doing}",
    "a {noun} {by} the {kind} {place} is {doing} {how}",
    "a {view} of a {noun} {doing} {by} the {place}",
    "{view} of a {adjective} {noun} {doing} {by} the {kind} {place}",
    "the {view} shows a {noun} {doing} {by} the {place}",
    "we see a {adjective} {noun} as it {does} {by} the {place}",
    "a {noun} is {how} {doing} in front of the {place}",
    "a {adjective} {noun} {does} with the {place} in the background",
    "the {noun} is {adjective} and it is {doing} {by} the {place}",
    "{adjective} {noun} {doing} {how} {by} the {kind} {place}",
)
_OTHER_SHAPES = (
    "a {adjective} {noun} is {doing} {how} {by} the {kind} {place}",
    "there is a {adjective} {noun} {doing} {by} the {kind} {place}",
    "{by} the {place}, the {adjective} {noun} {does} {how}",
    "the {view} shows a {adjective} {noun} that is {doing} {by} the {place}",
    "{view} of a {noun} {doing} {how} in front of the {kind} {place}",
    "a {noun} {by} the {place} {does} with a {adjective} friend",
)

_ADJECTIVES = {
    "cat": ("brown", "furry"),
    "cup": ("red", "small"),
    "woman": ("happy", "young"),
    "rocket": ("tall", "white"),
    "motorcycle": ("red", "shiny"),
}
_KINDS = {"wall": ("brick", "old"), "grass": ("green", "thick"), "gravel": ("grey", "rough")}
_VERBS = {
    "rise": ("rises", "rising"),
    "fall": ("falls", "falling"),
    "slide": ("slides", "sliding"),
    "spin": ("spins", "spinning"),
}
_OTHER_VERBS = (
    *(("walks", "walking"), ("sleeps", "sleeping"), ("sings", "singing"), ("waits", "waiting")),
    *(("runs", "running"), ("sits", "sitting"), ("eats", "eating"), ("plays", "playing")),
)
_OTHER_WORDS = {
    "noun": "dog horse bird child farmer rabbit teacher sailor goat baby",
    "adjective": "tired little hungry quiet large friendly lazy curious",
    "by": "near behind beside inside under outside",
    "place": "bridge market station river barn kitchen harbor tower",
    "kind": "busy narrow wooden empty dark famous",
    "how": "quietly happily calmly patiently",
    "view": "picture portrait photo sketch",
}


def captions(scene: Scene, count: int, chance: random.Random) -> list[str]:
    """Sentences of `count` shapes, each naming the subject, its motion and the background."""
    does, doing = _VERBS[scene.motion]
    return [
        _sentence(
            shape,
            noun=scene.subject,
            adjective=chance.choice(_ADJECTIVES[scene.subject]),
            does=does,
            doing=doing,
            how=chance.choice(("slowly", "smoothly")),
            by=chance.choice(("over", "against")),
            kind=chance.choice(_KINDS[scene.background]),
            place=scene.background,
            view=chance.choice(("video", "view")),
        )
        for shape in chance.sample(_SHAPES, count)
    ]


def exemplars(count: int, chance: random.Random) -> list[str]:
    """Distinct sentences of 8 to 14 words, with no subject, motion or background of the clips."""
    found: dict[str, None] = {}
    while len(found) < count:
        words = {slot: chance.choice(options.split()) for slot, options in _OTHER_WORDS.items()}
        words["does"], words["doing"] = chance.choice(_OTHER_VERBS)
        text = _sentence(chance.choice(_SHAPES + _OTHER_SHAPES), **words)
        if 8 <= len(text.split()) <= 14:
            found[text] = None
    return list(found)


def _sentence(shape: str, **words: str) -> str:
    return f"{shape.format(**words).capitalize()}."
