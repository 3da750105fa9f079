"""Pretrained parts: downloaded once, then read with no network."""

import shutil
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
        from huggingface_hub import try_to_load_from_cache
        from huggingface_hub.errors import HFValidationError

        for file in self.files:
            try:
                cached = try_to_load_from_cache(self.name, file, revision=self.revision)
            except HFValidationError:
                raise SyncapError(
                    f"{self.setting}: '{self.name}' is neither a folder nor a name on the hub."
                ) from None
            path = cached if isinstance(cached, str) else self._download(file)
        return Path(path).parents[len(Path(file).parts) - 1]

    def _download(self, file: str) -> str:
        from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

        cache = Path(constants.HF_HUB_CACHE)
        try:
            # The download itself would retry a dead network for long, and fill a disk to the brim.
            size = (
                get_hf_file_metadata(hf_hub_url(self.name, file, revision=self.revision)).size or 0
            )
            cache.mkdir(parents=True, exist_ok=True)
            if size <= shutil.disk_usage(cache).free:
                log.info("Downloading %s of %s (%s MB), once", file, self.name, -(-size // 10**6))
                return hf_hub_download(self.name, file, revision=self.revision)
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
            raise SyncapError(
                f"Can't download '{self.name}' ({cause}): check the name and the network, or set "
                f"{self.setting} to a folder with a copy."
            ) from error
        raise SyncapError(
            f"There is no room in {cache} for the {size / 10**6:,.0f} MB of '{self.name}': free "
            "some space, or set HF_HOME to a folder on another disk."
        )


def derived_folder() -> Path:
    """Where compiled and quantised forms of pretrained parts are kept, beside the downloads."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("syncap")
