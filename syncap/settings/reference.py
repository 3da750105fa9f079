"""The configuration reference and the commented `luigi.cfg`, made from the settings' fields."""

import dataclasses
import textwrap
import typing
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from syncap.setting import typed, values_of
from syncap.settings.load import all_sections
from syncap.settings.run import Origin
from syncap.systems.base import System
from syncap.systems.interface import BaseSystem
from syncap.systems.registry import SYSTEMS, system_class

_INTRODUCTION = """\
# Configuration

<!-- Written by `make reference`. Edit the settings' dataclasses, not this file. -->

Settings come from one file: the one that `--config` or `LUIGI_CONFIG_PATH` names, or else
`./luigi.cfg` or `./luigi.toml`. `syncap run --set train.epochs=3` overrides one for a command.
With no `[dataset]`, the synthetic demo runs, and your other settings apply on top of its profile.

- Sections and keys may be in any letter case. An unknown one is an error that suggests the nearest.
- Relative paths start at the folder that you run from. `%` and `$` are plain characters.
- Lists are separated by commas, and lists of paths by line breaks, with further lines indented.
- `#` or `;` starts a comment at the start of a line or after a space.
- A file whose name ends in `.toml` is TOML, with the same sections and keys. Lists are arrays.
- Luigi's own sections, such as `[core]` and `[worker]`, work as Luigi documents them. They come
  from the same one file, over `/etc/luigi/luigi.cfg`.
- The `luigi` program itself opens `./luigi.cfg` and `LUIGI_CONFIG_PATH` before syncap starts, and
  stops with a traceback unless they are well-formed and in UTF-8 with no byte-order mark. Use
  `syncap run`, or give the file another name and pass it with `--config`.
"""

_SYSTEMS = """\
## [system.NAME]

A section changes a built-in system, or defines a new one from a `base`. It may hold the keys below,
its base's keys, and any key of `[train]`. `vlm` and `vlm_tuned` have only their own keys, with
`base` and `model`. A training key is taken from the section, else from
`[train]`, else from the system's own default. Systems that differ only in decoding share one
`Train`. Unless its `streams` are set, `gfn` reads `frames, motion` in a run that makes motion
features for another system, such as `css` or `fusion`.

```ini
[run]
systems = seq2seq, scvc, scvc_low
[system.scvc_low]
base = scvc
word_replacement = 0.3
```
"""

_LUIGI_CFG = """\
# Written by `make reference`; edit it freely. Every key is shown with its default: remove the `#`
# to change one. docs/configuration.md lists each system's keys too.
# While [dataset] is empty, the synthetic demo runs.

[core]
# scheduler_host = localhost
"""


def reference() -> str:
    blocks = [_INTRODUCTION]
    for name, kind in all_sections().items():
        blocks.append(f"## [{name}]\n\n{_table(kind())}")
    blocks += [_SYSTEMS, _table(Origin()) + _rows(System())]
    for name in SYSTEMS:
        system = system_class(name)()
        family = System if isinstance(system, System) else BaseSystem
        parent = system_class(system.extends)() if system.extends else family()
        inherited = [k for k, v in values_of(parent).items() if values_of(system)[k] == v]
        text = " ".join((system.__doc__ or "").split("\n\n")[0].split())
        if system.extends:
            text += f" It also takes the keys, and the section, of `{system.extends}`."
        if isinstance(system, System) and (defaults := system.training_defaults):
            own = ", ".join(f"`{key} = {typed(value)}`" for key, value in defaults.items())
            text += f" Its training defaults: {own}."
        blocks.append(f"### {name}\n\n{textwrap.fill(text, 100)}\n")
        if _rows(system, inherited):
            blocks.append(_table(system, inherited))
    return "\n".join(blocks)


def commented() -> str:
    lines = [_LUIGI_CFG]
    for name, kind in all_sections().items():
        lines.append(f"[{name}]")
        for key, default, text in _described(kind()):
            lines += textwrap.wrap(text, 100, initial_indent="## ", subsequent_indent="## ")
            lines.append(f"# {key} = {default}".rstrip())
        lines.append("")
    return "\n".join(lines)


def _table(section: Any, without: Collection[str] = ()) -> str:
    return "| key | default | meaning |\n|---|---|---|\n" + _rows(section, without)


def _rows(section: Any, without: Collection[str] = ()) -> str:
    return "".join(
        f"| `{key}` | {default and f'`{default}`'} | {text} |\n"
        for key, default, text in _described(section)
        if key not in without
    )


def _described(section: Any) -> Iterator[tuple[str, str, str]]:
    hints, values = typing.get_type_hints(type(section)), values_of(section)
    for field in dataclasses.fields(section):
        text, kind = field.metadata["help"], hints[field.name]
        if typing.get_origin(kind) is Literal:
            text += f" One of: {', '.join(typing.get_args(kind))}."
        yield field.name, typed(values[field.name]), text


if __name__ == "__main__":
    Path("docs/configuration.md").write_text(reference(), encoding="utf-8")
    Path("luigi.cfg").write_text(commented(), encoding="utf-8")
