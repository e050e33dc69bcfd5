"""The planner against plain search over histories, with the belief recomputed from its definition."""

from itertools import product

import pytest
from scipy.stats import betabinom

from tests.engine.harness import CONTEXT, PRAISE, Harness, crowd, evidence, says
from troth.engine.planner import Offer, Planner, planner_for

DISCOUNT, DEPTH = 0.9, 10


def transact(alpha, beta, gain, loss):
    trust = alpha / (alpha + beta)
    reward = trust * gain - (1 - trust) * loss
    if round(alpha + beta) >= DEPTH:
        return reward / (1 - DISCOUNT)
    if_good, if_bad = transact(alpha + 1, beta, gain, loss), transact(alpha, beta + 1, gain, loss)
    return reward + DISCOUNT * (trust * max(if_good, 0) + (1 - trust) * max(if_bad, 0))


def best(alpha, beta, offers, stakes):
    asks = [ask(alpha, beta, offers, place, stakes) for place in range(len(offers))]
    return max(0, transact(alpha, beta, *stakes[:2]), *asks)


def ask(alpha, beta, offers, place, stakes):
    (knows, outcomes), rest = offers[place], offers[:place] + offers[place + 1 :]
    answered = sum(
        chance * best(alpha + good, beta + outcomes - good, rest, stakes)
        for good, chance in enumerate(betabinom.pmf(range(outcomes + 1), outcomes, alpha, beta))
    )
    return knows * answered + (1 - knows) * best(alpha, beta, rest, stakes) - stakes[2]


@pytest.mark.parametrize(
    ("belief", "stakes"),
    list(product([(1, 1), (1.6, 0.4), (2.6, 2.4)], [(1, 4, 0.05), (1, 1, 0.5), (3, 20, 0)])),
)
def test_values_match_brute_force(belief, stakes):
    planner = Planner(*stakes[:2], DISCOUNT, DEPTH)
    strength = round(sum(belief))
    trust, offers = belief[0] / strength, (Offer(0.9, 2), Offer(0.5, 3), Offer(0.15, 1))
    close = {"abs": 0.002 * sum(stakes[:2])}
    expected = transact(*belief, *stakes[:2])
    assert planner.transact(trust, strength) == pytest.approx(expected, **close)
    assert planner.admits(trust, strength) == (expected >= 0)
    searched = [ask(*belief, offers, place, stakes) for place in range(3)]
    assert planner.asks(trust, strength, offers, stakes[2]) == pytest.approx(searched, **close)


def test_the_same_trust_is_worth_a_deal_only_while_there_is_much_to_learn():
    planner = planner_for(1.0, 4.0)
    assert planner.admits(0.6, 4)
    assert not planner.admits(0.6, 40)


@pytest.mark.parametrize("outcomes", [[1] * 12, [1] * 500, [0] * 5, [1, 0] * 20])
def test_nobody_is_asked_when_own_evidence_settles_it(outcomes):
    peer = Harness(crowd("named", 3, says(PRAISE)), crowd("w", 10, says(PRAISE)))
    peer.record("s", *outcomes)
    peer.check("s")
    assert peer.asks == 0


def asks_about_a_stranger(**policy):
    peer = Harness(crowd("w", 12, says(evidence([1, 1, 1]))), **policy)
    peer.check("s")
    return peer.asks


def test_more_are_asked_as_the_stakes_rise():
    asks = [asks_about_a_stranger(gain=scale, loss=4 * scale) for scale in (0.001, 0.1, 1, 1000)]
    assert asks == sorted(asks) and asks[0] == 0 and len(set(asks)) == 4
    asks = [asks_about_a_stranger(loss=loss) for loss in (0.01, 1, 4, 40)]
    assert asks == sorted(asks) and asks[0] < asks[1] < asks[2]


def test_nobody_is_asked_when_it_costs_too_much():
    assert asks_about_a_stranger(ask_cost=100) == 0


@pytest.mark.parametrize("policy", [{"max_uncertainty": 0.2}, {"min_trust": 0.9}, {"loss": 150}])
def test_witnesses_are_asked_when_only_their_word_can_admit(policy):
    assert not Harness(**policy).check("s").allow
    assert Harness({"w": says(PRAISE)}, **policy).check("s").allow


def test_explain_shows_the_words_and_the_value_of_each_action():
    peer = Harness({"w": says(evidence([0] * 4)), "unasked": says(PRAISE)}, ask_cost=0.01)
    peer.record("s", 1)
    del peer.witnesses["unasked"]
    peer.hear_all("s")
    explanation = peer.engine.explain("s", CONTEXT, peer.now)
    (word,) = explanation.witnesses
    assert (word.witness, word.bad, word.reliability) == ("w", 4, 1)
    assert explanation.alpha + explanation.beta == pytest.approx(2 + 1 + word.weight)
    values = {(action.action, action.witness): action.value for action in explanation.actions}
    assert (values["transact", None] >= values["decline", None]) == explanation.decision.allow
    assert values["ask", "unasked"] > max(values["transact", None], 0)
