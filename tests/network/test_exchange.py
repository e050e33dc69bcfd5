"""Real peers asking each other."""

import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import troth
from tests.support import (
    PATIENT,
    PATIENT_TOML,
    await_connection,
    contact,
    eventually,
    free_port,
    record,
    states,
)
from troth.core import recording
from troth.home import Home


def pair(peers, witness_policy=None, **settings):
    listen = f"127.0.0.1:{free_port()}"
    witness = peers.embed("witness", listen=listen, admit=[peers.id("asker")], policy=witness_policy or {})
    asker = peers.embed("asker", peer=[contact(witness)], **{"policy": PATIENT} | settings)
    await_connection(asker, witness.id)
    return witness, asker


def test_processes_deny_on_a_named_witnesses_word_and_are_warned_without_asking_again(peers):
    witness = peers.start("witness", "--peer", f"{peers.id('asker')}@127.0.0.1:1")
    asker = peers.start("asker", "--peer", witness.contact, toml=PATIENT_TOML)
    await_connection(asker.client, witness.id)

    record(witness.client, "cheat", "bad", 5)
    decision = asker.client.check("cheat")
    assert (decision.allow, decision.asked) == (False, 1)
    explanation = asker.client.explain("cheat")
    assert explanation.decision.outcomes == 0
    assert [(word.witness, word.bad) for word in explanation.witnesses] == [(witness.id, 5)]
    assert explanation.witnesses[0].weight > 0

    assert asker.client.check("sleeper").allow
    record(witness.client, "sleeper", "bad", 5)
    eventually(lambda: not asker.client.check("sleeper").allow)
    assert asker.client.witnesses().witnesses[0].asked == 2


def test_warnings_and_corrections_are_pushed_without_another_ask(peers):
    witness, asker = pair(peers)
    record(witness, "node", "good", 50)
    assert asker.check("node").allow
    record(witness, "node", "bad", 12)
    assert eventually(lambda: asker.events(0).events)[0].kind == "denied"
    witness.forgive("node")
    eventually(lambda: asker.check("node").allow)
    assert asker.witnesses().witnesses[0].asked == 1


def test_forgiving_sets_hearsay_aside(peers):
    witness, asker = pair(peers)
    record(witness, "node", "bad", 9)
    assert not asker.check("node").allow
    asker.forgive("node")
    assert asker.check("node").allow
    asker.close()
    assert peers.embed("asker", peer=[contact(witness)], policy=PATIENT).check("node").allow


def test_forgiving_reaches_a_context_that_was_only_checked(peers):
    witness, asker = pair(peers)
    record(witness, "node", "bad", 9, context="download")
    assert not asker.check("node", "download").allow
    asker.forgive("node")
    assert asker.check("node", "download").allow


def test_a_busy_peer_scores_only_a_sample_of_recommendations(peers, monkeypatch):
    monkeypatch.setattr(recording, "SCORED_A_SECOND", 1)
    witness, asker = pair(peers)
    outcomes = [troth.Outcome(f"node-{number}", "good") for number in range(50)]
    witness.record_many(outcomes)
    asker.check_many(outcome.subject for outcome in outcomes)
    assert asker.record_many(outcomes).recorded == 50
    with closing(sqlite3.connect(Home(peers.home("asker")).store)) as store:
        assert store.execute("SELECT count(detail) FROM log WHERE kind = 'rated'").fetchone() == (5,)


def test_hearsay_is_not_passed_on(peers):
    first = peers.embed("first", admit=[peers.id("second")])
    second = peers.embed("second", peer=[contact(first)], admit=[peers.id("third")], policy=PATIENT)
    third = peers.embed("third", peer=[contact(second)], policy=PATIENT)
    await_connection(second, first.id)
    await_connection(third, second.id)
    record(first, "cheat", "bad", 9)
    assert not second.check("cheat").allow
    decision = third.check("cheat")
    assert (decision.allow, decision.asked) == (True, 1)


def test_identical_asks_merge_and_ignorance_is_remembered(peers):
    _, asker = pair(peers)
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(asker.check, ["node"] * 64))
    assert asker.check("node").asked == 0
    assert asker.witnesses().witnesses[0].asked == 1


