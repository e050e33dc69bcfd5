"""Questions, answers, and what a witness can and cannot do to the engine."""

import math
import random

import pytest
from msgspec.structs import replace

from tests.engine.harness import (
    BLAME,
    CONTEXT,
    HOUR,
    PRAISE,
    Harness,
    crowd,
    evidence,
    honest,
    hung,
    ignorant,
    inverting,
    says,
)
from troth.engine.engine import Ask, Question
from troth.engine.events import Blocked, Observed
from troth.engine.policy import Limits, Policies, Policy
from troth.models.evidence import NOTHING


def test_answers_are_held_until_they_expire_and_so_is_ignorance():
    peer = Harness({"w": says(PRAISE), "blank": ignorant})
    asks = []
    for peer.now in (0, HOUR / 2, HOUR + 1):
        peer.check("s")
        asks.append(peer.asks)
    assert asks == [2, 0, 2]
    peer.now += HOUR
    assert not peer.push("w", "s", BLAME)
    assert peer.engine.explain("s", CONTEXT, peer.now).witnesses == []


def test_a_question_in_flight_is_waited_for_but_counted_once():
    engine = Harness({"w": hung}).engine
    assert (
        engine.check("s", CONTEXT, 0)
        == engine.check("s", CONTEXT, 0.05)
        == Ask([Question("w", CONTEXT, "s")], 0.1)
    )
    assert engine.witnesses()[0].asked == 1
    assert "not answered" in engine.check("s", CONTEXT, 0.2).reason


def test_a_hung_witness_is_rested_ever_longer_and_loses_no_trust():
    peer = Harness({"w": hung})
    asked_at = []
    for number in range(2000):
        peer.now = number / 10
        decision = peer.check(f"s{number}")
        assert decision.allow and "not answered" in decision.reason
        asked_at += [peer.now] * peer.asks
    assert asked_at[1] < 0.5 and len(asked_at) < 13
    assert peer.summaries()["w"].reliability == 1
    peer.witnesses["w"] = says(BLAME)
    peer.engine.reconnected("w")
    assert not peer.check("s0").allow


def test_a_late_answer_serves_the_next_check():
    peer = Harness({"w": hung})
    assert peer.check("s").allow
    assert peer.push("w", "s", BLAME)
    assert not peer.check("s").allow


def test_after_reconnecting_the_word_stands_and_the_witness_is_asked_again():
    peer = Harness({"w": says(PRAISE)})
    peer.check("s")
    peer.engine.reconnected("w")
    peer.witnesses["w"] = hung
    assert (peer.check("s").rule, peer.asks) == ("hearsay", 1)


def test_unasked_for_words_and_words_about_oneself_change_nothing():
    peer = Harness({"w": ignorant})
    assert not peer.push("w", "s", BLAME)
    peer.check("s")
    assert not peer.push("intruder", "s", BLAME)
    assert not peer.engine.hear(Question("w", CONTEXT, "s", "witness"), BLAME, 0)
    assert not peer.engine.hear(Question("w", "other", "s"), BLAME, 0)
    assert (peer.check("w").rule, peer.asks) == ("newcomer", 0)
    peer.engine.expect(Question("w", CONTEXT, "w"), 0)
    assert not peer.push("w", "w", PRAISE)
    assert peer.check("s").rule == "newcomer"


@pytest.mark.parametrize(
    "change",
    [
        *({"count": -1}, {"good": math.inf}, {"slow_bad": 1e9}, {"fast_good": math.nan}, {"recent": b""}),
        *(
            {"grades": (1.0,)},
            {"grades": (0.0, math.nan, 0.0, 0.0, 0.0)},
            {"last": 1e6},
            {"last_bad": math.nan},
        ),
        *({"slow_bad": 0.0}, {"fast_bad": 0.0, "slow_bad": 0.0}, {"bad": 0.0}),
    ],
    ids=str,
)
def test_impossible_evidence_is_refused_and_costs_the_witness_its_weight(change):
    peer = Harness({"w": says(BLAME)})
    assert not peer.check("s").allow
    assert not peer.push("w", "s", replace(BLAME, **change))
    peer.engine.reconnected("w")
    assert (peer.check("s").allow, peer.asks) == (True, 0)
    assert peer.summaries()["w"].reliability == 0


