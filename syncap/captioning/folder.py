"""Model folders: all that captioning needs, as data. Nothing here imports torch."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.progress import log
from syncap.setting import values_of
from syncap.storage.digests import file_digest
from syncap.storage.provenance import RESTORE, STAMP_KEY, read_json, stamp
from syncap.streams.recipe import Recipe
from syncap.systems.interface import BaseSystem
from syncap.systems.registry import SYSTEMS, reference, restore, system_class
from syncap.training.folder import MODEL, require_intact

_PARSER = "parser"
_PREFERRED = ("vlm_tuned", "vlm", "scvc_guided", "scvc", "gfn", "template")


@dataclass(frozen=True)
class Description:
    """What model.json says."""

    folder: Path
    name: str
    base: str
    """A packaged system's name, or a user's `file.py:Class`."""
    settings: Mapping[str, Any]
    imitates: bool
    trained: bool
    recipe: Recipe
    synthetic: bool = False
    """Whether it was trained on the demo's rendered clips."""

    def system(self, code: str | None = None) -> BaseSystem:
        """The folder's system. A user's class is run only from the file that `code` names."""
        if code is None and self.base not in SYSTEMS:
            raise SyncapError(
                f"{self.folder} was trained with code that is not part of syncap ({self.base}), "
                "and a model folder never runs code by itself. If you trust that file, name it: "
                f"--code path/to/{self.base} (in Python, code=; in a configuration, base =)."
            )
        settings = dict(self.settings)
        if code != self.base and code in SYSTEMS:  # Another way to decode brings its own defaults.
            for name in SYSTEMS.keys() & {code, self.base}:
                for key in values_of(system_class(name)(), "decoding"):
                    settings.pop(key, None)
        return restore(code or self.base, settings)


def package(
    trained: Path | None,
    name: str,
    system: BaseSystem,
    recipe: Recipe,
    parts: Mapping[str, Path],
    out: Path,
    synthetic: bool = False,
) -> None:
    """Write the model folder. `trained` may be what `train` wrote, or another model folder."""
    if trained:
        require_intact(trained)
        for path in trained.glob("[!.]*"):
            if path.name not in (MODEL, _PARSER, *parts):
                (shutil.copytree if path.is_dir() else shutil.copy2)(path, out / path.name)
    for part, folder in parts.items():
        shutil.copytree(folder, out / part, dirs_exist_ok=True)
    syntax = recipe.syntax
    if syntax.models and syntax.parser == "compact":  # Stanza's folder can hold gigabytes.
        shutil.copytree(syntax.models, out / _PARSER)
        recipe = replace(recipe, syntax=replace(syntax, models=Path(_PARSER)))
    content = {
        STAMP_KEY: stamp(),
        "name": name,
        "base": Path(reference(type(system))).name,
        "settings": values_of(system),
        "imitates": system.imitates,
        "trained": system.trained,
        "synthetic": synthetic,
        "streams": system.reads(),
        "recipe": recipe.values(),
        "digests": {
            path.relative_to(out).as_posix(): file_digest(path)
            for path in sorted(out.rglob("*.safetensors"))
        },
    }
    (out / MODEL).write_text(json.dumps(content, indent=2))


def describe(folder: Path) -> Description:
    """Read a model folder's model.json."""
    keys = ("name", "base", "settings", "imitates", "trained")
    if not (folder / MODEL).exists():
        raise SyncapError(
            f"{folder} has no {MODEL}. Name a whole model folder, such as "
            "data/runs/<name>/models/<system>."
        )
    content = read_json(folder / MODEL, "recipe", *keys)
    try:
        recipe = Recipe.from_values(content["recipe"], str(folder / MODEL))
    except KeyError as error:
        raise SyncapError(f"{folder / MODEL} lacks {error}. {RESTORE}") from None
    if (models := recipe.syntax.models) and recipe.syntax.parser == "compact":
        recipe = replace(recipe, syntax=replace(recipe.syntax, models=folder / models))
    facts = {key: content[key] for key in (*keys, "synthetic") if key in content}
    return Description(folder, recipe=recipe, **facts)


def find_model(path: Path) -> Path:
    """`path` if it is a model folder; of a run's folder, its best system for exemplars."""
    model = describe(path) if (path / MODEL).exists() else _best_of_run(path)
    if model.synthetic:
        log.warning(
            "%s has seen only the demo's rendered clips, so its captions of real videos mean "
            "nothing. Leave out --model to use the pretrained captioner.",
            model.name,
        )
    return model.folder


def _best_of_run(path: Path) -> Description:
    found = [*path.glob(f"models/*/{MODEL}"), *path.glob(f"*/{MODEL}")]
    if not found:
        raise SyncapError(
            f"{path} is neither a model folder nor a run that has one. "
            "A run keeps its models in <root>/runs/<name>/models/<system>."
        )

    def rank(model: Description) -> tuple[Any, ...]:
        place = _PREFERRED.index(model.base) if model.base in _PREFERRED else len(_PREFERRED)
        blind = not (model.trained or model.base in _PREFERRED)
        return blind, not model.imitates, place, model.name != model.base, model.name

    best = min((describe(file.parent) for file in found), key=rank)
    log.info(
        "Using the system %s. To use another, name its folder beside %s", best.name, best.folder
    )
    return best
