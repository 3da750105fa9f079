"""Which videos the first release read wrongly, so that only their cached features are remade."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from syncap.progress import progress
from syncap.storage.atomic import atomic


def key_suffixes(files: Mapping[str, Path], memo: Path) -> dict[str, str]:
    """For each video, by its digest, what to append to its clips' keys: nothing, for most.

    Each is looked at once, and the answer is kept in `memo`.
    """
    known: dict[str, list[bool]] = {}
    with suppress(FileNotFoundError, ValueError):  # Losing this file costs only time.
        known = json.loads(memo.read_bytes())
    if new := [digest for digest in files if digest not in known]:
        from syncap.video.probe import probe  # FFmpeg would slow every plan.

        for digest in progress(new, "Reading headers", "files"):
            with suppress(OSError):  # The decoder reports it, and the next plan looks again.
                known[digest] = list(probe(files[digest]))
        with atomic(memo) as draft:
            draft.write_text(json.dumps(known))
    return {
        digest: "-r2" * revised + "-square" * anamorphic
        for digest in files
        for revised, anamorphic in [known.get(digest, [False, False])]
    }
