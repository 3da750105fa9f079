"""The code that stages call to make their artifacts, each name imported when it is first used.

So planning and `--help` load neither torch nor Arrow. To add a name, add its import: mypy and
import-linter read the list as it stands, and `__getattr__` carries out one line at a time.
"""

# ruff: noqa: F401

import ast
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from syncap.captioning.generate import generate
    from syncap.corpora.features import ImportedFeatures
    from syncap.corpora.ingest import ingest
    from syncap.demo.render import render_demo
    from syncap.metrics.evaluate import evaluate, evaluate_people
    from syncap.metrics.match import picture_embedder
    from syncap.motion.train import train_motion
    from syncap.motion.tsn import extract_motion
    from syncap.report.build import build_report
    from syncap.roles.crf import predict_triples, train_crf
    from syncap.roles.mine import mine_roles
    from syncap.storage.rejects import REJECTS, count_by_reason, read_rejects, write_rejects
    from syncap.storage.tables import read_table, table_digest, write_table
    from syncap.syntax.annotate import parse_table
    from syncap.syntax.train import train_parser
    from syncap.training.train import train
    from syncap.video.imported import import_features
    from syncap.video.revisions import key_suffixes
    from syncap.video.shards import collect, write_shard
    from syncap.vlm.descriptions import describe_clips
    from syncap.vlm.train import train_adapter
    from syncap.words.vocabulary import build_vocabulary
else:
    _MODULES = {
        name.name: line.module
        for line in ast.walk(ast.parse(Path(__file__).read_bytes()))
        if isinstance(line, ast.ImportFrom)
        for name in line.names
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"{_MODULES[name]}:{name}")
