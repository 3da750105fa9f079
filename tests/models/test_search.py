import itertools
from dataclasses import replace

import pytest
import torch

from syncap.models.interface import END, PAD, START, UNKNOWN, forbid
from syncap.models.layers import take, teacher_forcing
from syncap.models.search import beam_search, greedy, sample
from syncap.models.seq2seq import Seq2Seq
from tests.models.factories import SIZES, random_batch


def make_network(words=SIZES.words):
    torch.manual_seed(1)
    network = Seq2Seq(replace(SIZES, words=words), ["frames"], 8, 0).eval()
    for parameter in network.parameters():
        parameter.data *= 3
    network.output[-1].bias.data.zero_()[END] = 1
    return network


def log_prob(network, batch, row, words, ended=True):
    context, state = (take(part, slice(row, row + 1)) for part in network.begin(batch))
    inputs, targets = teacher_forcing(torch.tensor([words]), torch.tensor([len(words)]))
    total = 0
    for position in range(len(words) + ended):
        logits, state = network.step(inputs[:, position], context, state)
        total += forbid(logits, may_end=position > 0).log_softmax(1)[0, targets[0, position]]
    return total.item()


class NoRepeats:
    def begin(self, batch):
        return {"penalty": torch.zeros(len(batch.clips), SIZES.words)}

    def scores(self, state, position):
        return state["penalty"]

    def advance(self, state, words):
        return {"penalty": state["penalty"].scatter(1, words[:, None], -torch.inf)}


def test_a_beam_of_one_equals_greedy():
    network, batch = make_network(), random_batch(40, 40)
    captions = greedy(network, batch, 6).lists()
    assert len({len(words) for words in captions}) > 2
    assert beam_search(network, batch, 1, 6).best().lists() == captions


@pytest.mark.parametrize("penalty", [0, 1])
def test_a_wide_beam_ranks_every_caption(penalty):
    network, batch = make_network(words=6), random_batch(2)
    every = [list(c) for n in (1, 2, 3) for c in itertools.product((4, 5), repeat=n)]
    beams = beam_search(network, batch, 16, 3, length_penalty=penalty)
    for row in range(2):
        scores = [log_prob(network, batch, row, c) / (len(c) + 1) ** penalty for c in every]
        assert beams.scores[row, :14].tolist() == pytest.approx(sorted(scores)[::-1], abs=1e-4)
        assert beams.best().lists()[row] == every[scores.index(max(scores))]
        assert beams.lengths[row, 14:].tolist() == [0, 0]


def test_a_row_is_searched_alike_alone_and_in_a_batch():
    network, batch = make_network(), random_batch(6, 6)
    together = beam_search(network, batch, 3, 6)
    for row in range(6):
        alone = beam_search(network, batch._replace(clips=batch.clips[row : row + 1]), 3, 6)
        assert torch.equal(alone.words[0], together.words[row])


def test_captions_are_never_empty_and_hold_no_special_id():
    network, batch = make_network(), random_batch()
    network.output[-1].bias.data[[PAD, START, UNKNOWN, END]] += 50
    for decoded in (
        greedy(network, batch),
        sample(network, batch)[0],
        beam_search(network, batch, 3).best(),
    ):
        assert all(words and min(words) > UNKNOWN for words in decoded.lists())


def test_a_guide_steers_the_beam_and_leaves_log_probs_alone():
    network, batch = make_network(), random_batch()
    network.output[-1].bias.data[5] += 8
    assert any(words.count(5) > 1 for words in beam_search(network, batch, 3, 6).best().lists())
    beams = beam_search(network, batch, 3, 6, guide=NoRepeats())
    for row, words in enumerate(beams.best().lists()):
        assert len(set(words)) == len(words)
        expected = log_prob(network, batch, row, words)
        assert beams.log_probs[row, 0].item() == pytest.approx(expected, abs=1e-4)


def test_samples_carry_their_log_probability_and_its_gradient():
    network, batch = make_network(), random_batch(8)
    decoded, log_probs = sample(network, batch, 5, torch.Generator().manual_seed(0))
    expected = [log_prob(network, batch, i, w, len(w) < 5) for i, w in enumerate(decoded.lists())]
    assert log_probs.tolist() == pytest.approx(expected, abs=1e-4)
    log_probs.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_words_are_drawn_as_often_as_they_are_likely():
    network, batch = make_network(), random_batch(4000, 1)
    decoded, log_probs = sample(network, batch, 1)
    shares = decoded.words[:, 0].bincount()[decoded.words[:, 0]] / 4000
    torch.testing.assert_close(shares, log_probs.exp(), atol=0.03, rtol=0)


@pytest.mark.parametrize("size", [5, 300, 2100])
@pytest.mark.parametrize("may_end", [True, False])
def test_greedy_takes_the_likeliest_allowed_word(size, may_end):
    network, batch = make_network(size), random_batch(70)
    network.output[-1].bias.data[[PAD, START, UNKNOWN]] += 1000
    step = torch.full((70,), START), *network.begin(batch)
    logits = forbid(network.step(*step)[0], may_end=may_end)
    assert torch.equal(network.next_words(*step, may_end)[0], logits.argmax(1))
