"""Settings that a user typed and that no stage of the run reads.

One given with `--set` is refused, since it was meant for this very command. One in the file is
only named, since a file serves many commands and many choices of systems.
"""

from syncap.errors import SyncapError
from syncap.progress import log
from syncap.setting import values_of
from syncap.settings.file import read_sections
from syncap.settings.load import DEMO_PROFILE
from syncap.settings.systems import PREFIX, takes_from
from syncap.streams.registry import EXTRACTORS
from syncap.tasks.stage import Experiment, Stage

_ONLY_FOR_A_PART = {"[words] model", "[metrics] match_model", "[metrics] fluency_model"}
"""These are in a fingerprint even where `glove`, or a judge that is off, leaves them idle."""


def report_idle(experiment: Experiment, tasks: list[Stage]) -> None:
    settings = experiment.settings
    if settings.demo:
        log.info("The configuration has no [dataset], so the synthetic demo runs.")
    read = {key for task in tasks for key in task.planned["settings"]} - _ONLY_FOR_A_PART
    read |= {getattr(part, "setting", "") for task in tasks for part in task.parts()}
    extracting = {task.section for task in tasks} & EXTRACTORS.keys()
    systems = {*settings.run.systems, *experiment.systems.keys() - settings.systems.keys()}

    def is_idle(name: str, key: str) -> bool:
        for_systems = name == "train" or name.startswith(PREFIX)
        if for_systems and not any(takes_from(each, name, key, settings.typed) for each in systems):
            return True
        if name in {"words", "train", "metrics", *EXTRACTORS} - extracting:
            decisive = values_of(settings.section(name), "result")
            return key in decisive and f"[{name}] {key}" not in read
        return name in ("parser", "caption")

    def sentence(keys: list[tuple[str, str]]) -> str:
        said = f"No effect on this run: {', '.join(f'[{name}] {key}' for name, key in keys)}. "
        if ("frames", "model") in keys and settings.dataset.features:
            return said + "[frames] model extracts nothing when features are imported."
        return said + "None of its stages reads that."

    if refused := [place for place in settings.overridden if is_idle(*place)]:
        raise SyncapError(f"{sentence(refused)} Leave out its --set.")
    profile = read_sections(DEMO_PROFILE) if settings.demo else {}
    if idle := [
        (name, key)
        for name in ("words", "train", "metrics", *EXTRACTORS)
        for key, value in settings.typed.get(name, {}).items()
        if value != profile.get(name, {}).get(key) and is_idle(name, key)
    ]:
        log.info("%s", sentence(idle))
