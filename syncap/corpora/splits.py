"""Splits and trial subsets from hashes of ids, so that adding clips moves no other clip."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from syncap.corpora.annotations import SPLITS, Entry
from syncap.storage.digests import stable_number

HELD_OUT = 0.1
"""The share that goes to each of validation and test, where they have to be made."""


def divide(
    keys: Collection[str], made: Sequence[str], seed: int, usable: Collection[str] | None = None
) -> dict[str, str]:
    """Each key's split: `train`, or one of `made`.

    A split that chance leaves without a usable key takes one from the largest that can spare it.
    """
    numbers = {key: stable_number("split", seed, key) for key in keys}
    tenths = {0: "test", 1: "val"}
    splits = {}
    for key, number in numbers.items():
        split = tenths.get(int(number / 2**64 / HELD_OUT), "train")
        splits[key] = split if split in made else "train"
    members: dict[str, list[str]] = {split: [] for split in ("train", *made)}
    for key in keys if usable is None else usable:
        members[splits[key]].append(key)
    for split, own in members.items():
        largest = max(members.values(), key=len)
        if not own and len(largest) > (0 if split == "train" else 1):
            key = min(largest, key=numbers.__getitem__)
            largest.remove(key)
            own.append(key)
            splits[key] = split
    return splits


def complete_splits(entries: Collection[Entry], seed: int) -> list[str]:
    """Give every clip a split, carving absent splits out of training by group. Returns notes."""
    notes = []
    given: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.split:
            given[entry.group].add(entry.split)
    if mixed := [group for group, splits in given.items() if len(splits) > 1]:
        notes.append(
            f"Source videos or groups with clips in two splits: {len(mixed):,}, such as "
            f"'{mixed[0]}'. The splits are kept as given."
        )
    blank = [entry for entry in entries if not entry.split]
    for entry in blank:
        entry.split = min(given.get(entry.group, ["train"]), key=SPLITS.index)
    if blank and given:
        notes.append(f"Clips with no split: {len(blank):,}. They join their group, or training.")
    present = {entry.split for entry in entries}
    made = [split for split in ("test", "val") if split not in present]
    training = [entry for entry in entries if entry.split == "train"]
    if made and training:
        usable = [entry for entry in training if not entry.fault]
        groups = {entry.group for entry in training}
        splits = divide(groups, made, seed, {entry.group for entry in usable})
        for entry in training:
            entry.split = splits[entry.group]
        counts = Counter(entry.split for entry in usable)
        moved = " and ".join(f"{counts[split]:,} to {split}" for split in reversed(made))
        notes.append(
            f"No {' or '.join(reversed(made))} split is given. Of the {len(usable):,} usable "
            f"{'training ' if given else ''}clips, whole videos or groups went: {moved}."
        )
    return notes


def trial_subset(entries: Sequence[Entry], limit: int, seed: int) -> list[Entry]:
    """`limit` of `entries`, in their order: a few from each split, the rest in proportion."""
    members: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: stable_number("limit", seed, entry.group)):
        members[entry.split].append(entry)
    places = {
        entry.clip_id: (min(rank, 2), rank / len(own))  # Each split's first two come before all.
        for own in members.values()
        for rank, entry in enumerate(own)
    }
    kept = set(sorted(places, key=lambda clip_id: (places[clip_id], clip_id))[:limit])
    return [entry for entry in entries if entry.clip_id in kept]
