"""Stopping a run that has lost too many of its clips."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from syncap.corpora.coverage import require_coverage
from syncap.errors import SyncapError
from syncap.plan.graph import Plan
from syncap.plan.publish import unpublish
from syncap.progress import log

if TYPE_CHECKING:
    from syncap.storage.rejects import Reject


def check_losses(plan: Plan, stream: Path | None = None) -> None:
    """Hold the clips lost by ingest, and by the stream in the folder `stream`, to `max_missing`."""
    summary, own = plan.survey.summary, []
    if stream:
        from syncap.storage.rejects import read_rejects

        own = read_rejects(stream)
    kept = sum(summary["kept"].values()) - len(own)
    hint = _misread_time(plan, own)
    try:
        require_coverage({"": kept}, summary["totals"], plan.settings.dataset.max_missing)
    except SyncapError as error:
        raise SyncapError(f"{error}{_list_losses(plan, own)}{hint}") from None
    if own:
        log.info("Clips that can't be read: %s. rejects.parquet says why.%s", len(own), hint)


def _misread_time(plan: Plan, lost: list[Reject]) -> str:
    """A line on a clip that starts a whole number of minutes in, and past its video's end."""
    late = {row.clip_id for row in lost if row.reason == "times outside the video"}
    for clip_id, _, start, _ in plan.survey.summary["clips"]:
        if clip_id in late and start and not start % 60:
            hours, minutes = divmod(int(start) // 60, 60)
            return (
                f"\n{clip_id} starts at {hours:02}:{minutes:02}:00, past its video's end. A "
                f"spreadsheet makes that of a typed {hours}:{minutes:02}: write times in seconds."
            )
    return ""


def _list_losses(plan: Plan, own: list[Reject]) -> str:
    """Write the run's rejects, which no finished stage will, and sum them up by reason."""
    from syncap.storage.rejects import REJECTS, read_rejects, write_rejects

    rows = read_rejects(plan.survey.ingest.path) + own
    unpublish(plan, REJECTS)
    write_rejects(rows, plan.run)
    clips = [row for row in rows if row.kind == "clip"]
    first = {row.reason: row.clip_id for row in reversed(clips)}
    counts = Counter(row.reason for row in clips).most_common()
    causes = "".join(f"\n  {n:,} × {reason}, such as {first[reason]}" for reason, n in counts)
    return f"{causes}\n{plan.run / REJECTS} lists each one."
