"""Where Stanza's models are. Stanza itself is imported only to download them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from syncap.errors import SyncapError
from syncap.storage.disk_space import needing_room
from syncap.storage.legacy_checkpoints import convert_to_zip, is_legacy

PROCESSORS = "tokenize,pos,constituency"


@dataclass(frozen=True)
class StanzaModels:
    """Stanza's English tagger and parser: the official ones, or those of a folder."""

    folder: Path | None

    def fetch(self) -> Path:
        """A folder laid out as `stanza.download` does it. Models on disk need no network."""
        if self.folder:
            model_files(self.folder)
            return self.folder
        import stanza

        # An index serves one release of Stanza. Its own default folder is named after that.
        folder = Path(stanza.resources.common.DEFAULT_MODEL_DIR)
        if "STANZA_RESOURCES_DIR" in os.environ:
            folder /= stanza.__resources_version__
        try:
            stanza.download(
                "en", str(folder), processors=PROCESSORS, download_json=False, logging_level="ERROR"
            )
        except Exception as error:  # Stanza raises its HTTP libraries' errors too.
            cause = str(error).strip().partition("\n")[0]
            raise SyncapError(
                f"Can't download Stanza's English models: {cause}\nSet [syntax] models (--models) "
                "to a folder that holds them, or use the compact parser."
            ) from error
        return folder


def model_files(folder: Path) -> list[Path]:
    """The index, the taggers and the parsers of a folder of Stanza models."""
    files = []
    for pattern in ("resources.json", "en/pos/*.pt", "en/constituency/*.pt"):
        if not (found := sorted(folder.glob(pattern))):
            raise SyncapError(
                f"[syntax] models: {folder} lacks {pattern}. Name a folder that "
                f"stanza.download('en', model_dir, processors='{PROCESSORS}') has filled."
            )
        files += found
    return files


def copy_as_zip_checkpoints(folder: Path, copy: Path) -> None:
    """Lay out in `copy` the models of `folder` that parsing needs, in the format that torch loads.

    Stanza saves torch's legacy format and loads with `weights_only=True`, which refuses it.
    """
    try:
        for name in ("resources.json", *_default_models(folder)):
            source, target = folder / name, copy / name
            with needing_room(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                if is_legacy(source):
                    convert_to_zip(source, target)
                else:
                    target.symlink_to(source.resolve())
    except (OSError, ValueError) as error:
        raise SyncapError(
            f"Can't read Stanza's models in {folder}: {error}\nDownload them again."
        ) from error


def _default_models(folder: Path) -> list[str]:
    """The default tagger and parser, with the word vectors and character models that they use."""
    try:
        english = json.loads((folder / "resources.json").read_bytes())["en"]
        names = set()
        for processor in ("pos", "constituency"):
            package = english["packages"]["default"][processor]
            names.add(f"en/{processor}/{package}.pt")
            for needed in english[processor][package].get("dependencies", ()):
                names.add(f"en/{needed['model']}/{needed['package']}.pt")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError("resources.json names no default English tagger and parser.") from error
    if any(".." in Path(name).parts for name in names):
        raise ValueError("resources.json names a model outside the folder.")
    return sorted(names)
