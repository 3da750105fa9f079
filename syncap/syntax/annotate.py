"""Adding tokens, tags and trees to a table of sentences."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from syncap.storage.digests import digest
from syncap.storage.rejects import Reject, write_rejects
from syncap.storage.tables import read_table, table_stamp, write_table
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.parsers import chunks_to_parse, load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.tokens import tokenize
from syncap.syntax.trees import syntax_tokens

_STRINGS = pa.list_(pa.string())
_PARSED = pa.schema(
    [("tokens", _STRINGS), ("pos", _STRINGS), ("tree", pa.string()), ("syntax_tokens", _STRINGS)]
)


def parse_table(
    source: Path,
    column: str,
    kind: str,
    *,
    settings: SyntaxSettings,
    known: Sequence[Path],
    device: str,
    work: Path,
    out: Path,
) -> None:
    """Write `source` with the columns tokens, pos, tree and syntax_tokens, and the rejects.

    A `caption` or an `exemplar` with no words or too many is rejected, except that a long
    validation or test caption stays, unparsed, as a reference. An `output` is never rejected.
    The trees of the `known` tables, parsed by the same parser, are used again.
    """
    table = read_table(source)
    facts = {key: value for key, value in table_stamp(table, source).items() if key == "seen_clips"}
    texts = table[column].cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    tokens = pa.array([tokenize(text) for text in texts.dictionary.to_pylist()], _STRINGS)
    keys, lengths = _keys(tokens), pc.list_value_length(tokens)
    limit = MOST_WORDS if kind == "output" else settings.max_words
    wanted = keys.filter(pc.less_equal(lengths, limit)).unique()

    parts = [_rows_among(path, wanted) for path in known]
    for part in parts:
        wanted = wanted.filter(pc.invert(pc.is_in(wanted, _keys(part["tokens"]))))
    parts += _parse([key.split() for key in wanted.to_pylist()], settings, device, work)
    parsed = pa.concat_tables([_PARSED.empty_table(), *parts])

    places = pc.index_in(keys, _keys(parsed["tokens"]))
    added = parsed.take(places).set_column(0, "tokens", tokens).take(texts.indices)
    table = table.drop_columns([name for name in _PARSED.names if name in table.column_names])
    for name in _PARSED.names:
        table = table.append_column(name, added[name])
    lost = _lost(table, kind, limit)
    facts["parser"] = settings.identity()
    write_table(table.filter(pc.invert(lost)), out / source.name, **facts)
    write_rejects(_rejects(table.filter(lost), column, kind), out)


def _lost(table: pa.Table, kind: str, limit: int) -> pa.ChunkedArray:
    """Which rows leave the table."""
    lengths = pc.list_value_length(table["tokens"])
    too_long = pc.greater(lengths, limit)
    if kind == "caption":
        too_long = pc.and_(too_long, pc.equal(table["split"], "train"))
    return pc.and_(pc.or_(pc.equal(lengths, 0), too_long), kind != "output")


def _rejects(lost: pa.Table, column: str, kind: str) -> Iterator[Reject]:
    for row in lost.select(["clip_id", column, "tokens"]).to_pylist():
        text, length = (row[column] or "")[:200], len(row["tokens"])
        if length:
            yield Reject(kind, row["clip_id"], "over [syntax] max_words", f"{length} words: {text}")
        else:
            yield Reject(kind, row["clip_id"], "no words", text)


def _keys(tokens: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pc.binary_join(tokens, " ")


def _rows_among(path: Path, keys: pa.Array) -> pa.Table:
    table = read_table(path, _PARSED.names).cast(_PARSED)
    return table.filter(pc.and_(table["tree"].is_valid(), pc.is_in(_keys(table["tokens"]), keys)))


def _parse(
    sentences: list[list[str]], settings: SyntaxSettings, device: str, work: Path
) -> Iterator[pa.Table]:
    """Parse in chunks, which `work` keeps for a run that is cut short."""
    for chunk in chunks_to_parse(sentences):
        path = work / f"{digest(chunk)}.parquet"
        if not path.exists():
            trees = load_parser(settings, device).parse(chunk)
            tags, tokens = [tree.tags() for tree in trees], list(map(syntax_tokens, trees))
            write_table(pa.table([list(chunk), tags, list(map(str, trees)), tokens], _PARSED), path)
        yield read_table(path).cast(_PARSED)
