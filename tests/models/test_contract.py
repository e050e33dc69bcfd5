"""What the engine may rely on from every published model."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.models.driver import Driver, run_of, word
from troth.engine.engine import Ask, Engine
from troth.engine.events import Observed
from troth.engine.policy import Policies, Policy
from troth.models.beta import confidence
from troth.models.catalog import MODELS
from troth.models.evidence import NOTHING, Recommendation

SPECS = [
    *(name for name in MODELS if name != "default"),
    "brs:forgetting=0.9,discounting=true",
    "brs-filtered:forgetting=0.5",
    "dirichlet:forgetting=0.9",
    "blade:inference=counts",
    "subjective-logic:discounting=belief,fusion=averaging",
    "subjective-logic:discounting=evidence,fusion=weighted",
    "subjective-logic:fusion=constraint",
]
HEARD = [word("honest", 8, 1), word("liar", 1, 8), word("stranger", 2, 0)]

pytestmark = pytest.mark.parametrize("spec", SPECS)


def test_a_stranger_is_an_even_chance(spec):
    estimate = Driver(spec).estimate("a")
    assert (estimate.trust, estimate.strength) == pytest.approx((0.5, 2))


def test_own_outcomes_move_trust_and_add_strength(spec):
    peer = Driver(spec)
    peer.record("good", [1.0] * 70)
    peer.record("bad", [0.0] * 70)
    assert peer.trust("good") > 0.7
    assert peer.trust("bad") < 0.3
    assert peer.estimate("good").strength > 3


def test_a_proven_witness_is_believed(spec):
    peer = Driver(spec).meet_witnesses()
    assert peer.trust("new", [word("honest", 9, 0)]) > 0.6
    assert peer.trust("new", [word("honest", 0, 9)]) < 0.4


def test_strangers_are_worth_asking_and_named_witnesses_no_less(spec):
    model = Driver(spec, named={"friend"}).model
    assert 0 < model.reliability("stranger") <= model.reliability("friend") <= 1


def test_a_named_witness_is_believed_at_once(spec):
    if spec != "habit":  # HABIT knows a witness only by what it said of known subjects.
        assert Driver(spec, named={"friend"}).trust("a", [word("friend", 0, 9)]) < 0.42


def test_reading_changes_nothing(spec):
    peer = Driver(spec).meet_witnesses()
    before = peer.model.snapshot()
    for subject in "good-1", "new":
        peer.estimate(subject, HEARD)
        peer.weights(subject, HEARD)
    peer.model.reliability("stranger")
    assert peer.model.snapshot() == before


def test_an_earlier_estimate_changes_no_later_one(spec):
    looked_at, left_alone = Driver(spec).meet_witnesses(), Driver(spec).meet_witnesses()
    for change in (
        lambda peer: peer.record("other", [0.0] * 3, HEARD),
        lambda peer: peer.restate("good-1", NOTHING),
        lambda peer: peer.model.restore(Driver(spec).model.snapshot()),
    ):
        looked_at.estimate("new", HEARD)
        change(looked_at)
        change(left_alone)
        fresh = Driver(spec)
        fresh.model.restore(left_alone.model.snapshot())
        for heard in HEARD, HEARD[1:], [word("honest", 1, 8), *HEARD[1:]]:
            assert looked_at.estimate("new", heard) == fresh.estimate("new", heard)


def test_a_restored_model_carries_on_alike(spec):
    peer, copy = Driver(spec).meet_witnesses(), Driver(spec)
    peer.record("a", [1.0, 0.3, 1.0] * 10, HEARD)
    copy.record("overwritten", [0.0], HEARD)
    copy.model.restore(peer.model.snapshot())
    copy.own = dict(peer.own)
    for each in peer, copy:
        each.record("a", [0.0] * 3, HEARD)
    assert copy.model.snapshot() == peer.model.snapshot()
    assert [copy.estimate(s, HEARD) for s in ("a", "new")] == [peer.estimate(s, HEARD) for s in ("a", "new")]


@pytest.mark.parametrize("good", [0, 5, 16])
def test_forgiving_undoes_bad_outcomes(spec, good):
    peer, spared = Driver(spec).meet_witnesses(), Driver(spec).meet_witnesses()
    for each in peer, spared:
        each.record("a", [1.0] * good, HEARD)
    peer.record("a", [0.0] * 20, HEARD, weight=2.0)
    for _ in range(20):
        peer.model.retract("a", 0.0, 2.0, HEARD)
    peer.restate("a", run_of([1.0] * good))
    for subject in "a", "new":
        assert peer.trust(subject, HEARD) == pytest.approx(spared.trust(subject, HEARD))
    for witness in "honest", "liar", "stranger":
        assert peer.model.reliability(witness) == pytest.approx(spared.model.reliability(witness))


def test_folded_totals_are_enough_to_judge_by(spec):
    peer = Driver(spec)
    peer.restate("a", run_of([1.0] * 100))
    peer.record("a", [1.0])
    assert peer.trust("a") > 0.7


def test_an_evicted_subject_leaves_nothing(spec):
    peer = Driver(spec)
    peer.record("evicted", [1.0] * 20, HEARD)
    peer.restate("evicted", NOTHING)
    assert b"evicted" not in peer.model.snapshot()


def test_the_engine_admits_good_subjects_and_denies_cheats(spec):
    engine = Engine(Policies(Policy(model=spec)), named=["friend"])
    engine.add_witness("friend")
    for now in range(20):
        for subject, value in ("good", 1.0), ("cheat", 0.0):
            while isinstance(ask := engine.check(subject, "default", now), Ask):
                for question in ask.questions:
                    engine.hear(question, run_of([value] * 9), now)
            heard = engine.scoring(subject, "default", now)
            engine.apply(Observed(now, "default", subject, value, heard=heard))
    assert engine.explain("good", "default", 20).decision.allow
    assert not engine.explain("cheat", "default", 20).decision.allow


amounts = st.sampled_from([0.0, 5e-324, 1e-9, 1.0, 7.0, 1e8, 1e14, 4e14])


@st.composite
def absurd_words(draw):
    values = draw(st.sampled_from([[1.0], [0.0], [0.5], [1.0] * 16, [0.0] * 16, [1.0, 0.0] * 8]))
    good, bad = draw(amounts), draw(amounts)
    count = draw(st.sampled_from([16, 10**14])) if len(values) == 16 else 1
    evidence = replace(run_of(values), count=count, good=good, bad=bad, grades=(bad, 0.0, 0.0, 0.0, good))
    return [evidence] * draw(st.sampled_from([1, 1, 40]))


@settings(max_examples=20)
@given(
    st.lists(absurd_words(), max_size=3),
    st.lists(
        st.tuples(st.sampled_from("ab"), st.floats(0, 1), st.floats(1e-300, 1000)), min_size=1, max_size=4
    ),
)
def test_absurd_counts_still_give_a_proper_estimate(spec, groups, outcomes):
    heard = [Recommendation(f"{g}-{n}", e) for g, group in enumerate(groups) for n, e in enumerate(group)]
    peer = Driver(spec, named={"0-0"})
    for subject, value, weight in outcomes:
        peer.record(subject, [value], heard, weight)
        for judged in subject, "new":
            estimate = peer.estimate(judged, heard)
            assert 0 < estimate.trust < 1
            assert 2 <= estimate.strength < math.inf
            alpha = estimate.trust * estimate.strength
            assert 0 <= confidence(alpha, estimate.strength - alpha) <= 1
    weights = peer.weights("new", heard)
    assert len(weights) == len(heard)
    assert all(0 <= weight < math.inf for weight in weights)
    assert all(0 <= peer.model.reliability(r.witness) <= 1 for r in heard)
