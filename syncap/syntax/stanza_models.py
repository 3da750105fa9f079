"""Where Stanza's models are. Stanza itself is imported only to download them."""

from dataclasses import dataclass
from pathlib import Path

from syncap.errors import SyncapError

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
        from stanza.resources.common import DEFAULT_MODEL_DIR

        try:
            stanza.download("en", processors=PROCESSORS, download_json=False, logging_level="ERROR")
        except Exception as error:  # Stanza raises its HTTP libraries' errors too.
            cause = str(error).strip().partition("\n")[0]
            raise SyncapError(
                f"Can't download Stanza's English models: {cause}\nSet [syntax] models (--models) "
                "to a folder that holds them, or use the compact parser."
            ) from error
        return Path(DEFAULT_MODEL_DIR)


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
