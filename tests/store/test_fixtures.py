"""A small store written by each schema version must open whole.

To write the current version's: python -m tests.store.test_fixtures. Never rewrite a released one.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import troth
from tests.support import PATIENT, Peers, contact, eventually, record
from troth.home import Home
from troth.store import files

FIXTURES = Path(__file__).with_name("fixtures")
VERSIONS = sorted(path.name.partition("_")[0] for path in (files.MIGRATIONS / "versions").glob("*.py"))
BLOCKED = "b" * 32


def write_store(peers):
    """Something of everything that a store can hold."""
    with peers.embed(log={"outcomes": 1}) as peer:
        peer.deny("203.0.113.0/24")
        record(peer, "folded", "good", 6)
        record(peer, "folded", "bad", 1)
        record(peer, "filler", "own_fault", 2)
        eventually(lambda: not peer.history("folded").outcomes)
    witness = peers.embed("witness", admit=[peers.id("peer")])
    with peers.embed(admit=[contact(witness)], policy=PATIENT) as peer:
        for number in range(30):
            subject, outcome = f"node-{number}", "bad" if number % 3 == 0 else "good"
            record(witness, subject, outcome, 8)
            peer.check(subject)
            record(peer, subject, outcome, 4)
        record(peer, "nœud", 0.25, context="relay", weight=2, id="once", source="fixture")
        peer.record("nœud", "unreachable", "relay")
        peer.forgive("node-0")
        peer.allow("pinned", "relay", duration="3650d")
        peer.block(BLOCKED)
        peer.set_priors([troth.Prior("suspect", 0.01)])
    return Home(peers.home("peer"))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_store_of_each_version_opens_whole(peers, version):
    files.restore(Home(peers.home("peer")), FIXTURES / f"{version}.db")
    peer = peers.embed()
    expected = {"folded": (6, 1), "node-0": (0, 0), "node-1": (4, 0), "node-3": (0, 4)}
    assert {s: (own.good, own.bad) for s in expected if (own := peer.explain(s).own)} == expected
    assert peer.subjects().total == 31
    [unreachable, rated] = peer.history("nœud", "relay").outcomes
    assert (unreachable.kind, rated.value, rated.weight, rated.source) == ("unreachable", 0.25, 2, "fixture")
    assert peer.record("nœud", "good", "relay", id="once").duplicates == 1
    assert {(o.subject, o.allow) for o in peer.overrides().overrides} == {
        ("203.0.113.0/24", False),
        ("pinned", True),
    }
    assert peer.explain("suspect").base_rate == 0.01
    witnesses = [w for w in peer.witnesses().witnesses if w.context == "default"]
    assert {(w.witness == BLOCKED, w.blocked, w.proven) for w in witnesses} == {
        (True, True, False),
        (False, False, True),
    }


if __name__ == "__main__":
    target = FIXTURES / f"{VERSIONS[-1]}.db"
    with tempfile.TemporaryDirectory() as folder, Peers(Path(folder)) as started:
        files.back_up(write_store(started), target)
    with closing(sqlite3.connect(target)) as database:
        database.execute("VACUUM")
