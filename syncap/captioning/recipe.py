"""`Recipe` is in `syncap.streams.recipe`."""

from syncap.streams.recipe import Recipe

__all__ = ["Recipe"]
