"""`extract_motion` is in `syncap.motion.tsn`."""

from syncap.motion.tsn import extract_motion

__all__ = ["extract_motion"]
