"""Which model captions, and how. It is known, and checked, before any network is loaded."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from syncap.captioning.folder import describe, find_model
from syncap.errors import SyncapError
from syncap.setting import updated, values_of
from syncap.storage.digests import digest, file_digest
from syncap.streams.recipe import Recipe
from syncap.systems.interface import BaseSystem
from syncap.systems.registry import restore
from syncap.training.folder import MODEL, TRAINING, training_facts
from syncap.video.settings import FrameSettings
from syncap.vlm.card import SHIPPED
from syncap.vlm.settings import VlmSettings

_LEARNT = (".safetensors", ".parquet", ".json")


@dataclass(frozen=True)
class ModelSpec:
    """A system, the folder of its weights, and how its inputs are made."""

    system: BaseSystem
    folder: Path
    recipe: Recipe

    @classmethod
    def of(
        cls,
        folder: str | Path | None = None,
        *,
        base_model: str | Path | None = None,
        form_weight: float | None = None,
        frames: str | FrameSettings | None = None,
        code: str | None = None,
    ) -> Self:
        """The arguments are those of `Captioner.load`."""
        if folder is None:
            system, found, recipe = restore(code or "vlm", {}), SHIPPED, Recipe(vlm=VlmSettings())
        else:
            described = describe(find_model(Path(folder).expanduser()))
            system, found, recipe = described.system(code), described.folder, described.recipe
            if recipe.vlm is None and (base_model or form_weight is not None):
                raise SyncapError(
                    f"A base model and a form weight are for vlm and vlm_tuned, and {found} "
                    f"holds {described.base}. Leave them out."
                )
        if form_weight is not None:
            system = updated(system, {"form_weight": form_weight}, "Captioner or --form-weight:")
        if frames and system.trained and "frames" in system.reads():
            if isinstance(frames, str):
                count = training_facts(found)["streams"]["frames"][0]
                as_imported = FrameSettings(count=count, square_pixels=False)
                frames = replace(recipe.frames or as_imported, model=frames)
            recipe = replace(recipe, frames=frames)
        spec = cls(system, found, recipe)
        return spec.with_base_model(base_model) if base_model else spec

    def with_base_model(self, folder: str | Path) -> Self:
        """The same, with a copy of vlm's base model in place of the download."""
        if not (copy := Path(folder).expanduser()).is_dir():
            raise SyncapError(f"The base model's folder {folder} does not exist.")
        vlm = self.recipe.vlm and replace(self.recipe.vlm, model=str(copy))
        return replace(self, recipe=replace(self.recipe, vlm=vlm))

    def parts(self) -> list[Any]:
        """The pretrained parts that it loads."""
        parser = [self.recipe.syntax] if self.system.reads_trees() else []
        sections = [*self.recipe.extractors.values(), *parser]
        return [part for section in sections for part in section.parts()]

    def shapes(self) -> dict[str, tuple[int, int]]:
        """The steps and width of each stream, where training has recorded them."""
        return training_facts(self.folder)["streams"] if (self.folder / TRAINING).exists() else {}

    def files(self) -> list[Path]:
        """Its weights, and what else it has learnt, such as a vocabulary or counts."""
        found = (path for path in self.folder.rglob("[!.]*") if path.suffix in _LEARNT)
        return sorted(path for path in found if path.name != MODEL)

    def identity(self) -> dict[str, Any]:
        """All that decides its captions, wherever its folder lies."""
        inputs: dict[str, Any] = {
            name: values_of(each) | {"timeout": None}
            for name, each in self.recipe.extractors.items()
        }
        inputs.get("vlm", {}).pop("model", None)  # The adapter's card allows only one.
        if self.system.reads_trees():
            inputs["syntax"] = self.recipe.syntax.identity()
        model = digest([*map(file_digest, self.files())], inputs)
        return {"model": model, "model's settings": self.system.identity()}
