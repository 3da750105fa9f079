"""People's captions before the judges: the mark for a system to reach."""

from collections.abc import Mapping, Sequence

from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings
from syncap.storage.digests import stable_number

MOST_CAPTIONS = 5
"""Of each clip. More would cost time and hardly narrow an interval, which is over clips."""


def people_card(references: Mapping[str, Sequence[str]], settings: MetricSettings) -> Scorecard:
    """A seeded few of each clip's references as outputs, with another clip's as the control."""
    seed = settings.seed
    chosen = {
        key: sorted(texts, key=lambda text: stable_number(seed, key, text))[:MOST_CAPTIONS]
        for key, texts in references.items()
    }
    ring = sorted(chosen, key=lambda key: stable_number(seed, key))
    rows = [
        (key, text, chosen[other][at % len(chosen[other])])
        for key, other in zip(ring, [*ring[1:], *ring[:1]], strict=True)
        for at, text in enumerate(chosen[key])
    ]
    clip_ids, captions, shuffled = zip(*rows, strict=True)
    return Scorecard(clip_ids, captions, chosen, settings, shuffled)
