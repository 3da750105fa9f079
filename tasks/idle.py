"""Settings that a user typed and that no stage of the run reads.

One given with `--set` is refused, since it was meant for this very command. One in the file is
only named, since a file serves many commands and many choices of systems.
"""

from syncap.errors import SyncapError
from syncap.progress import log
from syncap.setting import values_of
from syncap.settings.file import read_sections
from syncap.settings.load import DEMO_PROFILE, LUIGI_SECTIONS
from syncap.settings.systems import PREFIX, takes_from
from syncap.streams.registry import EXTRACTORS
from syncap.tasks.registry import ONLY_BY_NAME
from syncap.tasks.stage import Experiment, Stage

_ONLY_FOR_A_PART = {"[words] model", "[metrics] match_model", "[metrics] fluency_model"}
"""These are in a fingerprint even where `glove`, or a judge that is off, leaves them idle."""


def report_idle(experiment: Experiment, tasks: list[Stage]) -> None:
    """Refuse or name the idle settings of a command that has planned `tasks`."""
    settings, alone = experiment.settings, ONLY_BY_NAME.get(tasks[-1].stage)
    read = {key for task in tasks for key in task.planned["settings"]} - _ONLY_FOR_A_PART
    read |= {getattr(part, "setting", "") for task in tasks for part in task.parts()}
    systems = {*settings.run.systems, *experiment.systems.keys() - settings.systems.keys()}
    checked = ("words", "train", "metrics", *EXTRACTORS)

    def is_idle(name: str, key: str) -> bool:
        if alone:
            return name not in {*alone, "run", *LUIGI_SECTIONS}
        for_systems = name == "train" or name.startswith(PREFIX)
        if for_systems and not any(takes_from(each, name, key, settings.typed) for each in systems):
            return True
        if name not in checked or key not in values_of(own := settings.section(name), "result"):
            return name in ("parser", "caption")
        # A finished model's streams are made by its own settings, whatever the run's are.
        used = [getattr(t.options, key) for t in tasks if name in EXTRACTORS and t.section == name]
        return getattr(own, key) not in used if used else f"[{name}] {key}" not in read

    def sentence(keys: list[tuple[str, str]]) -> str:
        said = f"No effect on this run: {', '.join(f'[{name}] {key}' for name, key in keys)}. "
        if ("frames", "model") in keys and settings.dataset.features:
            return said + "[frames] model extracts nothing when features are imported."
        return said + "None of its stages reads that."

    if refused := [place for place in settings.overridden if is_idle(*place)]:
        raise SyncapError(f"{sentence(refused)} Leave out its --set.")
    if alone:
        return
    if settings.demo:
        log.info("The configuration has no [dataset], so the synthetic demo runs.")
    profile = read_sections(DEMO_PROFILE) if settings.demo else {}
    if idle := [
        (name, key)
        for name in checked
        for key, value in settings.typed.get(name, {}).items()
        if value != profile.get(name, {}).get(key) and is_idle(name, key)
    ]:
        log.info("%s", sentence(idle))
