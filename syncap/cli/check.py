"""`syncap check`: what a run would read and reject, before any heavy work."""

import argparse
import csv
import dataclasses
import sys
from collections import Counter, defaultdict

from syncap.cli.options import add_config
from syncap.corpora.coverage import require_coverage, require_splits
from syncap.corpora.ingest import Corpus, ingest
from syncap.corpora.settings import DatasetSettings
from syncap.errors import SyncapError, inert
from syncap.setting import updated
from syncap.settings.load import load_settings

_PATHS = ("videos", "exemplars", "features")
_EXAMPLES = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "annotations",
        nargs="*",
        metavar="ANNOTATIONS",
        help="files or folders (default: the current configuration's [dataset])",
    )
    parser.add_argument(
        "--rows", action="store_true", help="print every row, tab-separated, before the summary"
    )
    add_config(parser)
    for field in dataclasses.fields(DatasetSettings):
        if field.name != "annotations":
            parser.add_argument(
                f"--{field.name.replace('_', '-')}",
                action="append" if field.name in _PATHS else "store",
                metavar="PATH" if field.name in _PATHS else "VALUE",
                help=field.metadata["help"].replace("; one a line", ""),
            )


def run(args: argparse.Namespace) -> None:
    settings = _settings(args)
    corpus = ingest(settings, lambda clip_id: True)
    if args.rows:
        _print_rows(corpus, with_exemplars=bool(settings.exemplars))
    print(*corpus.notes, sep="\n")
    if not settings.videos and not settings.features:
        print("No videos were looked for: give --videos for that.")
    _print_counts(corpus)
    _print_rejects(corpus)
    _print_verdict(corpus, settings.max_missing)


def _settings(args: argparse.Namespace) -> DatasetSettings:
    base = DatasetSettings()
    if args.config or args.set or not args.annotations:
        base = load_settings(args.config, args.set).dataset
        if not (base.annotations or args.annotations):
            raise SyncapError(
                "The configuration has no [dataset], so a run would use the demo. "
                "Name the annotations to check, or a configuration with --config."
            )
    names = (field.name for field in dataclasses.fields(base))
    return updated(base, {name: value for name in names if (value := getattr(args, name))}, "check")


def _print_rows(corpus: Corpus, with_exemplars: bool) -> None:
    clips = {clip["clip_id"]: clip for clip in corpus.clips.to_pylist()}
    writer = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")

    def write(*cells: object) -> None:
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in cells])

    write("kind", *corpus.clips.column_names, "text")
    tables = {"caption": corpus.captions} | (
        {"exemplar": corpus.exemplars} if with_exemplars else {}
    )
    for kind, table in tables.items():
        rows = zip(table["clip_id"].to_pylist(), table["text"].to_pylist(), strict=True)
        for clip_id, text in rows:
            write(kind, *clips[clip_id].values(), text)
    blanks = [""] * (corpus.clips.num_columns - 1)
    for kind, clip_id, reason, detail in corpus.rejects:
        write(f"rejected {kind}", clip_id, *blanks, f"{reason}: {detail}".strip(": "))
    print()


def _print_counts(corpus: Corpus) -> None:
    columns = {
        "annotated": Counter(corpus.totals),
        "usable clips": Counter(corpus.clips["split"].to_pylist()),
        "captions": Counter(corpus.captions["split"].to_pylist()),
    }
    print(f"\n{'split':5}", *(f"{name:>13}" for name in columns))
    for split in corpus.totals:
        print(f"{split:5}", *(f"{counts[split]:13,}" for counts in columns.values()))
    print(f"{'all':5}", *(f"{counts.total():13,}" for counts in columns.values()))


def _print_rejects(corpus: Corpus) -> None:
    items = defaultdict(list)
    for kind, clip_id, reason, detail in corpus.rejects:
        items[f"{kind}, {reason}"].append(inert(clip_id or f"'{detail:.40}'"))
    print(f"\nRejects: {len(corpus.rejects):,}")
    for cause, names in items.items():
        more = ", ..." if len(names) > _EXAMPLES else ""
        print(f"{len(names):9,}  {cause}: {', '.join(names[:_EXAMPLES])}{more}")


def _print_verdict(corpus: Corpus, max_missing: float) -> None:
    kept = Counter(corpus.clips["split"].to_pylist())
    try:
        require_coverage(kept, corpus.totals, max_missing)
        require_splits(kept, corpus.totals)
    except SyncapError as error:
        print(f"\nA run would stop: {error}")
