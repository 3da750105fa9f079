"""The [roles] section."""

from dataclasses import dataclass

from syncap.setting import setting


@dataclass(frozen=True)
class RoleSettings:
    """The labels mined from the training captions' trees, and the CRF that predicts them."""

    subjects: int = setting(30, "How many of the commonest subjects are labels.", low=1, high=200)
    motions: int = setting(
        50,
        "How many of the commonest verbs are motion classes, and the CRF's predicates.",
        low=1,
        high=400,
    )
    objects: int = setting(80, "How many of the commonest objects are labels.", low=1, high=400)
    penalty: float = setting(
        1.0, "The precision of the Gaussian prior on the CRF's unary weights.", low=0.001
    )
    folds: int = setting(
        5,
        "Training clips are divided into this many parts, and each part's triples come from a CRF "
        "fitted to the others.",
        low=2,
        high=20,
    )
