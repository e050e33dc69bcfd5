import pytest

from tests.proxies.rig import DEPLOY, echo_service
from tests.support import PATIENT_TOML, Peers


@pytest.fixture(scope="package")
def service():
    with echo_service() as port:
        yield port


@pytest.fixture(scope="package")
def peer(tmp_path_factory):
    """One peer for the tests that do not stop it. Each uses subjects of its own."""
    game = (DEPLOY / "game.toml").read_text().replace("[responses.", "[contexts.graded.game.responses.")
    game = "[contexts.graded.game]\n" + game
    contexts = "[contexts.default]\n[contexts.other]\n[contexts.trial]\nshadow = true\n"
    with Peers(tmp_path_factory.mktemp("peers")) as peers:
        yield peers.start(toml=PATIENT_TOML + contexts + game)


@pytest.fixture(scope="package")
def doubtful(peer):
    """An address whose best response in the context `graded` is `limit`."""
    for number in range(1, 200):
        subject = f"127.8.0.{number}"
        peer.client.record(subject, 1 - number / 200, "graded", weight=20)
        if peer.client.check(subject, "graded").response == "limit":
            return subject
    pytest.fail("no trust leads to `limit`")
