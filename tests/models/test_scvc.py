from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from syncap.models import layers
from syncap.models.interface import END, UNKNOWN, Batch, Sentences, Spelling, Stream
from syncap.models.search import beam_search, greedy
from syncap.systems.scvc import Scvc
from tests.models import plain_scvc
from tests.models.factories import SIZES, fit, random_batch, with_more_padding

VARIANTS = {
    "paper": {},
    "vc": {"sentence_loss": False, "exemplar_loss": False},
    "vc+ss": {"exemplar_loss": False},
    "vc+ve": {"sentence_loss": False},
    "whole words": {"characters": False},
    "concatenation": {"cln": False},
    "semantics first": {"semantics_first": True},
    "no alignment": {"alignment": 0},
    "two streams": {"streams": ("frames", "motion")},
}


def make_network(width=8, sizes=SIZES, **settings):
    torch.manual_seed(0)
    vocabulary = SimpleNamespace(vectors=torch.randn(sizes.words, sizes.vector_width).numpy())
    system = Scvc(width=width, dropout=0, **settings)
    return system.build(sizes, vocabulary, None)


def in_double(batch):
    streams = {name: Stream(s.values.double(), s.lengths) for name, s in batch.streams.items()}
    return batch._replace(streams=streams)


def gradients(network, terms):
    named = dict(network.named_parameters())
    return torch.autograd.grad(sum(terms.values()), list(named.values()), materialize_grads=True)


@pytest.mark.parametrize("variant", VARIANTS)
def test_losses_and_gradients_equal_the_plain_equations(variant, monkeypatch):
    network, batch = make_network(**VARIANTS[variant]).double(), in_double(random_batch(4))
    monkeypatch.setattr(layers, "ROW_UNIT", 2)
    expected = plain_scvc.losses(network, batch)
    expected_gradients = gradients(network, expected)
    for as_on_a_cpu in (True, False):
        monkeypatch.setattr(layers, "skips_padding", lambda _, answer=as_on_a_cpu: answer)
        terms = network.losses(batch, epoch=1)
        torch.testing.assert_close(terms, expected)
        torch.testing.assert_close(gradients(network, terms), expected_gradients)


@pytest.mark.parametrize("variant", VARIANTS)
def test_stepping_equals_the_plain_equations(variant):
    network, batch = make_network(**VARIANTS[variant]).double(), in_double(random_batch(4))
    context, state = network.begin(batch._replace(captions=None))
    logits = []
    for words in layers.teacher_forcing(*batch.exemplars[:2])[0].T:
        step_logits, state = network.step(words, context, state)
        logits.append(step_logits)
    for row, length in enumerate(batch.exemplars.lengths):
        _, expected = plain_scvc.decode(
            network,
            plain_scvc.syntax_states(network, batch.exemplars, row),
            plain_scvc.video_states(network, batch, row),
            batch.exemplars.words[row, :length].tolist(),
        )
        torch.testing.assert_close(torch.stack(logits)[: length + 1, row], expected)


def test_padding_changes_nothing():
    network, batch = make_network(streams=("frames", "motion")), random_batch()
    padded = with_more_padding(batch)
    torch.testing.assert_close(network.losses(padded, 1), network.losses(batch, 1))
    assert greedy(network, padded, 8).lists() == greedy(network, batch, 8).lists()


def test_a_beam_of_one_equals_greedy():
    network, batch = make_network(), random_batch()
    assert beam_search(network, batch, 1, 8).best().lists() == greedy(network, batch, 8).lists()


def test_fast_greedy_decoding_equals_the_plain_one():
    sizes = replace(SIZES, words=3000)
    network, batch = make_network(16, sizes).eval(), random_batch(70, sizes=sizes)
    network.output.bias.data.zero_()[END] = 1.5
    fast = greedy(network, batch, 8).lists()
    assert len({len(words) for words in fast}) > 1
    assert fast == greedy(network.double(), in_double(batch), 8).lists()


def test_the_exemplar_loss_waits_for_its_warm_up():
    network, batch = make_network(exemplar_loss_after=2), random_batch()
    assert network.losses(batch, 2).keys() - network.losses(batch, 1.9).keys() == {"syn_ve"}


def test_every_weight_is_trained():
    network = make_network()
    assert all(grad.any() for grad in gradients(network, network.losses(random_batch(), 1)))


def toy_batch(forms, clips):
    """A form is a list of slots: 0 is a fixed word, and 1 is the word that names the clip."""
    first = UNKNOWN + 1
    slots = layers.stack_rows([torch.tensor([form]) for form in forms])
    lengths, clips = torch.tensor([len(form) for form in forms]), torch.tensor(clips)
    real, kinds = layers.real_steps(lengths, slots.shape[1]), first + torch.arange(2)
    spelling = Spelling(slots, kinds[:, None], torch.ones(2, dtype=torch.long), kinds)
    words = (first + slots * (1 + clips[:, None])) * real
    sentences = Sentences(words, lengths, None, (first + slots) * real, spelling)
    frames = Stream(torch.eye(3, 6)[:, None], torch.ones(3, dtype=torch.long))
    return Batch({"frames": frames}, clips, sentences, sentences)


def test_it_writes_a_clips_word_in_a_form_never_seen_with_that_clip():
    forms = [[0, 1], [1, 0], [1], [0, 0, 1], [0, 1, 0], [1, 0, 1], [1, 1, 0]]
    pairs = [(form, clip) for form in forms for clip in range(3)]
    unseen = [([0, 1], 0), ([1, 0, 1], 1), ([0, 1, 0], 2)]
    seen = toy_batch(*zip(*(pair for pair in pairs if pair not in unseen), strict=True))
    network = fit(make_network(32), seen, 60)
    written = greedy(network, toy_batch(*zip(*unseen, strict=True))).lists()
    assert written == [[4, 5], [6, 4, 6], [4, 7, 4]]
