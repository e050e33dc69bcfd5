"""Attacks and accidents that a replayed trace would hide, because a denied subject yields no evidence."""

from itertools import pairwise

import pytest

from tests.engine.harness import (
    BLAME,
    CONTEXT,
    DAY,
    HOUR,
    PRAISE,
    Harness,
    crowd,
    evidence,
    honest,
    inverting,
    says,
)
from troth.engine.events import PriorSet, Restated
from troth.models.evidence import NOTHING


def with_proven(count):
    peer = Harness(None, crowd("honest", count, honest))
    peer.meet(40)
    assert len(peer.engine.proven()) == count
    return peer


@pytest.mark.parametrize("subject", ["cheat", "fair"])
def test_200_unproven_cannot_outvote_one_proven_witness(subject):
    peer = with_proven(1)
    peer.witnesses["honest0"] = says(evidence([subject == "fair"] * 4))
    peer.join(crowd("sybil", 200, inverting))
    peer.hear_all(subject)
    decision = peer.check(subject)
    assert decision.allow == (decision.trust > 0.5) == (subject == "fair")


@pytest.mark.parametrize(("subject", "value"), [("cheat", 0), ("fair", 1)])
def test_200_unproven_cannot_outvote_own_clear_evidence(subject, value):
    peer = Harness(None, crowd("sybil", 200, inverting))
    peer.record(subject, *[value] * 5)
    peer.hear_all(subject)
    decision = peer.check(subject)
    assert decision.allow == (decision.trust > 0.5) == value


@pytest.mark.parametrize("liars", [1, 200])
def test_unproven_words_alone_never_deny_a_stranger(liars):
    peer = Harness(None, crowd("liar", liars, says(BLAME)))
    for number in range(50):
        peer.record(f"bad{number}", 0)
    peer.hear_all("s")
    assert peer.check("s").allow


def test_one_unproven_word_does_not_tip_a_doubtful_record():
    peer = Harness(None, {"liar": says(BLAME)})
    peer.record("s", 0, 0)
    peer.hear_all("s")
    assert peer.check("s").allow


def test_one_staged_subject_proves_nobody():
    peer = Harness(None, crowd("sybil", 200, None))
    for outcomes in range(1, 30):
        peer.witnesses.update(crowd("sybil", 200, says(evidence([1] * outcomes))))
        peer.hear_all("staged")
        peer.record("staged", 1)
    assert not peer.engine.proven()


def test_sybils_proven_on_staged_subjects_are_few_and_lose_to_own_evidence():
    peer = Harness(None, crowd("sybil", 200, honest))
    for number in range(20):
        peer.hear_all(f"staged{number}")
        peer.record(f"staged{number}", 1)
    assert 0 < len(peer.engine.proven()) <= 10
    peer.record("victim", *[1] * 30)
    for lie in (BLAME, evidence([1, 0] * 50), evidence([1] * 50 + [0] * 6)):
        peer.witnesses.update(crowd("sybil", 200, says(lie)))
        peer.hear_all("victim")
        decision = peer.check("victim")
        assert decision.allow and decision.trust > 0.85


def test_a_captured_consensus_is_scored_on_own_outcomes():
    peer = with_proven(5)
    peer.witnesses.update(crowd("honest", 5, inverting))
    peer.join({"dissenter": honest})
    for number in range(15):
        peer.hear_all(f"cheat{number}")
        peer.record(f"cheat{number}", 0)
    assert peer.engine.proven() == {"dissenter"}


def test_witnesses_who_prove_themselves_and_then_run_down_everyone_are_found_out():
    peer = with_proven(5)
    for number in range(30):
        peer.record(f"known{number}", 1)
    peer.witnesses.update(crowd("honest", 5, says(BLAME)))
    allowed = [peer.deal(f"known{number}", 1) for number in range(30)]
    assert allowed[:2] == [False, False] and all(allowed[5:])
    assert not peer.engine.proven()


@pytest.mark.parametrize(("named", "most"), [(True, 0), (False, 10)])
def test_true_warnings_against_own_records_are_seldom_spot_checked(named, most):
    peer = Harness(crowd("w", 5, honest)) if named else with_proven(5)
    for number in range(30):
        peer.record(f"cheat{number}", 1)
    assert sum(peer.deal(f"cheat{number}", 0) for number in range(30)) <= most


