"""The system clock steps a day, under a running peer or between two runs."""

from pathlib import Path

import pytest

from tests.support import PATIENT_TOML, await_connection, contact, eventually, needs, record


@pytest.mark.parametrize("restart", [False, True], ids=["running", "between runs"])
@pytest.mark.parametrize("step", ["+1d", "-1d"])
def test_a_stepped_clock_brings_no_denial_no_amnesty_and_no_frozen_evidence(peers, tmp_path, step, restart):
    library = needs(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None), "libfaketime")
    offset = tmp_path / "offset"
    offset.write_text("+0")
    environment = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    witness = peers.embed("witness", admit=[peers.id("peer")])
    record(witness, "reported", "bad", 9)

    def start():
        return peers.start("peer", "--peer", contact(witness), toml=PATIENT_TOML, environment=environment)

    def system_time():
        peer.client.check("anyone")
        return peer.client.recent().decisions[0].time

    peer = start()
    record(peer.client, "regular", "good", 30)
    record(peer.client, "cheat", "bad", 9)
    peer.client.deny("banned", duration="1h")
    before = system_time()

    if restart:
        assert peer.stop() == 0
    draft = tmp_path / "next offset"  # the running peer must never read a half-written file
    draft.write_text(step)
    draft.replace(offset)
    peer = start() if restart else peer
    eventually(lambda: abs(system_time() - before) > 80_000)
    await_connection(peer.client, witness.id)

    subjects = ["regular", "stranger", "cheat", "banned", "reported"]
    assert [d.allow for d in peer.client.check_many(subjects).decisions] == [True, True, False, False, False]
    record(peer.client, "regular", "bad", 10)
    assert not peer.client.check("regular").allow
    age = peer.client.explain("cheat").own.age
    eventually(lambda: peer.client.explain("cheat").own.age > age)
    assert 0 < age < 600
