"""Each model's maths against worked values, and against outside implementations."""

import math

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.lecture import expected_cross_entropy
from troth.models import beta, blade, brs, dirichlet, habit, hmm, mle, travos
from troth.models.brs_filtered import fair_reports
from troth.models.cases import Case
from troth.models.frequentist import frequency
from troth.models.opinion import Opinion
from troth.models.yu_singh import assignment

seeded = settings(max_examples=50)
counts = st.floats(0, 1000)


def near(expected):
    return pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("estimator", "n", "error"),
    [(frequency, 1, 0.5), (frequency, 2, 0.25), (beta.mean, 1, 1 / 6), (beta.mean, 2, 0.125)],
)
def test_mean_absolute_error_on_a_fair_coin(estimator, n, error):
    assert sum(math.comb(n, r) * abs(estimator(r, n - r) - 0.5) for r in range(n + 1)) / 2**n == near(error)


@pytest.mark.parametrize(("p", "n", "error"), [(0.5, 1, 0.058892), (0.8, 10, 0.035568), (1, 10, 0.087011)])
def test_expected_cross_entropy(p, n, error):
    assert expected_cross_entropy("beta", p, n) == near(error)
    assert expected_cross_entropy("frequentist", p, n) == (0 if p == 1 else math.inf)


def test_likeliest_quality():
    assert mle.likeliest([(7, 3, 0.2)]) == near(0.833333)
    assert mle.likeliest([(1, 0, 0.1), (1, 0, 0.2), (0, 1, 0.3), (1, 0, 0.4), (0, 1, 0.1)]) == near(0.608016)
    assert mle.likeliest([(7, 3, 0.5)]) == mle.likeliest([]) == 0.5


@seeded
@given(st.integers(0, 50), st.integers(1, 50), st.floats(0, 0.45) | st.floats(0.55, 1))
def test_one_shared_lying_rate_has_a_closed_form(good, bad, lying):
    expected = np.clip((good / (good + bad) - lying) / (1 - 2 * lying), 0, 1)
    assert mle.likeliest([(good, bad, lying)]) == near(expected)


@pytest.mark.parametrize(
    ("good", "bad", "mean", "entropy"),
    [(0, 0, 0.5, 0), (7, 1, 0.8, -0.794920), (70, 10, 0.865854, -1.886376), (7, 2, 8 / 11, -0.675390)],
)
def test_beta_mean_and_entropy(good, bad, mean, entropy):
    assert (beta.mean(good, bad), beta.entropy(good + 1, bad + 1)) == near((mean, entropy))


@seeded
@given(st.floats(0.01, 2000), st.floats(0.01, 2000), st.floats(0.01, 0.5))
def test_beta_maths_agree_with_scipy(a, b, epsilon):
    low, high = stats.beta.cdf([a / (a + b) - epsilon, a / (a + b) + epsilon], a, b)
    assert beta.confidence(a, b, epsilon) == near(high - low)
    assert beta.variance(a, b) == pytest.approx(stats.beta.var(a, b))


def test_the_normal_form_for_huge_counts_is_close():
    assert beta.below(2e7, 6e7, 0.25003) == pytest.approx(stats.beta.cdf(0.25003, 2e7, 6e7), abs=1e-4)


def test_brs_discounting():
    assert beta.mean(*brs.discount(10, 2, right=8, wrong=2)) == near(0.690476)
    assert brs.discount(10, 2, right=0, wrong=0) == (0, 0)


def test_whitby_filter():
    reports = [(good, 10 - good) for good in (6, 5, 7, 4, 6, 3, 0, 10)]
    assert fair_reports(reports, 0.01) == set(reports[:6])
    assert fair_reports([(50, 0), (0, 50)], 0.01) == set()
    assert fair_reports([(50, 0), (0, 50)], 0.01, own=(5000, 0)) == {(50, 0)}


@pytest.mark.parametrize(
    ("good", "bad", "mean", "confidence"),
    [
        (17, 5, 0.750000, 0.980604),
        (2, 15, 0.157895, 0.979837),
        (18, 5, 0.760000, 0.983465),
        (9, 14, 0.400000, 0.965721),
        (3, 0, 0.800000, 0.870400),
        (18, 11, 0.612903, 0.982242),
    ],
)
def test_travos_confidence(good, bad, mean, confidence):
    assert (beta.mean(good, bad), beta.confidence(good + 1, bad + 1)) == near((mean, confidence))


