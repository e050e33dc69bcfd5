import itertools

import pytest

from tests.support import Peers
from troth.hooks import Guard

_contexts = itertools.count()


@pytest.fixture(scope="session")
def peer(tmp_path_factory):
    """One peer for all these tests, which keep apart by context."""
    with Peers(tmp_path_factory.mktemp("hooks")) as started:
        yield started.start()


@pytest.fixture
def guard(peer):
    with Guard(f"context-{next(_contexts)}", home=peer.home, timeout=30) as guard:
        yield guard


@pytest.fixture
def recorded(peer, guard):
    """A subject's outcomes as the peer stored them, oldest first."""

    def outcomes(subject="127.0.0.1"):
        assert guard.flush()
        history = peer.client.history(subject, guard.context, limit=10_000).outcomes
        return [{0: "bad", 1: "good"}[o.value] if o.kind == "rated" else o.kind for o in reversed(history)]

    return outcomes