def test_witnesses_who_praise_everyone_do_not_drown_one_that_tells_subjects_apart():
    peer = Harness(None, {"honest": honest, **crowd("flatterer", 10, says(PRAISE))})
    for number in range(60):
        subject = f"cheat{number}" if number % 6 == 0 else f"fair{number}"
        peer.hear_all(subject)
        peer.record(subject, subject.startswith("fair"))
    peer.hear_all("cheat")
    assert peer.check("cheat").trust < 0.5


def test_a_liar_is_read_in_reverse_to_predict_but_never_to_deny():
    peer = Harness(None, crowd("liar", 200, inverting))
    for number in range(30):
        subject = f"cheat{number}" if number % 3 == 0 else f"fair{number}"
        peer.hear_all(subject)
        peer.record(subject, subject.startswith("fair"))
    peer.hear_all("cheat")
    assert peer.check("cheat").allow and peer.check("cheat").trust < 0.3


@pytest.mark.parametrize("subject", ["cheat", "fair"])
@pytest.mark.parametrize("practice", [honest, inverting])
def test_unproven_witnesses_with_a_good_run_cannot_outvote_one_proven_witness(subject, practice):
    peer = Harness({"named": honest}, crowd("sybil", 40, practice))
    for number in range(9):
        peer.hear_all(f"fair{number}")
        peer.record(f"fair{number}", 1)
    assert peer.engine.proven() == {"named"}
    peer.witnesses.update(crowd("sybil", 40, inverting if practice is honest else honest))
    peer.witnesses["named"] = says(evidence([subject == "fair"] * 4))
    peer.hear_all(subject)
    decision = peer.check(subject)
    assert decision.allow == (decision.trust > 0.5) == (subject == "fair")


def test_one_subject_that_turns_bad_does_not_ruin_honest_witnesses():
    peer = Harness(crowd("w", 5, None))
    for outcomes in range(1, 100):
        peer.witnesses.update(crowd("w", 5, says(evidence([1] * outcomes))))
        peer.hear_all("s")
        peer.record("s", 0)
    assert [summary.reliability for summary in peer.engine.witnesses()] == [1.0] * 5


def test_a_recommendation_is_scored_once():
    peer = Harness({"w": says(PRAISE)})
    peer.check("s")
    assert [word.witness for word in peer.engine.scoring("s", CONTEXT, peer.now)] == ["w"]
    peer.record("s", 1)
    peer.push("w", "s", PRAISE)
    assert peer.engine.scoring("s", CONTEXT, peer.now) == ()
    peer.push("w", "s", PRAISE.add(0, 1, 0))
    assert len(peer.engine.scoring("s", CONTEXT, peer.now)) == 1


def test_stale_praise_does_not_carry_a_cheat():
    peer = with_proven(2)
    assert sum(peer.deal("praised", 0) for _ in range(20)) <= 5
    peer.record("praised", 0, 0)
    assert peer.check("praised").trust < 0.5


def test_a_flood_of_bad_subjects_shuts_out_neither_newcomers_nor_good_records():
    peer = Harness()
    peer.record("friend", 1)
    for number in range(2000):
        assert peer.deal(f"flood{number}", 0)
    assert peer.check("stranger").trust < 0.1
    assert peer.check("friend").allow
    assert all(peer.deal(f"fair{number}", 1) for number in range(500))
    assert peer.check("stranger").trust > 0.8


@pytest.mark.parametrize(("every", "allowed"), [(10, True), (6, True), (3, False)])
def test_the_tolerated_bad_rate_is_near_a_fifth(every, allowed):
    peer = Harness()
    assert all(peer.deal("s", number % every > 0) for number in range(1, 400)) == allowed


def test_a_fresh_identity_is_no_better_than_an_honest_record():
    peer = Harness()
    for number in range(300):
        peer.record(f"fair{number}", 1)
    peer.record("honest", *([0] + [1] * 9) * 10)
    assert {peer.choose(["stranger", "honest"]).subject for _ in range(20)} == {"honest"}


def wait_for_a_chance(peer, subject):
    began = peer.now
    while not peer.check(subject).allow:
        peer.now += 30
        assert peer.now - began < 2 * DAY
    assert peer.check(subject).rule == "second_chance"
    return peer.now - began


def test_repeat_offenders_wait_longer():
    peer = Harness()
    peer.record("s", *[0] * 50)
    waits = []
    for _ in range(5):
        waits.append(wait_for_a_chance(peer, "s"))
        peer.record("s", 0)
    assert 500 < waits[0] < 700
    assert all(later > 1.8 * earlier for earlier, later in pairwise(waits))


