"""A held answer is either kept fresh by warnings, or asked for again."""

import time

from tests.support import PATIENT, await_connection, contact, eventually, free_port, record, states


def test_an_answer_is_asked_for_again_after_the_link_was_lost(peers):
    witness = peers.embed("witness", listen=f"127.0.0.1:{free_port()}", admit=[peers.id("asker")])
    record(witness, "node", "bad", 9)
    asker = peers.embed("asker", toml="[policy]\ndeadline = 5", peer=[contact(witness)])
    await_connection(asker, witness.id)
    assert not asker.check("node").allow
    peers.home("asker", "[policy]\ndeadline = 5\nask_cost = 1000")  # so that no plan would ask
    asker.reload()
    witness.close()
    eventually(lambda: states(asker)[witness.id] == "unreachable")
    assert not asker.check("node").allow

    with peers.embed("witness") as unheard:
        unheard.forgive("node")
    peers.embed("witness", listen=witness.address, admit=[asker.id])
    eventually(lambda: asker.check("node").allow)


def test_warnings_last_as_long_as_the_asker_holds_the_answer(peers):
    witness = peers.embed("witness", admit=[peers.id("asker")], limits={"recommendation_ttl": 0.05})
    asker = peers.embed("asker", peer=[contact(witness)], policy=PATIENT)
    await_connection(asker, witness.id)
    assert asker.check("node").allow
    time.sleep(0.1)
    asker.check("another")
    record(witness, "node", "bad", 9)
    eventually(lambda: asker.events(0).events)


def test_a_witness_out_of_room_makes_the_heaviest_asker_ask_again(peers, monkeypatch):
    monkeypatch.setattr("troth.network.answering.MAX_SUBSCRIPTIONS", 400)
    witness = peers.embed("witness", admit=[peers.id("heavy"), peers.id("light")])
    settings = {"peer": [contact(witness)], "policy": {"deadline": 60}, "limits": {"asks_per_second": 1e6}}
    heavy, light = peers.embed("heavy", **settings), peers.embed("light", **settings)
    for asker in (heavy, light):
        await_connection(asker, witness.id)
        assert asker.check("node").allow
    heavy.check_many([f"node-{number}" for number in range(1_200)])
    record(witness, "node", "bad", 9)

    eventually(lambda: not heavy.check("node").allow)
    eventually(lambda: not light.check("node").allow)
    assert heavy.witnesses().witnesses[0].asked > 1_201
    assert light.witnesses().witnesses[0].asked == 1
