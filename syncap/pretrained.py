"""Pretrained parts: downloaded once, then read with no network."""

from dataclasses import dataclass
from pathlib import Path

from syncap.errors import SyncapError
from syncap.progress import log


@dataclass(frozen=True)
class Part:
    """A model on the Hugging Face hub, or a local folder that holds the same files."""

    name: str
    setting: str
    """The setting that chooses it, as in `[frames] model`."""
    files: tuple[str, ...] = ("config.json", "model.safetensors")
    revision: str | None = None
    """The hub's commit. None: the latest, when it is first downloaded."""

    def fetch(self) -> Path:
        """The folder that holds `files`. The hub is asked only for those not yet on disk."""
        if Path(self.name).is_dir():
            if absent := [file for file in self.files if not Path(self.name, file).is_file()]:
                raise SyncapError(f"{self.setting}: {self.name} lacks {', '.join(absent)}.")
            return Path(self.name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            for file in self.files:
                path = try_to_load_from_cache(self.name, file, revision=self.revision)
                if not isinstance(path, str):
                    log.info("Downloading %s of %s", file, self.name)
                    path = hf_hub_download(self.name, file, revision=self.revision)
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            cause = str(error).strip().partition("\n")[0]
            raise SyncapError(
                f"Can't load '{self.name}': {cause}\nChange {self.setting} to another model or "
                "to a local folder, or run `syncap fetch` on a machine with a network."
            ) from error
        return Path(str(path)).parents[len(Path(file).parts) - 1]


def derived_folder() -> Path:
    """Where compiled and quantised forms of pretrained parts are kept, beside the downloads."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("syncap")
