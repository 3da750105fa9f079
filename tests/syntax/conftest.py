import pytest

from syncap.syntax.settings import SyntaxSettings
from tests.syntax.factories import toy_training


@pytest.fixture(scope="session")
def toy_syntax(tmp_path_factory):
    """The settings of a parser that has learnt the toy grammar."""
    from syncap.syntax.train import train_parser

    folder = tmp_path_factory.mktemp("parser")
    train_parser(toy_training(folder), device="cpu", work=folder / "work", out=folder)
    return SyntaxSettings(models=folder, max_words=8)
