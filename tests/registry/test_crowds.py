"""Which of a registry's members a peer keeps as witnesses."""

import socket

import troth
from tests.registry.members import request
from tests.support import PATIENT, await_connection, eventually, states
from troth.home import Home
from troth.network.identity import Identity
from troth_registry.roster import Roster
from troth_registry.service import Registry


def enrol(registry, address, number):
    """Members at one address, with long leases."""
    with Roster(registry.home / "registry.db") as roster:
        beside = Registry(Identity.of(Home(registry.home)), roster, 600, open_to_all=True)
        members = [Identity() for _ in range(number)]
        for member in members:
            beside.refresh(request(member, registry.id, [address]))
    return [member.id for member in members]


def prove(asker, witness):
    subjects = {f"node-{number}": number % 3 > 0 for number in range(90)}
    witness.record_many(troth.Outcome(subject, good, weight=15) for subject, good in subjects.items())
    for subject, good in subjects.items():
        asker.check(subject)
        asker.record(subject, good)
    assert asker.witnesses().witnesses[0].proven


def test_a_crowd_cannot_push_out_a_proven_witness_or_grow_a_peer(peers, monkeypatch):
    monkeypatch.setattr("troth.network.network._ROTATION_INTERVAL", 0)
    monkeypatch.setattr("troth.network.directory.MAX_SPARE", 2)
    registry = peers.registry("registry", "--open", "--lease", "2s")
    witness = peers.embed("witness", registry=[registry.contact], max_witnesses=1)
    asker = peers.embed("asker", registry=[registry.contact], max_witnesses=3, policy=PATIENT)
    await_connection(asker, witness.id)
    prove(asker, witness)

    with socket.create_server(("127.0.0.1", 0)) as silent:
        enrol(registry, f"127.0.0.1:{silent.getsockname()[1]}", 300)
        tried = set()

        def many_were_tried():
            now = states(asker)
            assert now[witness.id] == "connected"
            assert len(now) <= 3
            tried.update(now)
            return len(tried) > 6

        eventually(many_were_tried)
        directory = asker._core.network.directory
        asker.close()  # first, so that no refresh is half taken in
        assert len(directory.members) <= 3 + 2

        await_connection(peers.embed("asker", registry=[registry.contact], max_witnesses=1), witness.id)


def test_a_proven_witness_that_is_gone_only_lends_its_place(peers):
    registry = peers.registry("registry", "--open", "--lease", "2s")
    proven = peers.embed("proven", registry=[registry.contact])
    asker = peers.embed("asker", registry=[registry.contact], max_witnesses=1, policy=PATIENT)
    await_connection(asker, proven.id)
    prove(asker, proven)
    newcomer = peers.embed("newcomer", registry=[registry.contact])
    proven.close()
    await_connection(asker, newcomer.id)
    await_connection(asker, peers.embed("proven", registry=[registry.contact]).id)


def test_a_name_that_resolves_to_no_peers_address_is_not_dialled(peers):
    registry = peers.registry("registry", "--open")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        enrol(registry, f"0:{listener.getsockname()[1]}", 1)  # 0.0.0.0, which would reach this listener
        asker = peers.embed(registry=[registry.contact])
        eventually(lambda: "no peer can be reached" in " ".join(asker.status().problems))
