"""Dividing the extraction of a stream among tasks."""

from typing import Any

from syncap.plan.step import Step
from syncap.plan.survey import Survey
from syncap.storage.digests import digest, stable_number
from syncap.video.clip import Clip

MOST_SHARDS = 256
"""Luigi's scheduling is about quadratic in the number of tasks."""


def extraction(
    survey: Survey, stage: str, settings: Any, identity: dict[str, Any], size: int
) -> Step:
    """A step that collects its shards' rows under the clips' ids.

    A clip's shard follows from its file's bytes, so new clips move no other, and all the
    segments of a file are decoded together.
    """
    clips = survey.clips
    count = min(MOST_SHARDS, 1 << (max(len(clips) - 1, 0) // size).bit_length())
    groups: list[dict[str, Clip]] = [{} for _ in range(count)]
    for clip in clips.values():
        groups[stable_number(clip.key.partition("-")[0]) % count][clip.key] = clip
    cache = survey.ingest.path.parents[1]
    shards = tuple(
        Step(
            cache,
            stage,
            f"{index + 1}/{count}",
            identity,
            {"footage": digest(sorted(group))},
            parts=settings.parts(),
            arguments={"settings": settings, "clips": [group[key] for key in sorted(group)]},
        )
        for index, group in enumerate(groups)
        if group
    )
    keys = {clip_id: clip.key for clip_id, clip in clips.items()}
    return Step(
        cache, stage, "", identity, {"clips": digest(keys)}, shards=shards, arguments={"keys": keys}
    )
