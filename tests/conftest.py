import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Peers

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "steady", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")


@pytest.fixture(autouse=True, scope="session")
def _away_from_the_users_peer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("TROTH_") and not name.startswith("TROTH_TESTS_"):
                patch.delenv(name)
        patch.setenv("TROTH_HOME", str(tmp_path_factory.mktemp("default-home")))
        yield


@pytest.fixture
def peers(tmp_path):
    with Peers(tmp_path) as started:
        yield started


@pytest.fixture(scope="module")
def module_peers(tmp_path_factory):
    with Peers(tmp_path_factory.mktemp("peers")) as started:
        yield started
