"""`syncap score`: the pipeline's metrics for anyone's captions."""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any

from rich.console import Console

from syncap.cli.options import add_device
from syncap.metrics.files import read_references, read_results
from syncap.metrics.java import MeteorProgram
from syncap.metrics.registry import PEOPLE
from syncap.metrics.scoring import Scoring
from syncap.metrics.settings import MetricSettings
from syncap.metrics.table import score_table
from syncap.progress import log
from syncap.setting import updated
from syncap.syntax.settings import SyntaxSettings
from syncap.words.settings import WordSettings

# For each section of the settings: its options here, and the settings that they stand for.
_OPTIONS: dict[type, dict[str, str]] = {
    MetricSettings: {field.name: field.name for field in dataclasses.fields(MetricSettings)},
    WordSettings: {"glove": "glove", "word_model": "model"},
    SyntaxSettings: {"parser": "parser", "parser_models": "models", "max_words": "max_words"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        type=Path,
        help="COCO results JSON, or a table with the columns clip_id and caption; "
        "with a column exemplar too, every metric is computed",
    )
    parser.add_argument(
        "references",
        type=Path,
        nargs="+",
        help="COCO annotations, or annotations in any layout that a run reads",
    )
    parser.add_argument(
        "--against", type=Path, metavar="RESULTS", help="a second file, for a paired test"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.add_argument(
        "--several", action="store_true", help="allow several captions a clip without exemplars"
    )
    parser.add_argument(
        "--all", action="store_true", help="compute cos, log_ppl and sense without exemplars too"
    )
    parser.add_argument(
        "--videos",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="the clips' videos, to compute match; may be given several times",
    )
    parser.add_argument("--second-parser", action="store_true", help="compute ted_second too")
    add_device(parser)
    for section, options in _OPTIONS.items():
        fields = {field.name: field for field in dataclasses.fields(section)}
        for option, name in options.items():
            default = "" if fields[name].default is None else f" (default: {fields[name].default})"
            parser.add_argument(
                f"--{option.replace('_', '-')}",
                metavar="VALUE",
                help=fields[name].metadata["help"].replace("%", "%%") + default,
            )


def run(args: argparse.Namespace) -> None:
    metrics, words, syntax = (_section(section, args) for section in _OPTIONS)
    references = read_references(args.references)
    paths = filter(None, [args.results, args.against])
    files = [read_results(path, references, args.several) for path in paths]
    if metrics.uses_meteor():
        MeteorProgram().fetch()
    scoring = Scoring(
        references, metrics, words, syntax, args.second_parser, args.all, args.device, args.videos
    )
    results = scoring.score(*files)
    if args.json:
        _print_json(results)
    else:
        titles = _titles([file.path for file in files])
        Console().print(score_table({titles[role]: result for role, result in results.items()}))


def _section(section: type, args: argparse.Namespace) -> Any:
    given = {name: getattr(args, option) for option, name in _OPTIONS[section].items()}
    return updated(section(), {key: text for key, text in given.items() if text}, "score:")


def _titles(paths: list[Path]) -> dict[str, str]:
    """The columns' titles by role. The files have the shortest names that tell them apart."""
    others = {"difference": "difference", "people": PEOPLE}
    for titles in ([path.name for path in paths], [str(path) for path in paths]):
        if len({*titles, *others.values()}) == len(paths) + len(others):
            return dict(zip(("results", "against"), titles, strict=False)) | others
    return {"results": "first", "against": "second"} | others


def _print_json(results: dict[str, dict[str, Any]]) -> None:
    """The scores stand at the top level. Notes go to standard error too, to be seen in a pipe."""
    flat = {role: {**result.pop("scores"), **result} for role, result in results.items()}
    first = flat.pop("results")
    for note in first["notes"]:
        log.warning("%s", note)
    print(json.dumps(first | flat, indent=1))