@pytest.mark.parametrize("how", ["remove", "block", "policy"])
def test_a_witness_that_is_put_out_loses_its_word_at_once(how):
    peer = Harness({"w": says(BLAME)})
    assert not peer.check("s").allow
    if how == "remove":
        peer.engine.remove_witness("w")
    elif how == "block":
        peer.apply(Blocked(0, "w", True))
    else:
        peer.engine.configure(Policies(Policy(ask_from=[])))
    peer.push("w", "s", BLAME)
    assert (peer.check("s").allow, peer.asks) == (True, 0)


def test_a_flood_of_strangers_is_no_flood_of_asks():
    peer = Harness(crowd("w", 5, ignorant), limits=Limits(asks_per_second=50))
    asks = 0
    for number in range(3000):
        peer.now = number / 1000
        decision = peer.check(f"s{number}")
        asks += peer.asks
    assert 200 < asks <= 250
    assert decision.allow and "skipped under load" in decision.reason
    peer.now += 1
    assert "skipped" not in peer.check("s2999").reason
    assert peer.asks > 0


def test_asks_about_one_subject_are_bounded_in_a_large_network():
    peer = Harness(None, crowd("w", 1000, ignorant))
    for _ in range(20):
        peer.now += 61
        peer.check("s")
    assert 0 < peer.engine.size()[1] <= 32


def test_held_recommendations_are_capped():
    peer = Harness(crowd("w", 8, says(PRAISE)), limits=Limits(recommendations=200))
    for number in range(100):
        assert peer.check(f"s{number}").rule == "hearsay"
    assert 100 < peer.engine.size()[1] <= 200


@pytest.mark.parametrize(
    ("subject", "local"),
    [
        *[
            (each, True)
            for each in ("10.1.2.3", "127.0.0.1", "192.168.0.9:8080", "::1", "fd00::/64", "[::1]:80")
        ],
        *[(each, False) for each in ("203.0.113.7", "2001:db8::/64", "node-7", "10.1.2", "a:b:c")],
    ],
)
@pytest.mark.parametrize("share_private", [False, True])
def test_local_addresses_stay_local(subject, local, share_private):
    peer = Harness({"w": ignorant}, share_private=share_private)
    peer.check(subject)
    assert peer.asks == (share_private or not local)
    peer.record(subject, 0)
    assert peer.engine.recommend("w", CONTEXT, subject, "subject", 1).count == (share_private or not local)


def test_only_first_hand_evidence_is_shared_and_only_as_the_policy_says():
    peer = Harness({"w": says(BLAME)}, share_with=["friend", "foe"])
    peer.check("heard of")
    peer.record("met", 1)
    peer.apply(Blocked(0, "foe", True))

    def told(asker, subject, context=CONTEXT):
        return peer.engine.recommend(asker, context, subject, "subject", 1)

    assert told("friend", "met") == peer.engine.evidence("met", CONTEXT) != NOTHING
    assert (
        told("friend", "heard of")
        == told("w", "met")
        == told("foe", "met")
        == told("friend", "met", "x")
        == NOTHING
    )
    peer.engine.configure(Policies(contexts={"other": Policy()}))
    assert told("friend", "met") == NOTHING


