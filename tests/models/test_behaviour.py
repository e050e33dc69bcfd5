"""Worked values through the whole of each model, and what sets each apart."""

import pytest

from tests.models.driver import Driver, run_of, word
from troth.models import cases, forgetting, hmm, scoring
from troth.models.evidence import Recommendation

TURNED = [1.0] * 10 + [0.0] * 2


def near(expected):
    return pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["brs", "dirichlet"])
@pytest.mark.parametrize(("factor", "trust"), [(1, 0.785714), (0.9, 0.683948), (0.5, 0.374924)])
def test_forgetting_is_the_same_for_own_and_reported_outcomes(name, factor, trust):
    peer = Driver(f"{name}:forgetting={factor}")
    peer.record("a", TURNED)
    assert peer.trust("a") == near(trust)
    assert peer.trust("b", [Recommendation("w", run_of(TURNED))]) == near(trust)


def test_forgetting_reaches_past_the_recent_outcomes():
    peer, values = Driver("brs:forgetting=0.97"), [0.0] * 50 + [1.0] * 16
    peer.record("a", values)
    assert peer.trust("b", [Recommendation("w", run_of(values))]) == near(peer.trust("a"))


def test_brs_discounts_by_the_record_that_it_learnt():
    peer = Driver("brs:discounting=true")
    peer.record("a", [1.0] * 8 + [0.0] * 2, [word("w", 1, 0)])
    assert peer.trust("b", [word("w", 10, 2), word("stranger", 0, 50)]) == near(0.690476)


def test_the_filter_drops_outliers():
    heard = [word(str(n), good, 10 - good) for n, good in enumerate((6, 5, 7, 4, 6, 3, 0, 10))]
    assert Driver("brs-filtered").trust("a", heard) == near(0.516129)
    assert Driver("brs-filtered").weights("a", heard) == [10] * 6 + [0, 0]


def test_travos_worked_example():
    peer, heard = Driver("travos"), [word("x", 15, 46), word("y", 4, 1), word("z", 3, 0)]
    for said, (good, bad) in zip(heard, [(11, 4), (22, 10), (18, 8)], strict=True):
        peer.record(said.witness, [1.0] * good + [0.0] * bad, [said])
    assert peer.trust("a", heard) == near(0.741889)
    assert Driver("beta").trust("a", heard) == near(0.323944)


def test_travos_ignores_witnesses_once_confident():
    peer, heard = Driver("travos"), [word("w", 0, 50)]
    peer.record("sure", [1.0] * 17 + [0.0] * 5)
    peer.record("unsure", [1.0] * 3)
    assert peer.trust("sure", heard) == 0.75
    assert peer.trust("unsure", heard) < 0.75


def test_dirichlet_reads_grades():
    peer = Driver("dirichlet")
    peer.record("a", [0.25] + [0.5] * 2 + [0.75] * 4 + [1.0] * 3)
    assert peer.trust("a") == near(0.6875)


def test_blade_batch_worked_example():
    peer = Driver("blade:inference=counts")
    peer.record("a", [1.0] * 2, [word("w", 1, 9)])
    peer.record("b", [0.0] * 2, [word("w", 9, 1)])
    assert peer.trust("c", [word("w", 1, 5)]) == near(0.583333)


def test_habit_worked_example():
    peer, heard = Driver("habit"), [word("w", 1, 5), word("stranger", 0, 4)]
    peer.record("a", [1.0] * 8 + [0.0] * 2, [word("w", 1, 9), word("silent now", 5, 0)])
    peer.record("b", [1.0] * 2 + [0.0] * 8, [word("w", 9, 1)])
    assert peer.trust("c", heard) == near(0.669067)
    peer.record("c", [0.0] * 2, heard)
    assert peer.trust("c", heard) == near(0.378509)


@pytest.mark.parametrize("spec", ["mle", "blade", "blade:inference=counts", "habit"])
def test_a_steady_liar_is_read_backwards(spec):
    peer = Driver(spec).meet_witnesses()
    assert peer.trust("new", [word("liar", 0, 9)]) > 0.6
    assert peer.model.reliability("liar") > 0.5


@pytest.mark.parametrize("spec", ["travos", "subjective-logic", "brs:discounting=true"])
def test_a_liar_loses_its_say_although_named(spec):
    peer = Driver(spec, named={"liar"}).meet_witnesses()
    liar, honest = peer.weights("new", [word("liar", 9, 0), word("honest", 9, 0)])
    assert liar < honest / 4


def test_hmm_sees_a_turn_and_learns_a_rhythm():
    peer = Driver("hmm")
    peer.record("turned", TURNED)
    assert peer.trust("turned") < 0.3
    peer.record("on-off", [1.0, 1.0, 0.0, 0.0] * 4 + [1.0, 0.0] * 200)
    assert peer.trust("on-off") > 0.8


def test_yu_singh_prefers_own_history_and_survives_total_conflict():
    peer, heard = Driver("yu-singh"), [word("x", 1, 0), word("y", 0, 1), word("z", 0, 5)]
    assert peer.trust("a", heard) == near(1 / 3)
    peer.record("a", [0.0] * 6 + [1.0] * 9)
    assert peer.trust("a", heard) == near(0.9)


@pytest.mark.parametrize("spec", ["travos", "brs:forgetting=0.9", "blade:cases=5", "habit:cases=5", "hmm"])
def test_state_stops_growing(spec, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_WITNESSES", 5)
    monkeypatch.setattr(forgetting, "MAX_SUBJECTS", 5)
    monkeypatch.setattr(hmm, "MAX_SUBJECTS", 5)
    monkeypatch.setattr(cases, "MAX_REPORTS", 5)
    peer, sizes = Driver(spec), []
    for n in range(100, 120):
        for visit in range(16):
            peer.record(str(n), [1.0], [word(f"{n}-{visit:02}", 1, 0)])
        sizes.append(len(peer.model.snapshot()))
    assert sizes[0] > 20
    assert sizes[-1] == sizes[9]
