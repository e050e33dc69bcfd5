"""What the default settings promise, in a closed loop, at any pace, whoever praises the subject."""

import random
from itertools import cycle, islice

import pytest

from tests.engine.harness import (
    CONTEXT,
    HOUR,
    PRAISE,
    Harness,
    crowd,
    evidence,
    honest,
    ignorant,
    inverting,
    says,
)
from troth.engine.events import Restated

TEN_THOUSAND = evidence([1] * 10_000)


@pytest.fixture(params=[1e-6, 3 * HOUR], ids=["microseconds", "hours"])
def gap(request):
    return request.param


@pytest.fixture(params=[0, 300], ids=["fresh", "bad-history"])
def start(request, gap):
    def build(named=None, unnamed=None):
        peer = Harness(named, unnamed, gap=gap)
        for number in range(request.param):
            peer.record(f"earlier-{number}", number % 20 == 0)
        return peer

    return build


@pytest.fixture(params=["0", "2", "20", "2 named", "20 named"])
def peer(request, start):
    count, _, named = request.param.partition(" ")
    praisers = crowd("w", int(count), says(PRAISE))
    return start(praisers) if named else start(None, praisers)


def test_a_stranger_is_admitted(peer):
    assert peer.check("stranger").allow


def test_five_straight_bad_outcomes_deny_a_newcomer(peer):
    peer.check("s")
    peer.record("s", *[0] * 5)
    peer.hear_all("s")
    assert peer.check("s").rule == "own_evidence"
    assert not peer.check("s").allow


def test_a_long_good_record_is_denied_within_ten_bad_outcomes(peer):
    peer.apply(Restated(peer.now, CONTEXT, "s", TEN_THOUSAND.shifted(peer.now)))
    admitted = 0
    for _ in range(11):
        peer.hear_all("s")
        if not peer.deal("s", 0):
            break
        admitted += 1
    assert 4 <= admitted <= 10


@pytest.mark.parametrize("even", [True, False], ids=["even", "random"])
def test_a_steady_cheat_is_denied(peer, even):
    rng = random.Random(1)
    values = islice(cycle([1, 1, 0, 1, 0]), 300) if even else (rng.random() > 0.4 for _ in range(300))
    allowed = [peer.deal("s", value) for value in values]
    assert not all(allowed[:50])
    assert sum(allowed[100:]) < 20


@pytest.mark.parametrize("praisers", [0, 2, 20])
def test_a_mostly_good_subject_is_rarely_denied(start, praisers):
    peer = start(crowd("w", praisers, says(PRAISE)))
    rng = random.Random(praisers)
    allowed = [peer.deal("s", rng.random() < 0.95) for _ in range(1500)]
    assert allowed.count(False) < 0.01 * len(allowed)


def test_mostly_good_newcomers_are_rarely_denied_at_the_lowest_base_rate():
    peer, rng = Harness(), random.Random(0)
    denied = 0
    for number in range(1500):
        peer.record(f"bad-{number}", 0)
        denied += not all(peer.deal(f"s{number}", rng.random() < 0.95) for _ in range(20))
    assert denied < 0.003 * 1500


@pytest.mark.parametrize(
    "seen",
    [
        [0] * 3,
        [0] * 5,
        [0] * 500,
        [1] * 3 + [0] * 5,
        [1] * 20 + [0] * 5,
        [1] * 1000 + [0] * 5,
        [1, 1, 0, 1, 0] * 20,
    ],
    ids=["3 bad", "5 bad", "500 bad", "3 then 5", "20 then 5", "1000 then 5", "40%"],
)
def test_a_named_witness_gets_a_stranger_denied(start, gap, seen):
    peer = start({**crowd("blank", 19, ignorant), "w": says(evidence(seen, -gap, gap))})
    for _ in range(3):
        decision = peer.check("s")
        assert (decision.allow, decision.rule, decision.outcomes) == (False, "hearsay", 0)
        peer.now += gap


def test_whatever_a_named_witness_has_just_denied_is_denied_on_its_word():
    for seed in range(200):
        rng, witness = random.Random(seed), Harness()
        witness.record("s", *[1] * rng.choice([0, 0, 3, 10, 100]))
        cheats = rng.uniform(0.4, 1)
        while witness.deal("s", rng.random() > cheats):
            pass
        seen = witness.engine.evidence("s", CONTEXT).shifted(-witness.now)
        assert not Harness({"w": says(seen)}).check("s").allow, seed


@pytest.mark.parametrize("before", [[], [1] * 50], ids=["knew nothing", "praised"])
@pytest.mark.parametrize("others", [0, 2])
def test_a_push_changes_an_earlier_admission(start, before, others):
    peer = start(crowd("w", 1 + others, says(evidence(before))))
    assert peer.check("s").allow
    peer.now += 1
    assert peer.push(f"w{others}", "s", evidence(before + [0] * 5))
    assert not peer.check("s").allow


def test_a_fresh_peer_learns_whom_to_believe_from_a_few_dozen_subjects(gap):
    peer = Harness(None, {**crowd("liar", 3, inverting), **crowd("honest", 3, honest)}, gap=gap)
    peer.meet(36)
    assert peer.engine.proven() == {"honest0", "honest1", "honest2"}
    assert all(peer.summaries()[f"liar{number}"].reliability == 0 for number in range(3))
    assert peer.meet(60, seed=1) == 0


def test_honest_witnesses_are_found_in_a_crowd_of_liars():
    peer = Harness(None, {**crowd("liar", 60, inverting), **crowd("honest", 3, honest)}, gap=1)
    peer.meet(100)
    assert peer.engine.proven() and all(witness.startswith("honest") for witness in peer.engine.proven())


def test_a_witness_that_knew_nothing_at_first_is_asked_again():
    peer = Harness(None, crowd("w", 3, ignorant), gap=1)
    peer.meet(200)
    peer.witnesses.update(crowd("w", 3, honest))
    peer.meet(60, seed=1)
    assert len(peer.engine.proven()) == 3


def test_a_named_liar_loses_its_standing():
    peer = Harness({"liar": inverting, "honest": honest})
    peer.meet(30)
    assert peer.engine.proven() == {"honest"}
    assert peer.check("fair").allow
    assert not peer.check("cheat").allow


def test_a_named_witness_keeps_its_standing_where_all_subjects_are_alike():
    rng = random.Random(0)
    peer = Harness({"w": lambda _, now: evidence([rng.random() < 0.9 for _ in range(10)], now)}, gap=1)
    for number in range(500):
        peer.deal(f"s{number}", rng.random() < 0.9)
        assert peer.engine.proven() == {"w"}


@pytest.mark.parametrize("praisers", [1, 4, 7, 19])
@pytest.mark.parametrize("seen", [[0] * 5, [0] * 50, [1] * 30 + [0] * 10])
def test_one_named_witnesses_warning_overtakes_the_older_praise_of_others(praisers, seen):
    def older_praise(subject, now):
        return PRAISE.shifted(now - 1)

    peer = Harness({f"fan{n}": older_praise for n in range(praisers)} | {"victim": says(evidence(seen))})
    peer.hear_all("s")
    assert peer.check("s").rule == "hearsay"
    assert not peer.check("s").allow