@pytest.mark.parametrize(
    ("report", "index", "record", "rho", "adjusted"),
    [
        ((15, 46), 1, (11, 4), 0.004892, (0.009537, 0.014410)),
        ((4, 1), 3, (22, 10), 0.780188, (2.521512, 0.756666)),
        ((3, 0), 3, (18, 8), 0.742400, (2.062910, 0.175121)),
        ((100, 0), 4, (0, 0), 0.2, (1.052731, 0.379704)),
    ],
)
def test_travos_adjustment(report, index, record, rho, adjusted):
    assert travos.bin_of(*report) == index
    assert travos.accuracy(index, *record) == near(rho)
    assert travos.adjust(*report, travos.accuracy(index, *record)) == near(adjusted)


def test_travos_bins_include_their_upper_edge():
    for scale in range(1, 200):
        assert [travos.bin_of(k * scale - 1, (5 - k) * scale - 1) for k in (1, 2, 3, 4)] == [0, 1, 2, 3]


@seeded
@given(counts, counts)
def test_travos_keeps_all_or_none_of_a_report_at_the_extremes(good, bad):
    assert travos.adjust(good, bad, 0) == near((0, 0))
    assert travos.adjust(good, bad, 1) == near((good, bad))


def test_dirichlet():
    scores = dirichlet.scores((0, 1, 2, 4, 3))
    assert scores == near([0.033333, 0.116667, 0.2, 0.366667, 0.283333])
    assert dirichlet.point_estimate(scores) == near(0.6875)


def test_blade_moment_matching():
    assert blade.match_moments(1, 1, 0.1, 0.9) == near((0.932203, 1.610169))


@seeded
@given(counts, counts, st.floats(0.01, 0.99))
def test_blade_learns_nothing_from_a_useless_rating_and_an_outcome_from_a_perfect_one(good, bad, chance):
    assert blade.match_moments(good + 1, bad + 1, chance, chance) == near((good + 1, bad + 1))
    assert blade.match_moments(good + 1, bad + 1, chance, 0) == near((good + 2, bad + 1))


def test_blade_batch_approximation():
    table = blade.tabulate(blade.tabulate(blade.EMPTY, (0.75, 0.25), (1, 9)), (0.25, 0.75), (9, 1))
    assert table == (3, 7, 7, 3)
    assert blade.share_counts((1, 5), *blade.praise_rates(table)) == near((3.666667, 2.333333))


def test_habit_resemblance():
    cases = {"a": Case(8, 2, {"w": (1, 9)}), "b": Case(2, 8, {"w": (9, 1)})}
    known, own = habit.Known(cases, [habit._columns(case) for case in cases.values()]), (0, 0)
    chances = known.resemblance("c", own, ((habit._key("w"), 1, 5),), concentration=1)
    assert chances == near([0.686557, 0.010288, 0.303155])
    assert known.predict(own, chances).trust == near(0.669067)


def test_hmm_forward_filter():
    chain, values = hmm.Chain.with_stability(0.9, (1, 0.7, 0.3, 0)), [1] * 10 + [0] * 2
    assert hmm.log_likelihood(chain, values) == near(-4.834402)
    assert chain.predict(hmm.belief_after(chain, values)) == near(0.251284)


@pytest.mark.parametrize("quality", [(0.8, 0.3), (0.9, 0.5, 0.2)])
def test_baum_welch_agrees_with_hmmlearn(quality):
    values = (np.random.default_rng(1).random(120) < np.repeat([0.9, 0.2, 0.7], 40)).astype(int)
    chain = hmm.Chain.with_stability(0.8, quality)
    oracle = CategoricalHMM(len(quality), n_iter=6, tol=-np.inf, init_params="")
    oracle.startprob_, oracle.transmat_ = np.array(chain.start), np.array(chain.moves)
    oracle.emissionprob_ = np.array([(1 - good, good) for good in quality])
    oracle.fit(values[:, None])
    for _ in range(6):
        chain = hmm.baum_welch(chain, values.tolist(), chain, 0.0)
    assert np.array(chain.moves) == near(oracle.transmat_)
    assert chain.quality == near(oracle.emissionprob_[:, 1])
    assert hmm.log_likelihood(chain, values.tolist()) == near(oracle.score(values[:, None]))


def test_yu_singh_assignment():
    ratings = bytes(round(255 * value) for value in (1, 1, 0.6, 0.5, 0.1, 0.3, 0.05, 0))
    assert assignment(ratings, 0.1, 0.5) == Opinion(3 / 8, 2 / 8, 3 / 8)
    assert assignment(b"\xff", 0.1, 0.5) == Opinion(1, 0, 0)
    assert assignment(b"", 0.1, 0.5) == Opinion(0, 0, 1)
