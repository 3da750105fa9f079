"""Our SmolVLM2 equals transformers', and sharing a prefix changes nothing."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from syncap.models.vlm.adapter import SyntaxAdapter
from syncap.models.vlm.decoding import sample
from syncap.models.vlm.language import Cache
from syncap.models.vlm.linear import DifferentiableInt8Linear, Int8Linear, has_int8
from syncap.models.vlm.search import Templates, Weights, beam_search
from syncap.syntax.trees import read_tree
from syncap.vlm.examples import Example, Sentence, Style
from syncap.vlm.templates import SYMBOLS, TAGS_OF, no_template, stacked, template, wanted_tags
from syncap.vlm.train import loss

STRICT = Weights(base=0.5, tags=1, skip=100)
SHORT = template(read_tree("(ROOT (S (NP (DT a) (NN dog)) (VP (VBZ runs))))"))
LONG = template(
    read_tree("(ROOT (NP (NP (DT an) (JJ old) (NN man)) (PP (IN in) (NP (DT the) (NN park)))))")
)


def search(tiny, prefixes, forms, width=3, least=-1e9, weights=(STRICT,)):
    symbols, prompt = stacked(forms), tiny.prompt
    signals = tiny.adapter.signals(torch.tensor(symbols), torch.zeros(len(forms), dtype=torch.long))
    shape = len(TAGS_OF), len(prompt.lexicon.barred)
    fits = -torch.rand(shape, generator=torch.Generator().manual_seed(0))
    fits[0] = 0
    tags, lengths = torch.tensor(wanted_tags(symbols)), torch.tensor([len(one) for one in forms])
    templates = Templates(
        signals[:, None].expand(-1, len(weights), -1, -1),
        tags[:, None].expand(-1, len(weights), -1),
        fits,
        lengths,
        torch.full((len(forms),), least),
    )
    return beam_search(
        prompt.model, tiny.adapter, prompt.lexicon, prefixes, templates, weights, width
    )


def sentence(tokens, form, clip=0):
    return Sentence(Example(clip, Style.MODEL, tokens, ""), form)


def summed_loss(tiny, packs, adapter=None):
    count = sum(len(one.example.tokens) for pack in packs for one in pack)
    return (
        count * loss(tiny.prompt, adapter or tiny.adapter, tiny.prefixes.__getitem__, packs).item()
    )


def test_image_tokens_equal_those_of_transformers(tiny):
    pictures = torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8)
    pixels = pictures.permute(0, 3, 1, 2)[None] / 127.5 - 1
    expected = torch.cat(tiny.theirs.model.get_image_features(pixels).pooler_output)
    ours = tiny.base.vision()(pictures)
    torch.testing.assert_close(ours, expected.view_as(ours), atol=2e-3, rtol=1e-4)


def test_bfloat16_pictures_stay_close_to_float32(tiny):
    pictures = torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8)
    exact, rounded = tiny.base.vision()(pictures), tiny.base.vision().bfloat16()(pictures)
    assert torch.cosine_similarity(exact, rounded.float(), dim=2).min() > 0.995


def test_logits_after_a_prefix_equal_those_of_transformers(tiny):
    model, ids = tiny.prompt.model, torch.randint(10, 200, (1, 12))
    cache = Cache.of(model.prefixes([model.embedding[ids[0, :7]]]), spare=5)
    positions = torch.arange(12)
    sees = (positions[:, None] >= positions)[None, 7:]
    states = model(model.embedding[ids[:, 7:]], positions[None, 7:], sees, cache)
    expected = tiny.theirs(input_ids=ids).logits[0, 7:]
    torch.testing.assert_close(model.head(states), expected, atol=1e-4, rtol=1e-4)


def test_packed_questions_get_the_logits_that_each_would_alone(tiny):
    model, ids = tiny.prompt.model, torch.randint(10, 200, (12,))
    openings = ids[:4], ids[5:11]
    texts = [ids[4:7], ids[7:], ids[4:6], ids[[4, 5, 9]]], [ids[:2]]
    prefixes = model.prefixes([model.embedding[opening] for opening in openings])
    logits = model.next_logits(prefixes, [[text.tolist() for text in own] for own in texts])
    for opening, own, rows in zip(openings, texts, logits, strict=True):
        for text, ours in zip(own, rows, strict=True):
            expected = tiny.theirs(input_ids=torch.cat([opening, text])[None]).logits[0, -1]
            torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)


def test_skipping_ends_a_template_in_fewer_words(tiny):
    def longest(skip):
        (found,) = search(tiny, tiny.prefixes[:1], [LONG], weights=[Weights(0.5, 1, skip)])
        return max(tiny.prompt.lexicon.starts_word[one.tokens].sum() for one in found)

    assert longest(skip=-20) < len(LONG) <= longest(skip=100)


def test_an_unlikely_search_is_given_up_only_once_it_has_a_caption(tiny, monkeypatch):
    monkeypatch.setattr("syncap.models.vlm.search._LEAST_ENDING", -100)
    (whole,), (cut,) = (search(tiny, tiny.prefixes[:1], [LONG], least=low) for low in (-1e9, 0.0))
    assert 0 < len(cut) < len(whole)
    assert cut == whole[: len(cut)]


def test_packing_and_padding_change_no_loss(tiny):
    texts = {"A dog runs.": SHORT, "An old man in the park.": LONG, "A man.": no_template()}
    first, second, third = (
        sentence(tiny.prompt.encode(text), form, clip)
        for (text, form), clip in zip(texts.items(), (0, 0, 2), strict=True)
    )
    apart = sum(summed_loss(tiny, [[one]]) for one in (first, second, third))
    assert summed_loss(tiny, [[first, second], [third]]) == pytest.approx(apart, rel=1e-5)


def test_the_search_scores_a_caption_as_training_does_with_and_without_the_adapter(tiny):
    new = SyntaxAdapter(tiny.base.config["text_config"], SYMBOLS)
    (found,) = search(tiny, tiny.prefixes[:1], [LONG])
    assert found
    for hypothesis in found:
        packs = [[sentence(hypothesis.tokens, LONG)]]
        assert -sum(hypothesis.adapted) == pytest.approx(summed_loss(tiny, packs), rel=1e-4)
        assert -sum(hypothesis.base) == pytest.approx(summed_loss(tiny, packs, new), rel=1e-4)


def test_a_search_is_not_swayed_by_its_batch(tiny):
    templates = [SHORT, LONG, no_template()]
    together = search(tiny, tiny.prefixes, templates)
    for prefix, form, found in zip(tiny.prefixes, templates, together, strict=True):
        (alone,) = search(tiny, [prefix], [form])
        assert alone
        assert [one.tokens for one in found] == [one.tokens for one in alone]


def test_captions_hold_no_barred_token_and_no_stutter_and_end_near_their_length(tiny):
    lexicon = tiny.prompt.lexicon
    for found in search(tiny, tiny.prefixes, [LONG] * 3, width=6):
        for tokens, *_ in found:
            assert tokens.index(lexicon.stop) == len(tokens) - 1
            assert not lexicon.barred[tokens].any()
            assert lexicon.starts_word[tokens].sum() <= len(LONG) + 2
            stems = lexicon.stems[tokens].numpy()
            assert not np.any((stems[1:] == stems[:-1]) & (stems[1:] > 0))


def test_a_row_that_starts_again_forgets_its_last_sentence(tiny):
    model, lexicon = tiny.prompt.model, tiny.prompt.lexicon
    (found,) = search(tiny, tiny.prefixes[:1], [no_template()], width=1, weights=[Weights(1e6)])
    greedy = found[-1].tokens
    length = greedy.index(greedy[2]) + 1
    ending_early = replace(lexicon, stop=greedy[2])
    options = {"tokens": 3 * length, "temperatures": (1, 1), "seed": 0, "rows": 1, "top": 1}
    assert sample(model, ending_early, tiny.prefixes[:1], **options) == [[greedy[:length]] * 3]


def test_samples_are_not_swayed_by_their_batch(tiny):
    options = {"tokens": 80, "temperatures": (2, 1), "seed": 3}
    (found,) = search(tiny, tiny.prefixes[:1], [no_template()])
    lexicon = replace(tiny.prompt.lexicon, stop=found[-1].tokens[0])
    together = sample(tiny.prompt.model, lexicon, tiny.prefixes, **options)
    assert any(together)
    assert together == [
        sample(tiny.prompt.model, lexicon, [one], **options)[0] for one in tiny.prefixes
    ]


@pytest.mark.skipif(not has_int8("cpu"), reason="This is no x86 CPU with AVX2.")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("width", [768, 960, 2560])
def test_int8_products_stay_close_despite_a_huge_channel_and_a_huge_token(width, dtype):
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(40, width), torch.randn(40), torch.randn(2, 5, width)
    inputs[..., 7] *= 60
    weight[:, 7] /= 60
    inputs[0, 0] *= 1000
    inputs[1, 1] = 0
    expected = torch.nn.functional.linear(inputs, weight, bias)
    ours = Int8Linear(weight.split(25), bias.to(dtype))(inputs.to(dtype))
    assert ours.dtype == dtype
    assert ((ours - expected).norm(dim=2) / expected.norm(dim=2)).max() < 0.08


@pytest.mark.skipif(not has_int8("cpu"), reason="This is no x86 CPU with AVX2.")
def test_int8_gradients_stay_close_to_float32():
    torch.manual_seed(0)
    weight, inputs = torch.randn(320, 960), torch.randn(6, 960, requires_grad=True)
    upstream = torch.randn(6, 320) * torch.logspace(-6, 0, 6)[:, None]
    DifferentiableInt8Linear(weight.split(200), None)(inputs).backward(upstream)
    expected = upstream @ weight
    assert ((inputs.grad - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.03


def test_rows_that_copy_a_twin_change_no_caption(tiny, monkeypatch):
    forms, beams = [SHORT, LONG, no_template()], [STRICT, Weights(base=1, tags=0.5, skip=1)]
    shared = search(tiny, tiny.prefixes, forms, weights=beams)
    monkeypatch.setattr(
        "syncap.models.vlm.search._originals",
        lambda _, live: torch.arange(2 * live.shape[1]).expand(len(live), -1),
    )
    for ours, whole in zip(shared, search(tiny, tiny.prefixes, forms, weights=beams), strict=True):
        assert ours and [one.tokens for one in ours] == [one.tokens for one in whole]
        assert [one.likelihood for one in ours] == pytest.approx(
            [one.likelihood for one in whole], rel=1e-4
        )


def test_a_caption_ends_unfinished_only_if_no_other_can_end(tiny, monkeypatch):
    monkeypatch.setattr("syncap.models.vlm.search._LEAST_ENDING", -100)
    lexicon = tiny.prompt.lexicon
    (found,) = search(tiny, tiny.prefixes[:1], [SHORT])
    unfinished = lexicon.unfinished.clone()
    unfinished[found[-1].tokens[-2]] = True
    monkeypatch.setattr(tiny.prompt, "lexicon", replace(lexicon, unfinished=unfinished))
    (found,) = search(tiny, tiny.prefixes[:1], [SHORT])
    assert found and not any(unfinished[one.tokens[-2]] for one in found)
    unfinished[:] = True
    assert search(tiny, tiny.prefixes[:1], [SHORT])[0]
