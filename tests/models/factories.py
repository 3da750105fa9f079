"""Small random batches for the networks' tests."""

import torch
from torch.nn import functional as F

from syncap.models.interface import UNKNOWN, Batch, Sentences, Sizes, Spelling, Stream
from syncap.models.layers import real_steps

SIZES = Sizes(
    words=14,
    characters=10,
    tags=8,
    syntax=9,
    vector_width=5,
    streams={"frames": (4, 6), "motion": (3, 7)},
)


def random_ids(rows, longest, size):
    lengths = torch.randint(1, longest + 1, (rows,))
    ids = torch.randint(UNKNOWN + 1, size, (rows, int(lengths.max())))
    return ids * real_steps(lengths, ids.shape[1]), lengths


def random_sentences(rows, longest, sizes=SIZES):
    words, lengths = random_ids(rows, longest, sizes.words)
    real = words > 0
    spelling = Spelling(
        torch.randint(7, words.shape) * real,
        *random_ids(7, 4, sizes.characters),
        torch.randint(UNKNOWN, sizes.words, (7,)),
    )
    tags = torch.randint(UNKNOWN + 1, sizes.tags, words.shape) * real
    return Sentences(words, lengths, tags, random_ids(rows, 2 * longest, sizes.syntax)[0], spelling)


def random_batch(rows=5, clips=3, sizes=SIZES, seed=0):
    torch.manual_seed(seed)
    streams = {}
    for name, (steps, width) in sizes.streams.items():
        lengths = torch.randint(1, steps + 1, (clips,))
        values = torch.randn(clips, steps, width) * real_steps(lengths, steps)[..., None]
        streams[name] = Stream(values, lengths)
    captions, exemplars = random_sentences(rows, 4, sizes), random_sentences(rows, 6, sizes)
    return Batch(streams, torch.arange(rows) % clips, captions, exemplars)


def with_more_padding(batch):
    def widen(ids):
        return F.pad(ids, (0, 2))

    def padded(sentences):
        words, lengths, tags, syntax, spelling = sentences
        spelling = spelling._replace(
            types=widen(spelling.types), characters=widen(spelling.characters)
        )
        return Sentences(widen(words), lengths, widen(tags), widen(syntax), spelling)

    streams = {
        name: Stream(F.pad(values, (0, 0, 0, 3)), lengths)
        for name, (values, lengths) in batch.streams.items()
    }
    return Batch(streams, batch.clips, padded(batch.captions), padded(batch.exemplars))


def fit(network, batch, steps, rate=0.02):
    optimiser = torch.optim.Adam(network.parameters(), rate)
    for step in range(steps):
        optimiser.zero_grad()
        sum(network.losses(batch, step).values()).backward()
        optimiser.step()
    return network.eval()
