"""`syncap score`: the pipeline's metrics for anyone's captions."""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any

from rich.console import Console

from syncap.cli.options import add_device
from syncap.errors import SyncapError
from syncap.metrics.evaluate import stored_pictures
from syncap.metrics.files import read_references, read_results
from syncap.metrics.java import MeteorProgram
from syncap.metrics.registry import ALIGNMENT_PRIOR, PEOPLE
from syncap.metrics.scoring import Scoring
from syncap.metrics.settings import MetricSettings
from syncap.metrics.table import score_table
from syncap.progress import log
from syncap.setting import typed, updated
from syncap.storage.runs import RECORD, RunRecord
from syncap.syntax.settings import SyntaxSettings, upgraded
from syncap.words.settings import WordSettings

_SECTIONS: dict[str, Any] = {
    "metrics": MetricSettings,
    "words": WordSettings,
    "syntax": SyntaxSettings,
}
# For each section: its options here, and the settings that they stand for.
_OPTIONS = {
    "metrics": {field.name: field.name for field in dataclasses.fields(MetricSettings)},
    "words": {"glove": "glove", "word_model": "model"},
    "syntax": {
        "parser": "parser",
        "parser_weights": "weights",
        "parser_grammar": "grammar",
        "parser_models": "models",
        "max_words": "max_words",
    },
}
_PATHS = {"glove", "model", "models", "encoder", "fluency_model", "match_model"}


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
        fields = {field.name: field for field in dataclasses.fields(_SECTIONS[section])}
        for option, name in options.items():
            default = (
                "" if fields[name].default is None else f" (default: {typed(fields[name].default)})"
            )
            parser.add_argument(
                f"--{option.replace('_', '-')}",
                metavar="VALUE",
                help=fields[name].metadata["help"].replace("%", "%%") + default,
            )


def run(args: argparse.Namespace) -> None:
    references = read_references(args.references)
    paths = [path for path in (args.results, args.against) if path]
    files = [read_results(path, references, args.several) for path in paths]
    record = next(filter(None, map(_run_of, paths)), None)
    given = {option for section in _OPTIONS.values() for option in section}
    given = {option for option in given if getattr(args, option) is not None}
    metrics, words, syntax = (_section(name, args, record) for name in _OPTIONS)
    second = args.second_parser or bool(record and record.settings["run"]["second_parser"])
    _refuse_unused(given, args, metrics, any(file.exemplars for file in files))
    if metrics.uses_meteor():
        MeteorProgram().fetch()
    if record:
        log.info("Unless an option says otherwise, the settings are those of %s.", record.folder)
    pictures = None
    if record and not args.videos and metrics.match_frames:
        pictures = stored_pictures(record.artifact("EmbedTestClips"))
        if pictures is None and any(step["stage"] == "EmbedTestClips" for step in record.steps):
            log.warning("The run's pictures have left the cache. For match, add --videos.")
    everything = args.all or bool(given & {"glove", "word_model", "fluency_model"})
    everything |= "fluency_sample" in given and metrics.fluency_sample > 0
    results = Scoring(
        references, metrics, words, syntax, second, everything, args.device, args.videos, pictures
    ).score(*files)
    for role, path in zip(("results", "against"), paths, strict=False):
        if (own := _run_of(path)) and own.settings.get(f"system.{path.stem}", {}).get("alignment"):
            results[role]["notes"].append(ALIGNMENT_PRIOR)
    if args.json:
        _print_json(results)
    else:
        titles = _titles(paths)
        Console().print(score_table({titles[role]: result for role, result in results.items()}))


def _run_of(path: Path) -> RunRecord | None:
    """The run that wrote a file of outputs, if the file is still in that run's folder."""
    for folder in path.absolute().parents[:2]:
        if folder.name in ("outputs", "results", "scores") and (folder.parent / RECORD).is_file():
            return RunRecord.read(folder.parent.resolve())
    return None


def _section(name: str, args: argparse.Namespace, record: RunRecord | None) -> Any:
    """A section's defaults, under the run's values, under the options."""
    values = {key: getattr(args, option) for option, key in _OPTIONS[name].items()}
    values = {key: text for key, text in values.items() if text is not None}
    runs = {}
    # Another parser, or other vectors, stand in for all that the run says of them.
    if record and (name == "metrics" or values.keys() <= {"max_words", "grammar"}):
        # Its paths are from the folder where it was started, as its root is.
        root, found = Path(record.settings["run"]["root"]), record.folder.parents[1]
        start = next((one for one in found.parents if one / root == found), Path())
        start = Path() if root.is_absolute() else start
        stored = record.settings[name]
        for key, value in (upgraded(stored) if name == "syntax" else stored).items():
            is_path = key in _PATHS and value and (start / value).exists()
            runs[key] = str(start / value) if is_path else value
    return updated(_SECTIONS[name](), runs | values, "score:")


def _refuse_unused(
    given: set[str], args: argparse.Namespace, metrics: MetricSettings, exemplars: bool
) -> None:
    given = given | {option for option in ("second_parser", "videos") if getattr(args, option)}
    judge = {"match_model", "match_frames"} if metrics.match_frames else {"match_model"}
    unused = {
        "outputs with no column 'exemplar'": set()
        if exemplars
        else {*_OPTIONS["syntax"], "second_parser"},
        "no --videos": set() if args.videos else judge,
        "--match-frames 0": set() if metrics.match_frames else {"videos", "match_model"},
        "--fluency-sample 0": set() if metrics.fluency_sample else {"fluency_model"},
        "--glove": {"word_model"} if args.glove else set(),
    }
    for cause, options in unused.items():
        for option in sorted(given & options):
            raise SyncapError(
                f"--{option.replace('_', '-')} has no effect with {cause}. Leave it out."
            )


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
