import os

import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import Folder

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("test", max_examples=1000, derandomize=True, **_COMMON)
settings.register_profile("soak", max_examples=20_000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "test"))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
