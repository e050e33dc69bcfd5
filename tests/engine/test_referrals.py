"""Asking proven witnesses about unproven ones."""

import pytest

from tests.engine.harness import CONTEXT, HOUR, Harness, crowd, evidence, honest, inverting
from tests.support import PATIENT, await_connection, contact, eventually, record
from troth.engine.engine import Engine, Question
from troth.engine.events import Blocked, Referred
from troth.models.evidence import NOTHING

OTHERS = {**crowd("liar", 9, inverting), **crowd("honest", 3, honest)}
HONEST = {"honest0", "honest1", "honest2"}


def vouches(witness, now):
    return evidence([1] * 500, now)


def views_of(peer):
    return lambda witness, now: peer.engine.recommend("asker", CONTEXT, witness, "witness", now)


def newcomer(referrer_speaks=honest, **policy):
    old_hand = Harness(None, OTHERS)
    old_hand.meet(60)
    peer = Harness({"friend": referrer_speaks}, OTHERS, **policy)
    peer.views["friend"] = views_of(old_hand)
    return peer


def test_a_newcomer_learns_whom_to_believe_before_any_outcome():
    peer = newcomer(lambda subject, now: NOTHING)
    for subject in ("a", "b"):
        peer.check(subject)
    assert peer.engine.proven() == {"friend", *HONEST}
    assert not peer.check("cheat").allow
    assert all(peer.summaries()[f"liar{number}"].reliability < 0.1 for number in range(9))


def test_a_referral_is_asked_for_and_counted_once():
    peer = newcomer()
    for number in range(20):
        peer.check(f"s{number}")
        peer.now += HOUR
    assert peer.referrals_asked == len(OTHERS)
    before = list(peer.engine.snapshot())
    for event in peer.log:
        peer.engine.apply(event)
    assert list(peer.engine.snapshot()) == before


def test_referrals_come_back_from_the_log():
    peer = newcomer()
    peer.meet(5)
    rebuilt = Engine(named=["friend"])
    for event in peer.log:
        rebuilt.apply(event)
    assert rebuilt.proven() == peer.engine.proven() > HONEST
    assert list(rebuilt.snapshot()) == list(peer.engine.snapshot())


def test_only_first_hand_views_are_passed_on():
    peer = newcomer()
    peer.meet(2)
    assert "honest0" in peer.engine.proven()
    assert views_of(peer)("honest0", peer.now) == NOTHING


def test_a_witness_proven_by_referral_refers_nobody():
    peer = Harness({"friend": honest}, {"first": honest, **crowd("sybil", 20, honest)}, gap=100)
    peer.views = {"friend": lambda w, now: vouches(w, now) if w == "first" else NOTHING, "first": vouches}
    peer.meet(8)
    assert peer.engine.proven() == {"friend", "first"}
    assert {event.referrer for event in peer.log if hasattr(event, "referrer")} == {"friend"}


def test_a_proven_sybil_lets_no_others_in():
    peer = Harness(None, {"sybil": honest})
    peer.meet(30)
    assert peer.engine.proven() == {"sybil"}
    peer.views["sybil"] = vouches
    peer.join(crowd("friend", 200, inverting))
    for number in range(50):
        peer.check(f"fair{number}")
        peer.now += 61
    assert peer.referrals_asked and peer.engine.proven() == {"sybil"}


def test_a_named_witness_proves_only_so_many_and_they_go_when_it_is_blocked():
    peer = Harness({"friend": honest}, crowd("sybil", 200, inverting))
    peer.views["friend"] = vouches
    for number in range(30):
        peer.check(f"s{number}")
    assert len(peer.engine.proven()) == 1 + 8
    peer.apply(Blocked(peer.now, "friend", True))
    assert not peer.engine.proven()


def test_a_crowd_of_old_referrals_leaves_room_for_a_new_one():
    peer = Harness({"friend": honest})
    for number in range(1000):
        peer.apply(Referred(0, CONTEXT, f"gone{number}", "friend", evidence([0] * 9)))
    peer.apply(Referred(0, CONTEXT, "w", "friend", vouches("w", 0)))
    assert "w" in peer.engine.proven()


def test_own_outcomes_undo_a_false_referral():
    peer = Harness({"friend": honest}, {"liar": inverting})
    peer.views["friend"] = vouches
    peer.check("s")
    assert "liar" in peer.engine.proven()
    peer.meet(10)
    assert peer.engine.proven() == {"friend"}


def test_an_answer_that_was_not_asked_for_is_refused():
    peer = Harness({"friend": honest}, {"w": honest})
    peer.check("s")
    for question in (Question("friend", CONTEXT, "w", "witness"), Question("w", CONTEXT, "w", "witness")):
        assert peer.engine.referral(question, vouches("w", 0), 0) is None


@pytest.mark.parametrize("policy", [{"ask_cost": 100}, {"ask_from": list(OTHERS)}], ids=str)
def test_referrals_follow_the_policy(policy):
    peer = newcomer(**policy)
    peer.check("s")
    assert peer.referrals_asked == 0


def test_a_live_newcomer_is_referred_and_remembers_it_after_a_restart(peers):
    members = [peers.id("friend"), peers.id("newcomer")]
    witness = peers.embed("witness", admit=members)
    friend = peers.embed("friend", admit=[contact(witness), *members], policy=PATIENT)
    await_connection(friend, witness.id)
    for number in range(15):
        record(witness, f"s{number}", "good", 8)
        friend.check(f"s{number}")
        friend.record(f"s{number}", "good")
    record(witness, "cheat", "bad", 5)

    def start():
        peer = peers.embed("newcomer", peer=[contact(friend)], admit=[contact(witness)], policy=PATIENT)
        await_connection(peer, friend.id, witness.id)
        return peer

    def proven(peer):
        return {summary.witness for summary in peer.witnesses().witnesses if summary.proven}

    peer = start()
    assert peer.check("stranger").allow
    eventually(lambda: witness.id in proven(peer))
    assert peer.check("cheat").rule == "hearsay" and not peer.check("cheat").allow
    peer.close()
    assert witness.id in proven(start())
