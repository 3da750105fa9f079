"""Stopping a run that has lost too many of its clips."""

from collections import Counter
from pathlib import Path

from syncap.corpora.coverage import require_coverage
from syncap.errors import SyncapError
from syncap.plan.graph import Plan
from syncap.plan.publish import unpublish
from syncap.progress import log


def check_losses(plan: Plan, stream: Path | None = None) -> None:
    """Hold the clips lost by ingest, and by the stream in the folder `stream`, to `max_missing`."""
    summary, own = plan.survey.summary, []
    if stream:
        from syncap.storage.rejects import read_rejects

        own = read_rejects(stream)
    kept = sum(summary["kept"].values()) - len(own)
    try:
        require_coverage({"": kept}, summary["totals"], plan.settings.dataset.max_missing)
    except SyncapError as error:
        raise SyncapError(f"{error}{_list_losses(plan, own)}") from None
    if own:
        log.info("Clips that can't be read: %s. rejects.parquet says why.", len(own))


def _list_losses(plan: Plan, own: list) -> str:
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
