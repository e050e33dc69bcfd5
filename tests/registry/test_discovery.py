"""Peers finding each other through a registry process."""

import json

from tests.registry.members import manage
from tests.support import PATIENT, await_connection, eventually, free_port, record, states


def member(peers, name, registry, **settings):
    return peers.embed(name, registry=[registry.contact], policy=PATIENT, **settings)


def heard(asker, subject):
    return [word.bad for word in asker.explain(subject).witnesses if word.bad]


def test_a_token_admits_once_and_membership_outlives_it(peers):
    registry = peers.registry()
    assert manage(registry, "id") == registry.id
    token = manage(registry, "token")
    witness = member(peers, "witness", registry, join=token)
    eventually(lambda: witness.status().registry == "joined")
    record(witness, "cheat", "bad", 9)

    for join, cause in ((token, "used up"), (None, "needs a join token")):
        with member(
            peers, "asker", registry, join=join, trust=[f"{witness.id}@{witness.address}"]
        ) as outsider:
            eventually(lambda: cause in outsider.status().registry)  # noqa: B023
            eventually(lambda: states(outsider) == {witness.id: "refused"})
            assert heard(outsider, "cheat") == []

    with member(peers, "asker", registry, join=manage(registry, "token")) as asker:
        await_connection(asker, witness.id)
    asker = member(peers, "asker", registry)
    await_connection(asker, witness.id)
    await_connection(witness, asker.id)
    assert heard(asker, "cheat") == [9]
    listed = json.loads(manage(registry, "list", "--json"))["members"]
    assert {entry["id"]: entry["addresses"] for entry in listed} == {
        p.id: [p.address] for p in (witness, asker)
    }


def test_a_removed_member_is_neither_answered_nor_believed(peers):
    registry = peers.registry("registry", "--open", "--lease", "3s")
    stays, goes = member(peers, "stays", registry), member(peers, "goes", registry)
    await_connection(stays, goes.id)
    await_connection(goes, stays.id)
    record(goes, "victim", "bad", 9)
    assert heard(stays, "victim") == [9]

    manage(registry, "remove", goes.id)
    eventually(lambda: states(stays) == {} and stays.status().askers == 0)
    assert heard(stays, "victim") == []
    eventually(lambda: "removed" in goes.status().registry)


def test_a_lapsed_member_is_dropped_and_found_again_at_its_new_address(peers):
    registry = peers.registry("registry", "--open", "--lease", "1s")
    stays, moves = member(peers, "stays", registry), member(peers, "moves", registry)
    await_connection(stays, moves.id)
    moves.close()
    eventually(lambda: states(stays) == {})
    await_connection(stays, member(peers, "moves", registry).id)


def test_peers_work_and_restart_while_the_registry_is_down(peers):
    registry = peers.registry("registry", "--listen", f"127.0.0.1:{free_port()}", "--open", "--lease", "3s")
    witness = member(peers, "witness", registry, listen=f"127.0.0.1:{free_port()}")
    asker = member(peers, "asker", registry)
    await_connection(asker, witness.id)
    await_connection(witness, asker.id)
    record(witness, "cheat", "bad", 9)
    assert registry.stop() == 0
    eventually(lambda: "unreachable" in asker.status().registry)

    for peer in (witness, asker):
        peer.close()
    witness = member(peers, "witness", registry, listen=witness.address)
    asker = member(peers, "asker", registry)
    await_connection(asker, witness.id)
    assert heard(asker, "cheat") == [9]

    peers.registry("registry", "--listen", registry.info["listen"])
    eventually(lambda: asker.status().registry == "joined")


def test_a_join_token_is_never_sent_to_another_key(peers):
    registry = peers.registry("registry", "--open")
    peer = peers.embed(registry=[f"{'a' * 32}@{registry.info['listen']}"], join="secret")
    eventually(lambda: f"another ID: {registry.id}" in peer.status().registry)
    assert "No members" in manage(registry, "list")
