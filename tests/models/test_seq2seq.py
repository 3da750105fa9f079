import torch
from torch.nn import functional as F

from models.interface import PAD
from models.layers import teacher_forcing
from models.search import Decoded, greedy
from models.seq2seq import Seq2Seq
from tests.models.factories import SIZES, fit, random_batch, with_more_padding


def test_the_loss_is_what_stepping_gives():
    batch, network = random_batch(), Seq2Seq(SIZES, ["frames", "motion"], 8, 0)
    context, state = network.begin(batch)
    inputs, targets = teacher_forcing(*batch.captions[:2])
    total = 0
    for words, wanted in zip(inputs.T, targets.T, strict=True):
        logits, state = network.step(words, context, state)
        total += F.cross_entropy(logits, wanted, ignore_index=PAD, reduction="sum")
    torch.testing.assert_close(network.losses(batch, 0)["words"], total / len(inputs))


def test_padding_changes_nothing():
    batch, network = random_batch(), Seq2Seq(SIZES, ["frames", "motion"], 8, 0)
    padded = with_more_padding(batch)
    torch.testing.assert_close(network.losses(padded, 0), network.losses(batch, 0))


def test_it_learns_each_clips_caption():
    batch = random_batch(4, 4)
    network = fit(Seq2Seq(SIZES, ["frames"], 16, 0), batch, 80)
    assert greedy(network, batch).lists() == Decoded(*batch.captions[:2]).lists()
