"""Finding and checking METEOR's Java program, without importing anything heavy."""

import importlib.util
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from syncap.errors import SyncapError

REMEDY = (
    "Install Java 8 or later (such as the package default-jre-headless), or leave METEOR out "
    "with [metrics] meteor = no, or with `syncap score --meteor no`."
)
_OPTIONS = (
    # The program prints numbers in the machine's locale and then can't read them back.
    "-Duser.language=en",
    "-Duser.country=US",
    "-Dfile.encoding=UTF-8",
    "-Xmx2G",
    "-XX:+UseSerialGC",
    # Otherwise a killed Java leaves a file behind, and its warnings join the answers.
    "-XX:-UsePerfData",
    "-XX:+DisplayVMOutputToStderr",
)


@dataclass(frozen=True)
class MeteorProgram:
    """METEOR 1.5, as the pycocoevalcap package ships it."""

    def has_java(self) -> bool:
        """Whether a `java` on the PATH runs. Without Java, macOS has a stub that fails."""
        java = shutil.which("java")
        return java is not None and _tried(java, *_OPTIONS, "-version")[0]

    def command(self, *arguments: str) -> list[str]:
        """The command line that runs the program."""
        if (java := shutil.which("java")) is None:
            raise SyncapError(f"METEOR needs Java, and `java` is not on the PATH. {REMEDY}")
        return [java, *_OPTIONS, "-jar", str(self.jar()), *arguments]

    def jar(self) -> Path:
        package = importlib.util.find_spec("pycocoevalcap")
        for folder in (package and package.submodule_search_locations) or ():
            if (jar := Path(folder, "meteor", "meteor-1.5.jar")).is_file():
                return jar
        raise SyncapError("METEOR's program is missing. Run `pip install pycocoevalcap`.")

    def fetch(self) -> Path:
        """The jar, after a trial start, so that a broken Java stops a run before it trains."""
        if "Meteor version" not in (said := _tried(*self.command())[1]):
            raise SyncapError(f"Java can't start METEOR: {said[:300] or 'no message'}\n{REMEDY}")
        return self.jar()


@cache
def _tried(*command: str) -> tuple[bool, str]:
    """Whether a command succeeds, and what it says."""
    try:
        trial = subprocess.run(command, input=b"", capture_output=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return not trial.returncode, (trial.stderr + trial.stdout).decode(errors="replace").strip()
