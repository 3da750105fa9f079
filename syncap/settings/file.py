"""Finding and reading the one configuration file."""

import configparser
import os
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.storage.text import read_text

Sections = dict[str, dict[str, str]]


def config_path(named: Path | None = None) -> Path | None:
    """`named`, else `LUIGI_CONFIG_PATH`, else `./luigi.cfg` or `./luigi.toml` if one exists."""
    if chosen := named or os.environ.get("LUIGI_CONFIG_PATH"):
        if not Path(chosen).is_file():
            raise SyncapError(f"The configuration file {chosen} does not exist.")
        return Path(chosen)
    usual = [Path("luigi.cfg"), Path("luigi.toml")]
    if os.environ.get("LUIGI_CONFIG_PARSER") == "toml":
        usual.reverse()
    return next(filter(Path.is_file, usual), None)


def read_configuration(named: Path | None, overrides: Sequence[str] = ()) -> Sections:
    """The configuration's values, with each `section.key=value` of `overrides` on top."""
    sections = read_sections(config_path(named))
    for (section, key), value in read_overrides(overrides).items():
        sections.setdefault(section, {})[key] = value
    return sections


def read_overrides(overrides: Sequence[str]) -> dict[tuple[str, str], str]:
    """The value of each `section.key=value`, by its section and key."""
    values = {}
    for override in overrides:
        name, equals, value = override.partition("=")
        section, _, key = name.rpartition(".")
        if not (equals and section and key):
            raise SyncapError(f"--set {override}: write section.key=value, as in train.epochs=3.")
        if (place := (_section_name(section), _key_name(key))) in values:
            raise SyncapError(f"--set gives {name} twice. Keep one.")
        values[place] = value.strip()
    return values


def read_sections(path: Path | None) -> Sections:
    """A file's values as typed, with no interpolation, under lower-case sections and keys."""
    if path is None:
        return {}
    sections: Sections = {}
    for typed, values in (_toml if path.suffix.lower() == ".toml" else _ini)(path):
        if (name := _section_name(typed)) in sections:
            raise SyncapError(f"{path} has the section [{name}] twice. Merge the two.")
        sections[name] = {_key_name(key): value for key, value in values.items()}
        if len(sections[name]) < len(values):
            raise SyncapError(f"{path} has a key of [{name}] twice, in two spellings. Keep one.")
    return sections


def _section_name(typed: str) -> str:
    return ".".join(part.strip() for part in typed.lower().split("."))


def _key_name(typed: str) -> str:
    return "_".join(typed.lower().replace("-", " ").split())


def _ini(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    parser = configparser.ConfigParser(
        interpolation=None, inline_comment_prefixes=("#", ";"), default_section=""
    )
    try:
        parser.read_string(read_text(path), str(path))
    except configparser.DuplicateSectionError as error:
        fault = f"line {error.lineno}: the section [{error.section}] is there twice. Merge the two."
    except configparser.DuplicateOptionError as error:
        fault = f"line {error.lineno}: [{error.section}] sets {error.option} twice. Keep one."
    except configparser.MissingSectionHeaderError as error:
        fault = f"line {error.lineno}: put a section's name above it, such as [dataset]."
    except configparser.ParsingError as error:
        fault = f"line {error.errors[0][0]}: write key = value, or indent a list's further lines."
    else:
        return ((name, dict(parser.items(name))) for name in parser.sections())
    raise SyncapError(f"{path}, {fault}")


def _toml(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    try:
        tables = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SyncapError(f"{path} is not TOML: {error}.") from None
    if isinstance(systems := tables.get("system"), dict):
        del tables["system"]
        tables |= {f"system.{name}": values for name, values in systems.items()}
    for name, values in tables.items():
        if not isinstance(values, dict):
            raise SyncapError(f"{path}: put {name} under a section, such as [dataset].")
        yield name, {key: _as_typed(value) for key, value in values.items()}


def _as_typed(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)