def test_a_recommendation_expires(peers):
    witness, asker = pair(peers, limits={"recommendation_ttl": "1s"})
    record(witness, "cheat", "bad", 9)
    assert not asker.check("cheat").allow
    witness.close()
    eventually(lambda: asker.check("cheat").allow)


@pytest.mark.parametrize(
    ("subject", "policy", "shared"),
    [
        ("8.8.8.8", {}, True),
        ("10.0.0.7", {}, False),
        ("127.0.0.1", {}, False),
        ("10.0.0.7", {"share_private": True}, True),
        ("node", {"share_with": []}, False),
        ("node", {"share_with": ["b" * 32]}, False),
    ],
)
def test_a_witness_shares_only_what_its_policy_lets_it(peers, subject, policy, shared):
    witness, asker = pair(peers, policy, policy=PATIENT | {"share_private": True})
    record(witness, subject, "bad", 9)
    assert asker.check(subject).allow != shared


def test_blocking_drops_a_witnesses_word_at_once(peers):
    witness, asker = pair(peers)
    record(witness, "cheat", "bad", 9)
    assert not asker.check("cheat").allow
    asker.block(witness.id)
    assert asker.check("cheat").allow
    asker.block(witness.id, blocked=False)
    assert not asker.check("cheat").allow


def test_a_blocked_asker_is_cut_off(peers):
    witness, asker = pair(peers)
    witness.block(asker.id)
    eventually(lambda: states(asker)[witness.id] == "refused")


def test_a_stranger_learns_nothing_and_its_status_says_why(peers):
    witness = peers.embed("witness")
    record(witness, "cheat", "bad", 9)
    stranger = peers.embed("stranger", peer=[contact(witness)], policy=PATIENT)
    eventually(lambda: states(stranger)[witness.id] == "refused")
    explanation = stranger.explain("cheat")
    assert explanation.decision.allow
    assert explanation.witnesses == []
    assert f"witness {witness.id} refuses us" in stranger.status().problems[0]


def test_status_names_a_witness_that_never_knows(peers):
    witness, asker = pair(peers)
    for number in range(10):
        asker.check(f"node-{number}")
    assert f"witness {witness.id} has never known a subject" in asker.status().problems[0]


def test_another_key_at_the_witnesses_address_is_not_asked(peers):
    impostor = peers.embed("impostor", admit=[peers.id("asker")])
    record(impostor, "victim", "bad", 9)
    asker = peers.embed("asker", peer=[f"{peers.id('witness')}@{impostor.address}"], policy=PATIENT)
    eventually(lambda: f"another ID: {impostor.id}" in " ".join(asker.status().problems))
    assert asker.check("victim").allow
    assert impostor.status().askers == 0


def test_warnings_resume_after_the_witness_restarts(peers):
    witness, asker = pair(peers)
    assert asker.check("node").allow
    witness.close()
    eventually(lambda: states(asker)[witness.id] == "unreachable")
    witness = peers.embed("witness", listen=witness.address, admit=[asker.id])
    await_connection(asker, witness.id)
    record(witness, "node", "bad", 9)
    eventually(lambda: not asker.check("node").allow)


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_hung_or_dead_witness_does_not_hold_up_a_check_or_lose_weight(peers, fate):
    witness = peers.start("witness", "--peer", f"{peers.id('asker')}@127.0.0.1:1")
    record(witness.client, "cheat", "bad", 9)
    asker = peers.embed("asker", peer=[witness.contact])
    await_connection(asker, witness.id)
    reliability = asker.witnesses().witnesses[0].reliability
    witness.process.send_signal(fate)
    if fate == signal.SIGSTOP:
        os.waitpid(witness.process.pid, os.WUNTRACED)

    began = time.monotonic()
    decision = asker.check("cheat")
    # The deadline is 0.1 s and every transport timeout is 5 s or more, so this is no test of speed.
    assert time.monotonic() - began < 4
    assert decision.allow
    assert asker.witnesses().witnesses[0].reliability == reliability
    if fate == signal.SIGSTOP:
        witness.process.send_signal(signal.SIGCONT)
        eventually(lambda: not asker.check("cheat").allow)
