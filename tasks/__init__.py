"""The pipeline's stages, each a Luigi task. `stage.py` says what a stage declares."""

import os
from contextlib import chdir
from pathlib import Path

# Importing Luigi reads ./luigi.cfg and LUIGI_CONFIG_PATH, and crashes on a file that syncap reads
# or explains. So it is imported where there is none, and `scheduling.py` hands it its sections.
_hidden = {key: os.environ.pop(key) for key in [*os.environ] if key.startswith("LUIGI_CONFIG_")}
with chdir(Path(__file__).parent):
    from luigi.task_register import Register
os.environ.update(_hidden)

# Each `Experiment` keeps its own tasks, so that a second RunAll() in a program plans afresh.
Register.disable_instance_cache()
