"""Pretrained parts: downloaded once, then read with no network."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub  # It imports each function on first use.
from huggingface_hub import constants

from syncap.errors import SyncapError
from syncap.progress import log

PINNED = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-MiniLM-L12-v2": "a50ef00143b4d5391434df20ae11632588ac25be",
    "timm/inception_resnet_v2.tf_in1k": "836b07d7d599da247de92f148c7a07fda18afced",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
"""The hub's commit of each default part, so that a change on the hub moves no result.

`[vlm] model` has none: an adapter's card checks the digest of its base model's weights.
"""


@dataclass(frozen=True)
class Part:
    """A model on the Hugging Face hub, or a local folder that holds the same files."""

    name: str
    setting: str
    """The setting that chooses it, as in `[frames] model`."""
    files: tuple[str, ...] = ("config.json", "model.safetensors")
    revision: str | None = None
    """The hub's commit. None: the pinned one, or else the latest when it is first downloaded."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "revision", self.revision or PINNED.get(self.name))

    def unpinned_commit(self) -> str | None:
        """For a hub model that has no fixed revision: the commit that is on disk, if any."""
        if self.revision or Path(self.name).is_dir() or not (file := self._cached(self.files[0])):
            return None
        return Path(file).parents[len(Path(self.files[0]).parts) - 1].name

    def fetch(self) -> Path:
        """The folder that holds `files`. The hub is asked only for those not yet on disk."""
        if Path(self.name).is_dir():
            if absent := [file for file in self.files if not Path(self.name, file).is_file()]:
                raise SyncapError(f"{self.setting}: {self.name} lacks {', '.join(absent)}.")
            return Path(self.name)
        for file in self.files:
            path = self._cached(file) or self._download(file)
        return Path(path).parents[len(Path(file).parts) - 1]

    def _cached(self, file: str) -> str | None:
        try:
            cached = hub.try_to_load_from_cache(self.name, file, revision=self.revision)
        except ValueError:
            raise SyncapError(
                f"{self.setting}: '{self.name}' is neither a folder nor a name on the hub."
            ) from None
        return cached if isinstance(cached, str) else None

    def _download(self, file: str) -> str:
        cache = Path(constants.HF_HUB_CACHE)
        try:
            # The download itself would retry a dead network for long, and fill a disk to the brim.
            url = hub.hf_hub_url(self.name, file, revision=self.revision)
            size = hub.get_hf_file_metadata(url).size or 0
            cache.mkdir(parents=True, exist_ok=True)
            if size <= shutil.disk_usage(cache).free:
                log.info("Downloading %s of %s (%s MB), once", file, self.name, -(-size // 10**6))
                return hub.hf_hub_download(self.name, file, revision=self.revision)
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
    return hub.cached_assets_path("syncap")
