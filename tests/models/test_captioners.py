"""What Seq2Seq, LSTM-PE, S2VT, GFN and Fusion must all do."""

import dataclasses

import pytest
import torch
from torch.nn import functional as F

from syncap.models.concepts import ConceptDetector
from syncap.models.fusion import Fusion
from syncap.models.gfn import Gfn, coarse_classes
from syncap.models.interface import PAD, Stream
from syncap.models.layers import teacher_forcing
from syncap.models.lstm_pe import LstmPe
from syncap.models.recurrent import Ensemble
from syncap.models.ridge import KernelRidge, mean_features
from syncap.models.s2vt import S2vt
from syncap.models.search import Decoded, greedy
from syncap.models.seq2seq import Seq2Seq
from tests.models import factories
from tests.models.factories import fit, with_more_padding

SIZES = dataclasses.replace(
    factories.SIZES, streams=factories.SIZES.streams | {"regions": (2, 5), "triples": (3, 9)}
)
CLASSES = coarse_classes(["<pad>", "<start>", "<end>", "<unknown>", "NN", "VBZ", "DT", "FW"])


def random_batch(rows=5, clips=3):
    """The exemplar is the caption, as GFN has it in training."""
    batch = factories.random_batch(rows, clips, SIZES)
    triples = F.one_hot(torch.arange(clips)[:, None] + torch.tensor([0, 2, 4]), 9).float()
    batch.streams["triples"] = Stream(triples, torch.full((clips,), 3))
    return batch._replace(exemplars=batch.captions)


def vectors():
    return torch.randn(SIZES.words, 5) * (torch.arange(SIZES.words) > 3)[:, None]


def lstm_pe(**changes):
    options = {"constraints": "decoder", "attention": True, "path": True} | changes
    return LstmPe(SIZES, vectors(), torch.arange(3, 12), width=16, dropout=0, **options)


def fusion(members=1, dangling=()):
    remembered = {name: torch.randn(8, SIZES.streams[name][1]) for name in ("frames", "motion")}
    marked = torch.isin(torch.arange(SIZES.words), torch.tensor(dangling))
    memory, shares = KernelRidge(remembered), torch.rand(8, 10)
    network = Fusion(memory, shares, vectors(), marked, members=members, width=16, dropout=0)
    return network.eval()


NETWORKS = {
    "seq2seq": lambda: Seq2Seq(SIZES, ["frames", "motion"], 16, 0),
    "css": lstm_pe,
    "css_sr": lambda: lstm_pe(constraints="none"),
    "css_e": lambda: lstm_pe(constraints="encoder"),
    "css_n": lambda: lstm_pe(attention=False),
    "css_e_n": lambda: lstm_pe(constraints="encoder", attention=False),
    "css_no_path": lambda: lstm_pe(path=False),
    "s2vt": lambda: Ensemble([S2vt(SIZES, "frames", 16, 0)]),
    "gfn": lambda: Gfn(SIZES, ["frames"], CLASSES, 16, 0, 0),
    "gfn_two_streams": lambda: Gfn(SIZES, ["frames", "motion"], CLASSES, 16, 0, 0),
    "fusion": fusion,
}
each_network = pytest.mark.parametrize("make", NETWORKS.values(), ids=NETWORKS)


def stepped(network, batch):
    """The log-probabilities (steps, rows, words) of decoding the captions word by word."""
    context, state = network.begin(batch)
    found = []
    for words in teacher_forcing(*batch.captions[:2])[0].T:
        logits, state = network.step(words, context, state)
        found.append(logits.log_softmax(1))
    return torch.stack(found)


@each_network
def test_stepping_equals_teacher_forcing(make):
    batch, network = random_batch(), make()
    targets = teacher_forcing(*batch.captions[:2])[1]
    log_probs = stepped(network, batch).permute(1, 2, 0)
    total = F.nll_loss(log_probs, targets, ignore_index=PAD, reduction="sum")
    torch.testing.assert_close(network.losses(batch, 0)["words"], total / len(targets))


@pytest.mark.parametrize(
    "make", [*NETWORKS.values(), lambda: ConceptDetector(SIZES, torch.rand(SIZES.words), 8, 0)]
)
def test_padding_changes_nothing(make):
    batch, network = random_batch(), make()
    padded = with_more_padding(batch)
    torch.testing.assert_close(network.losses(padded, 0), network.losses(batch, 0))


@each_network
def test_it_learns_each_clips_caption(make):
    batch = random_batch(4, 4)
    network = fit(make(), batch, 100)
    assert greedy(network, batch).lists() == Decoded(*batch.captions[:2]).lists()


@each_network
def test_a_gpu_may_replay_its_steps(make):
    assert make().replayable


@pytest.mark.parametrize("constraints", ["decoder", "encoder", "none"])
def test_only_lstm_sr_ignores_the_regions(constraints):
    batch, network = random_batch(), lstm_pe(constraints=constraints)
    before = stepped(network, batch)
    batch.streams["regions"].values.normal_()
    assert torch.equal(stepped(network, batch), before) == (constraints == "none")


def test_gfn_learns_the_tags_first_and_then_follows_the_exemplars():
    batch, network = random_batch(), Gfn(SIZES, ["frames"], CLASSES, 8, 0, tag_epochs=1)
    assert [list(network.losses(batch, epoch)) for epoch in (0, 1)] == [["tags"], ["tags", "words"]]
    nouns = batch.exemplars._replace(tags=torch.full_like(batch.exemplars.tags, 4))
    other = batch._replace(exemplars=nouns)
    assert not torch.allclose(stepped(network, other), stepped(network, batch))


def test_an_ensemble_averages_its_members_probabilities():
    batch, members = random_batch(), [S2vt(SIZES, name, 8, 0) for name in ("frames", "motion")]
    mean = sum(stepped(member, batch).exp() for member in members) / 2
    torch.testing.assert_close(stepped(Ensemble(members), batch).exp(), mean)


def test_fusion_never_ends_on_a_dangling_word():
    batch = random_batch(4, 4)
    last = batch.captions.words[0, batch.captions.lengths[0] - 1].item()
    network = fit(fusion(2, [last]), batch, 30)
    assert all(words[-1] != last or len(words) == 32 for words in greedy(network, batch).lists())


def test_a_remembered_clip_is_predicted_as_if_it_were_new():
    torch.manual_seed(0)
    clips = Stream(torch.randn(12, 2, 30), torch.full((12,), 2))
    first = {"frames": Stream(clips.values[:1], clips.lengths[:1])}
    means = mean_features({"frames": clips})
    whole = KernelRidge(means)
    # The same keys but the first: leaving a clip out does not move the centre.
    without = KernelRidge({"frames": means["frames"][1:]})
    without.centre, without.keys = whole.centre, whole.keys[1:]
    without.inverse = whole.inverse.inverse()[1:, 1:].inverse()
    for ours, plain in zip(whole(first), without(first), strict=True):
        torch.testing.assert_close(ours, F.pad(plain, (1, 0)))