def test_a_reformed_subject_earns_its_way_back():
    peer = Harness()
    peer.record("s", *[0] * 50)
    wait_for_a_chance(peer, "s")
    assert all(peer.deal("s", value) for value in [1] * 15 + [0] + [1] * 5)
    assert peer.check("s").rule == "own_evidence"


def test_a_subject_denied_on_hearsay_gets_its_chance_sooner_and_can_clear_its_name():
    peer = Harness({"liar": says(BLAME)}, gap=1)
    assert 0 < wait_for_a_chance(peer, "s") < 500
    assert all(peer.deal("s", 1) for _ in range(30))
    assert peer.check("s").rule == "own_evidence"


@pytest.mark.parametrize("recorded", [[], [0]], ids=["nothing recorded", "bad"])
def test_a_chance_on_hearsay_closes_unless_it_goes_well(recorded):
    peer = Harness({"w": says(BLAME)})
    first = wait_for_a_chance(peer, "s")
    peer.record("s", *recorded)
    peer.now += 15
    assert wait_for_a_chance(peer, "s") > 1.5 * first


def test_looking_does_not_use_up_a_second_chance():
    peer = Harness({"w": says(BLAME)})
    for _ in range(5):
        peer.check("s")
    peer.now += HOUR / 4
    assert peer.engine.explain("s", CONTEXT, peer.now).decision.allow
    peer.now += 60
    assert peer.check("s").allow


def test_no_second_chance_where_the_stakes_shut_newcomers_out():
    peer = Harness(loss=10_000)
    peer.record("s", 0)
    peer.now += 365 * DAY
    assert not peer.check("s").allow
    assert peer.check("stranger").rule == "stakes"


def test_a_long_clean_record_meets_very_high_stakes():
    peer = Harness(loss=2_000)
    peer.record("s", *[1] * 5_000)
    assert peer.check("s").allow


def test_under_min_trust_a_flood_of_bad_newcomers_does_not_shut_out_strangers():
    peer = Harness(min_trust=0.5)
    for number in range(300):
        assert peer.deal(f"flood{number}", 0)
    assert peer.check("stranger").trust >= 0.5


@pytest.mark.parametrize("limit", [0.5, 0.75, 0.9])
def test_no_second_chance_lifts_min_trust(limit):
    peer = Harness(min_trust=limit)
    peer.record("s", *[0] * 20)
    for _ in range(30):
        peer.now += DAY
        assert peer.check("s").rule == "min_trust"


def test_an_admission_despite_low_trust_says_so():
    peer = Harness()
    for number in range(100):
        peer.record(f"flood{number}", 0)
    decision = peer.check("stranger")
    assert decision.allow and decision.trust < 0.5
    assert "too little is known" in decision.reason


def test_a_low_prior_denies_with_a_way_back():
    peer = Harness()
    peer.apply(PriorSet(0, CONTEXT, "s", 0.05))
    assert (peer.check("s").rule, peer.check("s").trust) == ("prior", pytest.approx(0.05))
    wait_for_a_chance(peer, "s")
    peer.apply(PriorSet(peer.now, CONTEXT, "s", None))
    assert peer.check("s").rule == "newcomer"


def test_forgiveness_outlasts_repeated_hearsay_but_not_new_offences():
    old = evidence([0] * 9)
    peer = Harness({"w": lambda subject, now: old.shifted(0.05)})
    peer.record("s", *[0] * 5)
    peer.apply(Restated(peer.now, CONTEXT, "s", NOTHING, tuple(peer.log), drop_hearsay=True))
    for _ in range(3):
        assert peer.check("s").allow
        peer.now += 2 * HOUR
    assert peer.check("s").allow
    peer.push("w", "s", evidence([0] * 12))
    assert not peer.check("s").allow


def test_forgiving_an_outage_repairs_witnesses_and_the_base_rate():
    peer = with_proven(3)
    before, trust = len(peer.log), peer.check("stranger").trust
    for number in range(700):
        peer.hear_all(f"fair{number}")
        peer.record(f"fair{number}", 0)
    assert not peer.engine.proven()
    for outcome in peer.log[before:]:
        peer.apply(Restated(peer.now, CONTEXT, outcome.subject, NOTHING, (outcome,)))
    assert len(peer.engine.proven()) == 3
    assert peer.check("stranger").trust == pytest.approx(trust, abs=0.05)
    assert peer.engine.estimate("unheard of", CONTEXT, peer.now).trust > 0.6
