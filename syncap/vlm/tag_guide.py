"""How well each token fits a template's next word, counted from an adapter's training sentences."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from syncap.models.vlm.decoding import Lexicon
from syncap.storage.tables import read_table, write_table
from syncap.syntax.trees import read_tree
from syncap.vlm.examples import Example
from syncap.vlm.templates import TAGS_OF

TAG_COUNTS = "tag_counts.parquet"

_PRIOR = {"NN": 0.4, "NNS": 0.1, "NNP": 0.1, "JJ": 0.15, "VBG": 0.05, "VBN": 0.05, "VBZ": 0.05}
"""One occurrence that every token is given, since the rare ones begin content words."""
_INSIDE_A_WORD = 0.6
"""For tokens that begin no word. If they were free, hyphens would serve to dodge a tag."""
_FLOOR = 0.01
"""Any token may stand anywhere at this price, so that truth can outvote a tag."""


def count_tags(
    examples: Iterable[Example], lexicon: Lexicon, start: Path | None, out: Path
) -> None:
    """Write how often each token begins a word of each tag, adding the counts in `start`."""
    starts_word, counts = lexicon.starts_word.tolist(), Counter[tuple[int, str]]()
    for example in examples:
        firsts = (token for token in example.tokens if starts_word[token])
        counts.update(zip(firsts, read_tree(example.tree).tags(), strict=True))
    for row in read_table(start / TAG_COUNTS).to_pylist() if start else ():
        counts[row["token"], row["tag"]] += row["count"]
    rows = [{"token": token, "tag": tag, "count": n} for (token, tag), n in sorted(counts.items())]
    write_table(pa.Table.from_pylist(rows), out / TAG_COUNTS)


def token_shares(folder: Path) -> dict[int, float]:
    """The share of the training sentences' words that each token begins."""
    counts = Counter[int]()
    for row in read_table(folder / TAG_COUNTS).to_pylist():
        counts[row["token"]] += row["count"]
    total = counts.total()
    return {token: count / total for token, count in counts.items()}


def tag_fits(folder: Path, lexicon: Lexicon) -> Tensor:
    """(symbols of `TAGS_OF`, tokens): log P(the symbol | the token)."""
    table = read_table(folder / TAG_COUNTS)
    tokens, tags, counts = (np.array(column) for column in table.to_pydict().values())
    size = len(lexicon.starts_word)
    totals = np.bincount(tokens, counts, size) + 1
    fits = np.zeros((len(TAGS_OF), size), np.float32)
    for symbol, allowed in enumerate(TAGS_OF):
        if allowed:
            own = np.bincount(tokens, counts * np.isin(tags, allowed), size)
            own += sum(_PRIOR.get(tag, 0) for tag in allowed)
            fits[symbol] = np.log(own / totals + _FLOOR)
    found = torch.tensor(fits, device=lexicon.starts_word.device)
    found[1:, ~lexicon.starts_word] = np.log(_INSIDE_A_WORD)
    return found
