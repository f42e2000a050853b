import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    os.environ["DECONARENA_DATA"] = str(SHARED / "data")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds the public data and the golden outputs."""
    if not (SHARED / "data").is_dir():
        reason = "needs the public data and golden outputs in ../shared"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return SHARED
