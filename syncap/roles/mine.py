"""Role and motion labels, derived from the captions' trees since no corpus has them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from syncap.roles.heads import Triple, read_triple
from syncap.roles.settings import RoleSettings
from syncap.storage.tables import read_table, write_table
from syncap.syntax.trees import read_tree

ROLES = "roles.parquet"
MOTIONS = "motions.parquet"

_STATES = {"be", "have"}
_ROLE_SCHEMA = pa.schema([(name, pa.string()) for name in ("clip_id", "split", *Triple._fields)])
_MOTION_SCHEMA = pa.schema(
    [*((name, pa.string()) for name in ("clip_id", "split", "label")), ("weight", pa.float64())]
)


def mine_roles(captions: Path, settings: RoleSettings, out: Path) -> None:
    """Write each caption's triple, and each clip's motion classes with weights that sum to 1."""
    rows = read_table(captions, ["clip_id", "split", "tree"]).to_pylist()
    trees = {row["tree"] for row in rows}
    triples = {tree: read_triple(read_tree(tree)) if tree else Triple() for tree in trees}
    for row in rows:
        row.update(triples[row.pop("tree")]._asdict())
    write_table(pa.Table.from_pylist(rows, _ROLE_SCHEMA), out / ROLES)

    classes = set(role_labels(rows, settings)["predicate"])
    moving = [row for row in rows if row["predicate"] in classes]
    counts = Counter((row["clip_id"], row["split"], row["predicate"]) for row in moving)
    totals = Counter(row["clip_id"] for row in moving)
    motions = [
        {"clip_id": clip, "split": split, "label": label, "weight": count / totals[clip]}
        for (clip, split, label), count in sorted(counts.items())
    ]
    write_table(pa.Table.from_pylist(motions, _MOTION_SCHEMA), out / MOTIONS)


def role_labels(rows: Sequence[dict[str, str]], settings: RoleSettings) -> dict[str, list[str]]:
    """Each role's commonest words in the training captions, in alphabetical order."""
    training = [row for row in rows if row["split"] == "train"]
    verbs = (row["predicate"] for row in training if row["predicate"] not in _STATES)
    return {
        "subject": _commonest((row["subject"] for row in training), settings.subjects),
        "predicate": _commonest(verbs, settings.motions),
        "object": _commonest((row["object"] for row in training), settings.objects),
    }


def _commonest(words: Iterable[str | None], count: int) -> list[str]:
    ranked = Counter(sorted(word for word in words if word)).most_common(count)
    return sorted(word for word, _ in ranked)
