"""Which words stand next to each other in the training text."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from syncap.models.interface import END, START
from syncap.storage.tensors import read_tensors, write_tensors
from syncap.training.data import TrainingData

_FILE = "pairs.safetensors"


def learn_pairs(data: TrainingData, learnt: Path) -> None:
    """Store each pair of neighbouring word ids, with START and END, of captions and exemplars."""
    pairs = {
        pair
        for table in (data.captions, data.exemplars)
        for chunk in table.to_batches(10_000)
        for tokens in chunk["tokens"].to_pylist()
        for pair in pairwise([START, *data.vocabulary.words.ids(tokens), END])
    }
    write_tensors({"pairs": torch.tensor(sorted(pairs), dtype=torch.int32)}, learnt / _FILE)


class WordPairs:
    def __init__(self, learnt: Path, words: int) -> None:
        first, second = read_tensors(learnt / _FILE)[0]["pairs"].numpy().T
        self._seen = csr_array((np.ones(len(first), bool), (first, second)), (words, words))

    def __call__(self, words: Tensor) -> Tensor:
        """(rows, vocabulary): true for the words that have been seen after `words` (rows,)."""
        return torch.from_numpy(self._seen[words.cpu().numpy()].toarray()).to(words.device)
