"""Streams and roles for the toy corpus, in which the objects name a clip's animal."""

import numpy as np
import pyarrow as pa

from syncap.roles.crf import train_crf
from syncap.roles.mine import mine_roles
from syncap.roles.settings import RoleSettings
from syncap.storage.features import FeatureWriter
from syncap.storage.tables import write_table
from tests.training.factories import ANIMALS, animal


def fit_crf(folder, captions, clips, motion=lambda clip: 0, classes=("run",)):
    """Mine `captions` and fit a CRF. `clips` maps ids to splits. Gives the CRF's folder."""
    streams = {name: folder / f"{name}.h5" for name in ("actions", "objects")}
    with (
        FeatureWriter(streams["actions"], classes=classes) as actions,
        FeatureWriter(streams["objects"]) as objects,
    ):
        for clip in clips:
            actions.add(clip, np.eye(len(classes))[[motion(clip)]])
            objects.add(clip, np.eye(len(ANIMALS))[[ANIMALS.index(animal(clip))]])
    table = pa.table({"clip_id": [*clips], "split": [*clips.values()], "group": [*clips]})
    write_table(table, folder / "clips.parquet")
    mine_roles(captions, RoleSettings(), folder)
    (out := folder / "fitted").mkdir()
    train_crf(folder, streams, folder / "clips.parquet", RoleSettings(), "cpu", out)
    return out
