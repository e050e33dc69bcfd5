"""Evidence and the default model by themselves. Their behaviour in a closed loop is in tests/engine."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.engine.harness import BLAME, PRAISE, evidence
from troth.models.default import DefaultModel
from troth.models.evidence import NOTHING, Recommendation, sharply_changed

OUTCOMES = st.lists(
    st.tuples(
        st.sampled_from([0.0, 1.0]) | st.floats(0, 1),
        st.just(1.0) | st.floats(0, 1000, exclude_min=True),
        st.floats(-1e9, 1e9),
    ),
    max_size=30,
)


def summed(outcomes):
    summary = NOTHING
    for outcome in outcomes:
        summary = summary.add(*outcome)
    return summary


@settings(max_examples=200)
@given(OUTCOMES, OUTCOMES)
def test_any_outcomes_give_plausible_evidence_and_a_proper_judgement(own, theirs):
    model, summary = DefaultModel(named={"named"}), NOTHING
    heard = [Recommendation(witness, summed(theirs)) for witness in ("named", "a", "b") if theirs]
    for value, weight, at in own:
        model.observe("s", value, weight, summary, heard, at)
        summary = summary.add(value, weight, at)
        assert summary.plausible(1e9)
    judgement = model.judge("s", summary, model.digest(heard) if heard else None, 1e9)
    assert 0 <= judgement.trust <= 1 and 0 <= judgement.admission_trust <= 1
    assert judgement.strength >= 2 and judgement.admission_strength >= 2


def test_a_kept_digest_judges_as_a_fresh_one_does():
    rng, model = random.Random(0), DefaultModel()
    praise, blame = summed([(1, 1, 0)] * 9), summed([(0, 1, 0)] * 9)
    held = [Recommendation("a", praise), Recommendation("b", blame), Recommendation("c", blame)]
    kept = model.digest(held)
    for number in range(1000):
        fair = rng.random() < 0.6
        heard = [Recommendation(name, praise if fair == (rng.random() < 0.9) else blame) for name in "abc"]
        model.observe(f"s{number}", fair == (rng.random() < 0.9), 1, NOTHING, heard, 0)
        assert model.judge("s", NOTHING, kept, 0) == model.judge("s", NOTHING, model.digest(held), 0)


def test_a_weight_counts_as_that_many_outcomes():
    heavy, repeated = PRAISE.add(0, 3, 0), evidence([1] * 200 + [0] * 3)
    assert (heavy.slow_bad, heavy.fast_good) == pytest.approx((repeated.slow_bad, repeated.fast_good))


def test_outcomes_added_newest_first_give_the_same_evidence():
    outcomes = [(float(number % 4 < 3), 1.0, float(number)) for number in range(40)]
    forwards, backwards = summed(outcomes), summed(reversed(outcomes))
    assert (backwards.recent, backwards.first, backwards.last_bad) == (forwards.recent, 0, 39)
    assert (backwards.slow_good, backwards.fast_bad) == pytest.approx((forwards.slow_good, forwards.fast_bad))


def test_old_bad_outcomes_imported_late_do_not_read_as_a_turn():
    summary = PRAISE
    for _ in range(20):
        summary = summary.add(0, 1, -1e6)
    assert not summary.poor() and summary.recent == PRAISE.recent


def test_shifting_moves_every_time():
    assert evidence([1, 0, 0, 0], 100, 1) == evidence([1, 0, 0, 0], 0, 1).shifted(100)


def test_a_turn_is_a_sharp_change_and_more_of_the_same_is_not():
    assert sharply_changed(NOTHING, evidence([0])) and sharply_changed(PRAISE, PRAISE.add(0, 1, 0))
    assert not sharply_changed(PRAISE, PRAISE.add(1, 1, 0)) and not sharply_changed(BLAME, BLAME.add(0, 1, 0))


@pytest.mark.parametrize(("named", "budget"), [(False, 2), (True, 24)])
def test_no_number_of_witnesses_or_outcomes_raises_the_budget(named, budget):
    inflated = replace(PRAISE, count=10**9, good=1e9)
    heard = [Recommendation(f"w{number}", inflated) for number in range(500)]
    model = DefaultModel(named={word.witness for word in heard if named})
    assert budget / 2 < sum(model.weights("s", NOTHING, heard, 0)) <= budget + 1e-9


@pytest.mark.parametrize("moody", [True, False])
def test_the_mood_is_followed_only_where_it_predicts(moody):
    rng, model = random.Random(0), DefaultModel()
    for number in range(1000):
        value = number // 25 % 2 if moody else rng.random() < 0.5
        model.observe(f"s{number}", value, 1, NOTHING, (), number)
    for number in range(10):
        model.observe(f"bad{number}", 0, 1, NOTHING, (), 1000 + number)
    trust = model.estimate("stranger", NOTHING, (), 1010).trust
    assert trust < 0.25 if moody else trust > 0.4
