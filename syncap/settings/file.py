"""Finding and reading the one configuration file."""

import configparser
import os
from pathlib import Path

from syncap.errors import SyncapError
from syncap.storage.text import read_text

Sections = dict[str, dict[str, str]]


def config_path(named: Path | None = None) -> Path | None:
    """`named`, else `LUIGI_CONFIG_PATH`, else `./luigi.cfg` if it exists."""
    if chosen := named or os.environ.get("LUIGI_CONFIG_PATH"):
        if not Path(chosen).is_file():
            raise SyncapError(f"The configuration file {chosen} does not exist.")
        return Path(chosen)
    return Path("luigi.cfg") if Path("luigi.cfg").is_file() else None


def read_sections(path: Path | None) -> Sections:
    """A file's values as typed, with no interpolation, under lower-case sections and keys."""
    if path is None:
        return {}
    parser = configparser.ConfigParser(
        interpolation=None, inline_comment_prefixes=("#", ";"), default_section=""
    )
    try:
        parser.read_string(read_text(path), str(path))
    except configparser.Error as error:
        raise SyncapError(f"Can't read the configuration: {error}") from error
    sections: Sections = {}
    for typed in parser.sections():
        name = ".".join(part.strip() for part in typed.lower().split("."))
        if name in sections:
            raise SyncapError(f"{path} has the section [{name}] twice. Merge the two.")
        sections[name] = {
            "_".join(key.replace("-", " ").split()): value for key, value in parser.items(typed)
        }
    return sections
