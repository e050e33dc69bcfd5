import random
import sqlite3
import stat
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import troth
from tests.support import PATIENT, contact, record, run
from troth.home import Home
from troth.store import tables


def standing(peer):
    subjects = [(d.subject, d.allow, d.outcomes, round(d.trust, 2)) for d in peer.subjects().subjects]
    witnesses = [(w.witness, w.blocked, round(w.reliability, 6)) for w in peer.witnesses().witnesses]
    return peer.id, subjects, sorted(witnesses), peer.overrides().overrides


@pytest.mark.parametrize("checkpoint", ["kept", "deleted", "cut short", "corrupted", "stale"])
def test_a_restart_keeps_identity_outcomes_reliability_and_overrides(peers, checkpoint):
    rng = random.Random(1)
    witness = peers.embed("witness", admit=[peers.id("peer")])
    settings = {"admit": [contact(witness)], "policy": PATIENT}
    path = Home(peers.home("peer")).checkpoint
    with peers.embed(**settings) as peer:
        record(peer, "early", "good", 3)
    stale = path.read_bytes()

    peer = peers.embed(**settings)
    stranger = peer.witnesses().witnesses[0].reliability
    for number in range(40):
        subject, outcome = f"node-{number}", rng.choice(["good", "good", "bad"])
        record(witness, subject, outcome, 8)
        peer.check(subject)
        record(peer, subject, outcome, 3)
    peer.forgive("node-0")
    peer.deny("203.0.113.0/24")
    peer.block("b" * 32)
    peer.close()
    saved = path.read_bytes()
    with peers.embed(**settings) as peer:
        expected = standing(peer)
        assert max(w.reliability for w in peer.witnesses().witnesses) > stranger
        assert len(expected[1]) >= 40
        assert expected[3]

    damaged = {
        "kept": saved,
        "cut short": saved[:-9],
        "corrupted": saved[:-20] + b"?" * 12 + saved[-8:],
        "stale": stale,
    }
    path.unlink()
    if checkpoint in damaged:
        path.write_bytes(damaged[checkpoint])
    assert standing(peers.embed(**settings)) == expected


def test_another_stores_checkpoint_is_ignored(peers):
    for name, outcome in (("peer", "good"), ("other", "bad")):
        with peers.embed(name) as peer:
            record(peer, "node", outcome, 9)
    Home(peers.home("other")).checkpoint.replace(Home(peers.home("peer")).checkpoint)
    assert peers.embed().explain("node").own.good == 9


def test_a_second_process_on_one_home_is_refused(peers):
    first = peers.start()
    second = run("serve", "--home", first.home)
    assert second.returncode == 2
    assert f"another peer (process {first.process.pid})" in second.stderr
    with pytest.raises(troth.StoreError, match="in use"):
        peers.embed()
    assert first.client.check("node").allow


def test_the_home_is_private(peers, tmp_path):
    (tmp_path / "peer").mkdir(mode=0o755)
    peer = peers.embed()
    peer.record("node", "good")
    for path in (tmp_path / "peer", *(tmp_path / "peer").iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_the_migrations_build_the_tables_that_the_code_expects(peers):
    peers.embed().close()
    database = sa.create_engine(f"sqlite:///{Home(peers.home('peer')).store}", poolclass=sa.NullPool)
    with database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_store_from_a_newer_version_is_refused_untouched(peers):
    peers.embed().close()
    store = Home(peers.home("peer")).store
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = store.read_bytes()
    with pytest.raises(troth.StoreError, match="newer version"):
        peers.embed()
    assert store.read_bytes() == before