@pytest.mark.parametrize(("model", "gap"), [("default", 20), ("default", 0), ("travos", 20)])
def test_what_is_worked_out_from_held_words_is_never_stale(model, gap):
    rng = random.Random(0)
    unnamed = {**crowd("h", 4, honest), **crowd("l", 3, inverting)}
    peer = Harness({"n": inverting}, unnamed, gap=gap, model=model, limits=Limits(asks_per_second=1e9))
    subjects = [f"{kind}{number}" for kind in ("cheat", "fair") for number in range(30)]
    for _ in range(1500):
        subject, witness, step = rng.choice(subjects), rng.choice(list(peer.witnesses)), rng.random()
        if step < 0.5:
            peer.deal(subject, subject.startswith("fair") == (rng.random() < 0.85))
        elif step < 0.95:
            peer.push(witness, subject, evidence([rng.random() < 0.5 for _ in range(rng.randrange(5))]))
        else:
            peer.apply(Blocked(peer.now, witness, rng.random() < 0.2))
        probe = rng.choice(subjects)
        remembered = peer.engine.explain(probe, CONTEXT, peer.now)
        peer.engine.configure(peer.engine.policies)  # which has everything worked out again
        afresh = peer.engine.explain(probe, CONTEXT, peer.now)
        for seen in (lambda e: e.decision.allow, lambda e: e.decision.trust, lambda e: e.actions[0]):
            assert seen(afresh) == seen(remembered)
        for each in subjects[::6]:
            peer.engine.estimate(each, CONTEXT, peer.now)


def test_one_outcome_reweighs_every_held_word_at_once():
    def trusts(looked_before):
        peer = Harness({"a": honest, "b": says(evidence([1, 0, 1]))}, limits=Limits(asks_per_second=1e9))
        subjects = [f"fair{number}" for number in range(3000)]
        for subject in subjects:
            peer.hear_all(subject)
            if looked_before:
                peer.engine.estimate(subject, CONTEXT, peer.now)
        peer.record(subjects[0], 0)
        return [peer.engine.estimate(subject, CONTEXT, peer.now).trust for subject in subjects]

    assert trusts(looked_before=True) == trusts(looked_before=False)


def test_even_under_load_a_witness_that_loses_its_proof_stops_counting_at_once():
    peer = Harness({"liar": inverting}, limits=Limits(asks_per_second=1e9))
    subjects = [f"fair{number}" for number in range(3000)]
    for subject in subjects:
        peer.check(subject)

    def denied():
        return sum(not peer.engine.decide(each, CONTEXT, peer.now, counted=False).allow for each in subjects)

    assert denied() > 2900
    for number in range(8):
        peer.hear_all(f"cheat{number}")
        peer.record(f"cheat{number}", 0)
    assert denied() == 0


def test_published_models_learn_from_every_outcome():
    peer = Harness({"w": says(PRAISE)}, model="travos")
    peer.hear_all("s")
    peer.record("s", 1, 1, 1)
    assert [len(event.heard) for event in peer.log] == [1, 1, 1]


def test_choose_asks_avoids_cheats_and_spreads_among_near_equals():
    peer = Harness({"w": honest})
    candidates = [f"cheat{number}" for number in range(12)] + ["fair1", "fair2", "fair3"]
    assert {peer.choose(candidates).subject for _ in range(40)} == {"fair1", "fair2", "fair3"}
    choice = peer.choose(candidates[:12])
    assert choice.subject is None and "denied" in choice.reason and len(choice.candidates) == 12


def test_choose_asks_about_few_of_many_strangers_and_picks_one_of_those():
    peer = Harness({"w": ignorant})
    choice = peer.choose([f"s{number}" for number in range(1000)])
    assert peer.asks == 8 and int(choice.subject[1:]) < 8


def test_unreachable_lowers_availability_for_a_while_and_never_trust():
    peer = Harness()
    peer.record("a", *[1] * 20)
    peer.record("b", *[1] * 20)
    before = peer.check("a")
    for kind in ("unreachable", "own_fault"):
        peer.apply(Observed(peer.now, CONTEXT, "a", 0, kind=kind))
    assert peer.check("a") == before
    assert {peer.choose(["a", "b"]).subject for _ in range(20)} == {"b"}
    peer.now += HOUR
    assert {peer.choose(["a", "b"]).subject for _ in range(20)} == {"a", "b"}
