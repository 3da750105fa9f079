"""Whether enough of a dataset is usable. Planning calls these, so they import nothing heavy."""

from collections.abc import Mapping

from syncap.errors import SyncapError


def require_coverage(
    kept: Mapping[str, int], totals: Mapping[str, int], max_missing: float
) -> None:
    """Refuse a dataset that has lost more than `max_missing` of its clips, or all of them."""
    total = sum(totals.values())
    lost = total - sum(kept.values())
    if lost == total:
        raise SyncapError(
            f"None of the {total:,} clips is usable. Check that [dataset] videos (or features) "
            "holds the names that the annotations use; `syncap check` lists the reasons."
        )
    if lost / total > max_missing:
        raise SyncapError(
            f"{lost:,} of {total:,} clips ({lost / total:.1%}) are lost, and [dataset] max_missing "
            f"is {max_missing:g}. Restore them (`syncap check` lists the reasons), or raise it."
        )


def require_splits(kept: Mapping[str, int], totals: Mapping[str, int]) -> None:
    """Refuse to train on a dataset with an empty split."""
    for split, total in totals.items():
        if not kept.get(split):
            raise SyncapError(
                f"All {total:,} clips of the {split} split are lost. Restore some of them; "
                "`syncap check` lists the reasons."
                if total
                else f"The {split} split has no clips, and training needs train, val and test. "
                "Annotate at least three usable videos, one or more of them for training."
            )
