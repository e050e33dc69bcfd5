from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from tests.detectors.societies import make_society, with_openness
from troth.detectors.social import Graph, Society, audit, infer
from troth.detectors.social.graph import HIDDEN
from troth.errors import InvalidInput

PAPER = {"prior": 0.3, "influence": 0.7}


def accuracy(graph, openness, method="auto"):
    inference = infer(with_openness(graph, openness, 0), method)
    truth = dict(zip(graph.names, graph.values, strict=True))
    return np.mean([(chance > 0.5) == truth[node] for node, chance in inference.probabilities.items()])


@pytest.mark.parametrize("method", ["single-hop", "multi-hop"])
def test_two_of_three_friends(method):
    graph = Graph.of([("x", "a"), ("x", "b"), ("x", "c")], {"a": 1, "b": 1, "c": 0})
    assert infer(graph, method, **PAPER).probabilities == {"x": pytest.approx(0.813898, abs=1e-6)}


def test_only_multi_hop_sees_past_a_hidden_friend():
    graph = Graph.of([("x", "y"), ("y", "z")], {"z": 1})
    assert infer(graph, "multi-hop", **PAPER).probabilities["x"] == pytest.approx(0.528571, abs=1e-6)
    assert infer(graph, "single-hop", **PAPER).probabilities["x"] == pytest.approx(0.3)


@pytest.mark.parametrize("seed", range(4))
def test_multi_hop_matches_the_joint_distribution_of_a_tree(seed):
    random = np.random.default_rng(seed)
    links = [(int(random.integers(child)), child) for child in range(1, 10)]
    known = {int(node): int(random.integers(2)) for node in random.choice(10, 4, replace=False)}
    worlds = np.array([w for w in product((0, 1), repeat=10) if all(w[n] == v for n, v in known.items())])
    weights = np.where(worlds[:, 0], 0.3, 0.7)
    for parent, child in links:
        one = np.where(worlds[:, parent], 0.7, 0.3 * 0.3 / 0.7)
        weights *= np.where(worlds[:, child], one, 1 - one)
    exact = {str(n): weights @ worlds[:, n] / weights.sum() for n in range(10) if n not in known}
    graph = Graph.of([(str(a), str(b)) for a, b in links], {str(n): v for n, v in known.items()})
    assert infer(graph, "multi-hop", **PAPER).probabilities == pytest.approx(exact)


def test_direction_repeats_and_loops_change_nothing():
    once = Graph.of([("x", "a"), ("x", "b")], {"a": 1, "b": 1, "c": 0})
    untidy = Graph.of([("a", "x"), ("x", "a"), ("x", "a"), ("x", "x"), ("b", "x")], {"a": 1, "b": 1, "c": 0})
    assert infer(untidy).probabilities == pytest.approx(infer(once).probabilities)


def test_a_few_known_nodes_are_enough_for_two_circles():
    links = [*combinations("abcde", 2), *combinations("vwxyz", 2), ("e", "v")]
    chances = infer(Graph.of(links, {"a": 1, "z": 0, "alone": HIDDEN})).probabilities
    assert {node for node, chance in chances.items() if chance > 0.6} == set("bcde")
    assert {node for node, chance in chances.items() if chance < 0.4} == set("vwxy")
    assert chances["alone"] == 0.5


@pytest.mark.parametrize("influence", [0.05, 0.7])
def test_influence_is_learnt_whether_friends_are_alike_or_opposite(influence):
    graph = make_society(Society(0.3, influence), 2_000, 16_000, 1)
    society = infer(with_openness(graph, 0.5, 0)).predictor.society
    assert (society.prior, society.influence) == pytest.approx((0.3, influence), abs=0.04)
    assert accuracy(graph, 0.1) > max(0.88, accuracy(graph, 0.1, "single-hop") + 0.05)


@pytest.mark.parametrize("seed", range(4))
def test_communities_that_ignore_the_value_give_the_prior(seed):
    graph = make_society(Society(0.5, 0.95), 1_000, 8_000, seed)
    unrelated = (np.random.default_rng(seed + 50).random(1_000) < 0.4).astype(np.int8)
    inference = infer(with_openness(replace(graph, values=unrelated), 0.2, seed))
    assert list(inference.probabilities.values()) == pytest.approx([inference.predictor.society.prior] * 800)


def test_values_that_are_all_alike_are_carried_over():
    graph = make_society(Society(0.5, 0.8), 200, 800, 0)
    shown = with_openness(replace(graph, values=np.ones(200, np.int8)), 0.3, 0)
    assert min(infer(shown).probabilities.values()) > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": 0.0}, "prior must be above 0"),
        ({"influence": float("nan")}, "influence must be above 0"),
        ({"prior": 0.8, "influence": 0.5}, "influence must be above 0.75"),
        ({"method": "guess"}, "not one of auto"),
    ],
)
def test_impossible_settings_are_refused(options, cause):
    with pytest.raises(InvalidInput, match=cause):
        infer(Graph.of([("a", "b")], {"a": 1}), **options)


def test_multi_hop_refuses_a_graph_that_would_take_hours():
    with pytest.raises(InvalidInput, match="use the default method"):
        infer(with_openness(make_society(Society(0.3, 0.7), 20_000, 40_000, 0), 0.1, 0), "multi-hop")


def test_audit_finds_the_fewest_links_and_friends():
    known = {"x": 1, "a": 1, "b": 1, "c": 1, "d": 0, "e": 0}
    found = audit(Graph.of([("x", friend) for friend in "abcde"], known), "x", "single-hop", **PAPER)
    assert (found.exposed, found.value, found.friends) == (True, 1, 5)
    for remedy in (found.hide_links, found.ask_friends):
        assert (remedy.friends, remedy.enough, remedy.fewest) == (["a", "b"], True, True)
        assert remedy.probability == pytest.approx(0.21659, abs=1e-4)


def test_audit_says_when_friends_cannot_help():
    links = [("x", "a"), *(("a", other) for other in "bcd")]
    found = audit(Graph.of(links, dict.fromkeys("abcd", 1)), "x", "multi-hop", **PAPER)
    assert (found.ask_friends.enough, found.hide_links.enough) == (False, True)


def test_audit_never_uses_the_value_that_it_guards():
    graph = Graph.of([("x", "a"), ("x", "b")], {"a": 0, "b": 0, "c": 1, "x": 1})
    found = audit(graph, "x")
    assert (found.exposed, found.hide_links.friends) == (False, [])
    assert found.probability == infer(graph.with_values({"a": 0, "b": 0, "c": 1})).probabilities["x"]


@pytest.mark.parametrize("influence", [0.1, 0.9])
def test_following_the_audit_ends_the_exposure(influence):
    graph = with_openness(make_society(Society(0.5, influence), 300, 1_500, 2), 0.5, 0)
    node = int(np.argmax(graph.degrees * (graph.values != HIDDEN)))
    found = audit(graph, graph.names[node])
    assert found.exposed and 0 < len(found.hide_links.friends) < found.friends
    cured = graph.without_links(node, np.array([graph.position(name) for name in found.hide_links.friends]))
    assert not audit(cured, graph.names[node]).exposed
