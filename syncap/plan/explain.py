"""Why a step has to run: how it differs from the nearest artifact that the cache holds."""

from typing import Any

from syncap.plan.artifacts import AFRESH, read_manifest, scratch
from syncap.plan.step import Step
from syncap.setting import typed


def reason(step: Step) -> str:
    """A phrase on what makes an unfinished step necessary."""
    if (scratch(step.path) / AFRESH).exists():
        return "asked for by `syncap redo`"
    if scratch(step.path).exists():
        return "begun and not finished"
    manifests = [read_manifest(path) for path in step.path.parent.glob("[!.]*")]
    earlier = [found for found in manifests if found.get("label") == step.label]
    if not earlier:
        return "not made yet"
    latest_first = sorted(earlier, key=lambda found: -found["finished"])
    changes = min((_changes(step, found) for found in latest_first), key=len)
    return "; ".join(changes) or "not made yet"


def _changes(step: Step, earlier: dict[str, Any]) -> list[str]:
    now = step.describe()
    changes = [
        f"{key}: {_shown(earlier['settings'].get(key))} → {_shown(value)}"
        for key, value in now["settings"].items()
        if earlier["settings"].get(key) != value
    ]
    changes += [
        f"the {key} changed" for key in step.data if earlier["data"].get(key) != step.data[key]
    ]
    changes += dict.fromkeys(
        f"follows {needed.title}"
        for key, needed in step.inputs.items()
        if earlier["inputs"].get(key) != needed.fingerprint
    )
    if earlier["stage_version"] != now["stage_version"]:
        changes.append("this release computes it differently")
    return changes


def _shown(value: Any) -> str:
    return typed(list(value.values()) if isinstance(value, dict) else value) or "empty"
