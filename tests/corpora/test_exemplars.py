import pytest

from syncap.errors import SyncapError
from syncap.syntax.tokens import tokenize
from tests.corpora.factories import by_clip, numbered, read, texts, write_csv, write_text

LINES = [f"They're number {n}, Tom &amp; Ann say :)" for n in range(400)]


def corpus_of(tmp_path, clips=100, lines=LINES, **settings):
    exemplars = (write_text(tmp_path / "e.txt", "\r\n".join(lines)),) if lines else ()
    return read(write_csv(tmp_path / "a.csv", numbered(clips)), exemplars=exemplars, **settings)


def test_every_clip_gets_twenty_distinct_seeded_draws(tmp_path):
    drawn = texts(corpus_of(tmp_path).exemplars)
    assert [len(set(own)) for own in drawn.values()] == [20] * 100
    assert drawn == texts(corpus_of(tmp_path, lines=LINES[::-1]).exemplars)
    assert drawn != texts(corpus_of(tmp_path, seed=1).exemplars)


def test_pools_are_disjoint_by_tokens_whether_raw_or_tokenized(tmp_path):
    tokenized = [f"they 're number {n} , tom & ann say" for n in range(400)]
    corpus = corpus_of(tmp_path, lines=LINES + tokenized)
    splits = {}
    for row in corpus.exemplars.to_pylist():
        assert splits.setdefault(tuple(tokenize(row["text"])), row["split"]) == row["split"]
        assert "&amp;" not in row["text"]
    assert any(note.startswith("400 of 800") for note in corpus.notes)


def test_lines_outside_8_to_30_words_are_rejects_and_punctuation_is_no_word(tmp_path):
    lines = [*LINES[:3], "a b c d e f g , . :)", "", "word " * 31, "word " * 30]
    reasons = [reject.reason for reject in corpus_of(tmp_path, lines=lines).rejects]
    assert reasons == ["under 8 words", "over 30 words"]


def test_adding_clips_moves_no_other_clips_draws(tmp_path):
    assert (
        texts(corpus_of(tmp_path).exemplars).items()
        <= texts(corpus_of(tmp_path, 110).exemplars).items()
    )


def test_with_no_file_the_splits_other_captions_serve(tmp_path):
    corpus = corpus_of(tmp_path, 300, lines=None)
    splits = by_clip(corpus, "split")
    for row in corpus.exemplars.to_pylist():
        owner = "c" + row["text"].split()[-1]
        assert owner != row["clip_id"]
        assert splits[owner] == row["split"]
    assert any("No exemplars" in note for note in corpus.notes)


def test_new_captions_only_displace_draws(tmp_path):
    before = texts(corpus_of(tmp_path, 300, lines=None).exemplars)
    after = texts(corpus_of(tmp_path, 310, lines=None).exemplars)
    for clip, drawn in before.items():
        old = [text for text in after[clip] if int(text.split()[-1]) < 300]
        assert old == drawn[: len(old)]


@pytest.mark.parametrize(("clips", "lines"), [(1, None), (3, None), (3, LINES[:3])])
def test_tiny_pools_repeat_and_say_so(tmp_path, clips, lines):
    corpus = corpus_of(tmp_path, clips, lines)
    assert len(corpus.exemplars) == 20 * clips
    assert any("repeat" in note for note in corpus.notes)


def test_too_few_exemplars_name_the_settings(tmp_path):
    with pytest.raises(SyncapError, match="exemplar_min_words"):
        corpus_of(tmp_path, lines=["too short"] * 9)


def test_exemplars_may_be_a_column_of_a_sheet(tmp_path):
    sheet = write_text(tmp_path / "e.csv", "\n".join(["Exemplar", *LINES]))
    corpus = read(write_csv(tmp_path / "b.csv", numbered(100)), exemplars=(sheet,))
    assert corpus.exemplars == corpus_of(tmp_path).exemplars


@pytest.mark.parametrize("form", ["{n}. {line}", "{n}.jpg#0\t{line}", "{line}\thttp://a.test/{n}"])
def test_a_lines_number_picture_or_address_is_not_part_of_it(tmp_path, form):
    lines = [form.format(n=n, line=line) for n, line in enumerate(LINES)]
    assert corpus_of(tmp_path, lines=lines).exemplars == corpus_of(tmp_path).exemplars
