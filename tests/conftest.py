import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets. Tests that use it are skipped where it is not named."""
    if not (folder := os.environ.get("SYNCAP_TEST_DATA")):
        pytest.skip("SYNCAP_TEST_DATA is not set")
    return Path(folder).resolve()
