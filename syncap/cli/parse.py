"""`syncap parse`: a sentence a line in, a bracket tree a line out."""

import argparse
import sys
from pathlib import Path

from syncap.errors import SyncapError
from syncap.settings.fields import updated
from syncap.storage.text import read_text
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.settings import SyntaxSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="UTF-8 text, a sentence a line; - for stdin")
    parser.add_argument("--parser", choices=["compact", "stanza"], default="compact")
    parser.add_argument(
        "--weights", choices=["default", "second"], help="which shipped compact parser"
    )
    parser.add_argument("--models", metavar="DIR", help="your own compact parser or Stanza models")
    parser.add_argument("--encoder", metavar="DIR", help="a copy of the compact parser's encoder")
    parser.add_argument(
        "--pretokenized",
        action="store_true",
        help="split at spaces only, and keep the words as they are",
    )
    parser.add_argument("--device", default="auto", help="for Stanza: auto, cpu or cuda")


def run(args: argparse.Namespace) -> int:
    from syncap.progress import log, progress
    from syncap.syntax.parsers import chunks, load_parser
    from syncap.syntax.tokens import tokenize

    options = {name: getattr(args, name) for name in ("parser", "weights", "models", "encoder")}
    settings = updated(SyntaxSettings(), {k: v for k, v in options.items() if v}, "syncap parse")
    text = _standard_input() if str(args.file) == "-" else read_text(args.file)
    lines = text.removesuffix("\n").split("\n") if text else []
    sentences = [line.split() if args.pretokenized else tokenize(line) for line in lines]
    too_long = [row for row, words in enumerate(sentences) if len(words) > MOST_WORDS]
    for row in too_long:
        log.warning(
            "%s, line %d: %d words, and the parser takes at most %d, so its tree is left empty. "
            "Put one sentence on each line.",
            *(args.file, row + 1, len(sentences[row]), MOST_WORDS),
        )
        sentences[row] = []

    parser = load_parser(settings, args.device)
    with progress(None, "Parsing", "sentences", len(sentences)) as bar:
        for chunk in chunks(sentences):
            bar.write("\n".join(map(str, parser.parse(chunk))), file=sys.stdout)
            bar.update(len(chunk))
    return 1 if too_long else 0


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SyncapError(f"The standard input is not UTF-8 ({error}). Convert it.") from error
