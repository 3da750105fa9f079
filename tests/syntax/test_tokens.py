import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.syntax.tokens import detokenize, tokenize

PIECES = [*"abn'-.,&$%()/ 13’é", "'s", "n't", "can", "not", "gon", "na", "mr.", "u.s.", ".com"]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text(max_size=30)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The man's dog can't swim.", "the man 's dog ca n't swim"),
        ("They’re gonna win; I cannot!", "they 're gon na win i can not"),
        ("they 're sure it does n't", "they 're sure it does n't"),
        ("A T-shirt for $3.5 in the U.S.", "a t-shirt for $ 3.5 in the u.s."),
        ("Mr. O'Neil ran 1,000 m at 10:30", "mr. o'neil ran 1,000 m at 10:30"),
        ("After,the man falls.He stands/sits", "after the man falls he stands sits"),
        ("salt &amp; pepper &amp vinegar :)", "salt & pepper & amp vinegar"),
        ("rock & amp ; roll isn&#39;t dead", "rock & roll is n't dead"),
        ("a man (in [red -LRB- sings}", "a man in red sings"),
        ("the dogs' \"big\" 'show' -- yes...", "the dogs big show yes"),
        ("\ufeffa ||| café\non youtube.com", "a café on youtube.com"),
        ("a man s dog", "a man s dog"),
        (" ?! ", ""),
    ],
)
def test_known_sentences(text, words):
    assert tokenize(text) == words.split()


def test_detokenized_text_reads_as_people_write():
    text = "the man's dog can't swim and is gonna sink"
    assert detokenize(tokenize(text)) == text


@given(texts)
def test_tokenizing_twice_changes_nothing(text):
    tokens = tokenize(text)
    assert tokenize(" ".join(tokens)) == tokens


@given(texts, st.randoms())
def test_any_order_of_tokens_survives_detokenizing(text, random):
    tokens = tokenize(text)
    random.shuffle(tokens)
    assert tokenize(detokenize(tokens)) == tokens


@given(texts)
def test_no_token_can_break_a_tree_or_a_line(text):
    assert all(word and not set(word) & set("()[]{}| \n\r\t") for word in tokenize(text))
