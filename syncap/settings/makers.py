"""The streams that a system can read, and what makes each."""

from syncap.errors import SyncapError, suggest

MAKERS = {
    "frames": "frames",
    "motion": "motion",
    "actions": "motion",
    "objects": "objects",
    "regions": "objects",
    "triples": "triples",
    "image_tokens": "image_tokens",
}
"""Each stream that a system can read, and the property of `plan.Streams` whose step writes it."""

CRF_READS = ("actions", "objects")


def makers_of(reads: tuple[str, ...]) -> set[str]:
    """The makers of some streams, and of the streams that those are made from."""
    return {maker_of(name) for name in (*reads, *(CRF_READS if "triples" in reads else ()))}


def maker_of(stream: str) -> str:
    if stream not in MAKERS:
        raise SyncapError(f"There is no stream '{stream}'. {suggest(stream, MAKERS)}")
    return MAKERS[stream]
