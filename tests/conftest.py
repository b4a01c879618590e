import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the project does not ship."""
    folder = Path(os.environ.get("FINMINE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("FINMINE_REQUIRE_DATA") else pytest.skip
        stop(f"needs the public data sets, which are not in {folder}: set FINMINE_DATA")
    return folder
