"""Subjective logic's operators: worked values, laws and outside implementations."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple
from pyds import MassFunction
from subjective_logic import BinomialOpinion

from troth.models.opinion import (
    DISCOUNTINGS,
    FUSIONS,
    VACUOUS,
    Opinion,
    TotalConflict,
    conflict,
    dempster,
    discount_by_evidence,
    discount_by_probability,
    fuse_constraint,
    fuse_cumulative,
    revise,
)

seeded = settings(max_examples=30)
opinions = st.builds(Opinion.from_evidence, st.floats(0.01, 100), st.floats(0.01, 100), st.floats(0.01, 0.99))


def masses(opinion):
    return pytest.approx((opinion.belief, opinion.disbelief, opinion.uncertainty), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("probability", (0.49, 0.07, 0.44)),
        ("belief", (0.42, 0.06, 0.52)),
        ("evidence", (0.617647, 0.088235, 0.294118)),
    ],
)
def test_discounting(name, expected):
    assert masses(DISCOUNTINGS[name](Opinion(0.6, 0.2, 0.2), Opinion(0.7, 0.1, 0.2))) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cumulative", (0.651163, 0.209302, 0.139535)),
        ("averaging", (0.509091, 0.163636, 0.327273)),
        ("weighted", (0.562162, 0.145946, 0.291892)),
        ("constraint", (0.737864, 0.184466, 0.077670)),
    ],
)
def test_fusion_of_three(name, expected):
    sources = [Opinion(0.1, 0.3, 0.6), Opinion(0.4, 0.2, 0.4), Opinion(0.7, 0.1, 0.2)]
    assert masses(FUSIONS[name](sources)) == expected


def test_dempster():
    assert masses(dempster(Opinion(0.6, 0.1, 0.3), Opinion(0.2, 0.5, 0.3))) == (0.529412, 0.338235, 0.132353)
    with pytest.raises(TotalConflict):
        fuse_constraint([Opinion(1, 0, 0), Opinion(0, 1, 0)])


def test_trust_revision():
    one, other = Opinion(0.8, 0, 0.2), Opinion(0.4, 0, 0.6)
    degree = conflict(
        discount_by_probability(one, Opinion(0.9, 0, 0.1)),
        discount_by_probability(other, Opinion(0, 0.9, 0.1)),
    )
    assert degree == pytest.approx(0.367416)
    one, other = revise(one, other, degree)
    assert masses(one) == (0.726517, 0.091854, 0.181629)
    assert masses(other) == (0.289775, 0.275562, 0.434663)
    dogmatic = Opinion(1, 0, 0)
    assert revise(dogmatic, dogmatic, 0.5) == (dogmatic, dogmatic)


@pytest.mark.parametrize("name", FUSIONS)
def test_vacuous_and_dogmatic_sources(name):
    assert FUSIONS[name]([]) == VACUOUS
    assert FUSIONS[name]([Opinion(0, 0, 1, 0.25), Opinion(0, 0, 1, 0.75)]) == VACUOUS
    if name != "constraint":
        sources = [Opinion(1, 0, 0), Opinion(0.5, 0.5, 0), Opinion(0, 0.9, 0.1)]
        assert masses(FUSIONS[name](sources)) == (0.75, 0.25, 0)


def test_a_stranger_passes_on_nothing_of_a_dogmatic_word():
    assert discount_by_evidence(VACUOUS, Opinion(1, 0, 0)) == VACUOUS


@seeded
@given(st.lists(opinions, min_size=1, max_size=6))
def test_fusion_gives_an_opinion_whatever_the_order(sources):
    for fuse in FUSIONS.values():
        fused = astuple(fuse(sources))
        assert min(fused) >= 0
        assert sum(fused[:3]) == pytest.approx(1)
        assert astuple(fuse(sources[::-1])) == pytest.approx(fused)


@seeded
@given(opinions, opinions, opinions)
def test_discounting_adds_uncertainty_and_by_evidence_distributes_over_fusion(witness, one, other):
    assert all(discount(witness, one).uncertainty >= one.uncertainty for discount in DISCOUNTINGS.values())
    apart = fuse_cumulative([discount_by_evidence(witness, one), discount_by_evidence(witness, other)])
    assert astuple(discount_by_evidence(witness, fuse_cumulative([one, other]))) == pytest.approx(
        astuple(apart)
    )


@seeded
@given(st.lists(opinions, min_size=2, max_size=4))
def test_constraint_fusion_agrees_with_pyds(sources):
    first, *rest = (MassFunction({"g": o.belief, "b": o.disbelief, "gb": o.uncertainty}) for o in sources)
    oracle = first.combine_conjunctive(rest)
    assert masses(fuse_constraint(sources)) == (oracle["g"], oracle["b"], oracle["gb"])


@seeded
@given(opinions, opinions)
def test_fusion_and_discounting_agree_with_subjective_logic(one, other):
    theirs, their_other = BinomialOpinion(*astuple(one)), BinomialOpinion(*astuple(other))
    for ours, oracle in [
        (fuse_cumulative([one, other]), theirs.cumulative_fusion(their_other)),
        (discount_by_probability(one, other), theirs.trust_discounting(their_other)),
    ]:
        expected = (oracle.belief, oracle.disbelief, oracle.uncertainty, oracle.base_rate)
        assert astuple(ours) == pytest.approx(expected, abs=1e-4)  # It rounds to five places.
