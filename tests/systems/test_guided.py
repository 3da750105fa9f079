import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from syncap.captioning.folder import describe
from syncap.models.interface import START, UNKNOWN, Batch, Sentences
from syncap.models.search import beam_search
from syncap.models.seq2seq import Seq2Seq
from syncap.models.tag_guide import TagGuide
from syncap.systems.guidance import Concepts, learn_concepts
from syncap.systems.scvc import Scvc
from syncap.systems.scvc_guided import ScvcGuided
from syncap.training.data import ClipFeatures, TrainingData, read_sentences, stack
from tests.models.test_captioners import SIZES, random_batch
from tests.training.factories import ANIMALS, Toy, animal

FUNCTION_WORD = UNKNOWN + 1
CONTENT = range(FUNCTION_WORD + 1, SIZES.words)
LEMMAS = torch.tensor([word // 2 if word in CONTENT else 0 for word in range(SIZES.words)])


def two_up(words):
    """In this language, ids rise by two, and a sentence starts with the first content word."""
    following = torch.where(words == START, CONTENT[0], words + 2)
    return torch.arange(SIZES.words) == following[:, None]


def guided(exemplar, *, keep=0.0, copy=0.0, fit=None, pair=0.0):
    """The beam of a random network, for one exemplar whose tags count up from 0."""
    torch.manual_seed(0)
    network = Seq2Seq(SIZES, ["frames"], 8, 0).eval()
    words, tags = torch.tensor([exemplar]), torch.arange(len(exemplar))[None]
    batch = Batch(
        random_batch().streams,
        torch.tensor([0]),
        exemplars=Sentences(words, torch.tensor([len(exemplar)])),
    )
    fit = torch.zeros(len(exemplar), SIZES.words) if fit is None else fit
    guide = TagGuide(tags, fit, LEMMAS, torch.zeros(1, SIZES.words), keep, copy, two_up, pair)
    beams = beam_search(network, batch, 3, 10, length_penalty=0, guide=guide)
    return [row[:n] for row, n in zip(beams.words[0].tolist(), beams.lengths[0], strict=True)]


@given(st.lists(st.integers(FUNCTION_WORD, SIZES.words - 1), min_size=1, max_size=5))
def test_every_hypothesis_has_the_exemplars_length_and_repeats_no_lemma(exemplar):
    for words in guided(exemplar):
        lemmas = [int(LEMMAS[word]) for word in words if word in CONTENT]
        assert (len(words), len(set(lemmas))) == (len(exemplar), len(lemmas))


def test_function_words_are_kept_and_content_words_are_not_copied():
    (free,), *_ = guided([CONTENT[0]], fit=(LEMMAS[None] > 0) * 20.0)
    best, *_ = guided([FUNCTION_WORD, free, FUNCTION_WORD], keep=20, copy=20)
    assert best[::2] == [FUNCTION_WORD] * 2
    assert LEMMAS[best[1]] != LEMMAS[free]


def test_each_place_takes_a_word_that_fits_its_tag():
    wanted = [CONTENT[4], CONTENT[0], CONTENT[2]]
    fit = 20.0 * torch.eye(SIZES.words)[wanted]
    assert guided([FUNCTION_WORD] * 3, fit=fit)[0] == wanted


def test_known_pairs_of_words_are_preferred():
    assert guided([FUNCTION_WORD] * 3, pair=20)[0] == [*CONTENT[:6:2]]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"))


def test_the_concepts_of_unseen_clips_name_their_animals(toy, tmp_path):
    features = ClipFeatures(toy.streams, ["frames"])
    said = read_sentences(toy.captions, "train", features)
    learn_concepts(TrainingData(said, said, None, toy.streams), ["frames"], tmp_path)
    concepts = Concepts.load(tmp_path, "cpu")
    clips = [clip for clip, split in toy.clips.items() if split == "test"]
    shares = concepts.shares(stack([features[clip] for clip in clips], ["frames"], "cpu"))
    best = shares[:, [concepts.lemmas.index(name) for name in ANIMALS]].argmax(1)
    assert [ANIMALS[at] for at in best] == list(map(animal, clips))
    assert shares[:, concepts.lemmas.index("run")].tolist() == pytest.approx([2 / 3] * 6, abs=0.01)


def test_a_guided_caption_is_the_exemplar_with_the_clips_animal(toy, tmp_path):
    system = ScvcGuided(width=16, beam=4, dropout=0, max_words=2)
    rows = toy.outputs(toy.model(system, tmp_path, epochs=8), system, tmp_path)
    assert len(rows) == 18
    for row in rows:
        assert len(row["caption"].split()) == len(row["exemplar"].split())
        assert animal(row["clip_id"]) in row["caption"].split()


def test_an_scvc_folder_is_guided_with_the_guided_systems_own_beam(toy, tmp_path):
    model = toy.model(Scvc(width=8), tmp_path, epochs=1)
    assert describe(model).system("scvc_guided") == ScvcGuided(width=8)


def test_a_guided_folder_can_be_decoded_as_plain_scvc(toy, tmp_path):
    model = toy.model(ScvcGuided(width=8, tag_weight=3), tmp_path, epochs=1)
    assert describe(model).system("scvc") == Scvc(width=8)
