"""`syncap parse`: a sentence a line in, a bracket tree a line out."""

import argparse
import sys
from itertools import batched
from pathlib import Path
from typing import get_args

from syncap.progress import log, progress
from syncap.setting import updated
from syncap.storage.text import read_lines, read_stream, split_lines
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.parsers import CHUNK, load_parser
from syncap.syntax.settings import Shipped, SyntaxSettings
from syncap.syntax.tokens import tokenize

_TOO_LONG = (
    "%s, line %d: %d words, and the parser takes at most %d, so its tree is left empty. "
    "Put one sentence on each line."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="text, a sentence a line; - for stdin")
    parser.add_argument("--parser", choices=["compact", "stanza"], default="compact")
    parser.add_argument("--weights", choices=get_args(Shipped), help="which shipped compact parser")
    parser.add_argument("--grammar", choices=["yes", "no"], help="no: judge each span alone")
    parser.add_argument("--models", metavar="DIR", help="your own compact parser or Stanza models")
    parser.add_argument("--encoder", metavar="DIR", help="a copy of the compact parser's encoder")
    parser.add_argument(
        "--pretokenized",
        action="store_true",
        help="split at spaces only, and keep the words as they are",
    )
    parser.add_argument("--device", default="auto", help="for Stanza: auto, cpu or cuda")


def run(args: argparse.Namespace) -> int:
    names = "parser", "weights", "grammar", "models", "encoder"
    options = {name: getattr(args, name) for name in names}
    settings = updated(SyntaxSettings(), {k: v for k, v in options.items() if v}, "syncap parse")
    if str(args.file) == "-":
        name = "The standard input"
        lines = split_lines(read_stream(sys.stdin.buffer, name), name)
    else:
        lines = read_lines(args.file)

    parser = load_parser(settings, args.device)
    too_long = False
    with progress(None, "Parsing", "sentences", len(lines)) as bar:
        for chunk in batched(enumerate(lines, 1), CHUNK, strict=False):
            sentences = []
            for number, line in chunk:
                words = line.split() if args.pretokenized else tokenize(line)
                if len(words) > MOST_WORDS:
                    log.warning(_TOO_LONG, args.file, number, len(words), MOST_WORDS)
                    words, too_long = [], True
                sentences.append(words)
            bar.write("\n".join(map(str, parser.parse(sentences))), file=sys.stdout)
            bar.update(len(chunk))
    return 1 if too_long else 0
