import pytest

from tests.corpora.factories import read, write_csv

ENGLISH = ["A dog runs.", "a café in São Paulo", "man riding horse along sandy beach", "sunset"]


def is_noted(tmp_path, captions):
    corpus = read(write_csv(tmp_path / "a.csv", enumerate(captions)))
    return any("not English" in note for note in corpus.notes)


@pytest.mark.parametrize(
    "caption",
    [
        "Ein Hund läuft über die Wiese",
        "一只狗在草地上奔跑",
        "Собака бежит по траве",
        "Un perro corre por el parque",
        "Un homme joue de la guitare",
        "Um homem toca a guitarra na rua",
        "Mbwa anakimbia kwenye nyasi za kijani",
    ],
)
def test_captions_in_another_language_are_named(tmp_path, caption):
    assert is_noted(tmp_path, [*ENGLISH, caption])


def test_english_with_accents_or_without_articles_is_not(tmp_path):
    assert not is_noted(tmp_path, ENGLISH)
