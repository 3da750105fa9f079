"""A model folder, read without torch and without running any code that it names."""

import math
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType
from safetensors import SafetensorError, safe_open

from syncap.captioning.folder import describe
from syncap.errors import SyncapError
from syncap.show.layout import facts, files, provenance, titled
from syncap.storage.provenance import STAMP_KEY, read_json
from syncap.training.folder import MODEL, WEIGHTS, training_facts
from syncap.vlm.card import ADAPTER, CARD, Card


def show(path: Path, rows: int) -> Iterator[RenderableType]:
    model = describe(path)
    content = read_json(path / MODEL, STAMP_KEY)
    about = {
        "kind": "model folder",
        "system": model.name,
        "base": model.base,
        "reads": ", ".join(content["streams"]) or "no video",
        "follows exemplars": "yes" if model.imitates else "no",
    }
    adapted = (path / CARD).exists()
    if adapted:
        about["adapter's weights"] = f"{_count_weights(path / ADAPTER):,}"
    elif model.trained:
        about["weights"] = f"{_count_weights(path / WEIGHTS):,}"
        words = read_json(path / "vocabulary.json", "words")["words"]
        about["vocabulary"] = f"{len(words):,} words"
    yield titled(str(path), facts(about.items()))
    if model.settings:
        yield titled("Settings", facts(model.settings.items()))
    recipe = [
        (f"[{section}] {key}", value)
        for section, values in content["recipe"].items()
        for key, value in (values or {}).items()
    ]
    if "frames" in content["streams"] and not model.recipe.frames:
        recipe.insert(0, ("[frames]", "unknown: it was trained on imported features"))
    yield titled("How its inputs are made", facts(recipe))
    if adapted:
        card = Card.read(path)
        learnt = [(f"sentences, {style}", count) for style, count in card.sentences.items()]
        base = [("base model", card.base), ("revision", card.revision or "unknown")]
        yield titled("Card", facts([*base, ("clips seen", len(card.clip_ids)), *learnt]))
    elif model.trained:
        trained = training_facts(path)
        shapes = [(f"shape of {name}", shape) for name, shape in trained["streams"].items()]
        ending = [
            ("default exemplar", trained["exemplar"]),
            ("stopped early", trained["stopped"] or "no"),
        ]
        yield titled("Training", facts(shapes + ending))
        best = [(name, value) for name, value in trained["best"].items() if name != "samples"]
        yield titled("Best validation", facts(best))
    yield provenance(content[STAMP_KEY])
    yield files(path)


def _count_weights(path: Path) -> int:
    try:
        with safe_open(path, "numpy") as file:
            names = file.keys()
            return sum(math.prod(file.get_slice(name).get_shape()) for name in names)
    except (OSError, SafetensorError) as error:
        raise SyncapError(f"Can't read {path}: {error}. Copy the model again.") from error
