from pathlib import Path

import pytest

from syncap.setting import updated
from syncap.syntax.settings import SyntaxSettings, upgraded

RELEASED = {"parser": "compact", "weights": "default", "models": None, "encoder": None}


@pytest.mark.parametrize(
    ("weights", "identity"), [("default", "compact-4ec667b7"), ("second", "compact-de73bdc4")]
)
def test_what_the_first_release_stored_names_the_same_parser(weights, identity):
    stored = upgraded(RELEASED | {"weights": weights})
    assert updated(SyntaxSettings(), stored, "model.json").identity() == identity


def test_a_stored_parser_of_your_own_gets_no_shipped_weights():
    assert upgraded(RELEASED | {"models": "parser"})["weights"] == "default"


@pytest.mark.parametrize("weights", ["default", "first", "second"])
def test_the_second_parser_is_another_and_takes_only_its_own_encoder(weights):
    own = SyntaxSettings(weights=weights)
    alike = own.encoder_part().name == own.second().encoder_part().name
    assert own.second().identity() != own.identity()
    assert bool(SyntaxSettings(weights=weights, encoder=Path("copy")).second().encoder) == alike
