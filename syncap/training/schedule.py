"""The learning rate's course."""

import math


def cosine(step: int, total: int) -> float:
    """The share of the highest rate at `step`: a short warm-up, then a fall to a twentieth."""
    warmup = min(200, total // 20) + 1
    fall = (1 + math.cos(math.pi * step / total)) / 2
    return min(1, (step + 1) / warmup) * (0.05 + 0.95 * fall)
