"""The stages that the plan makes itself, since every other fingerprint depends on them."""

from syncap.tasks.stage import Stage


class RenderDemo(Stage):
    """Render the synthetic dataset."""


class Ingest(Stage):
    """Read the annotations into clip, caption and exemplar tables."""
