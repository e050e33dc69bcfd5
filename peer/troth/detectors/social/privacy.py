"""The privacy audit: what a graph gives away about one node, and the least that would stop it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from troth.detectors.social.graph import HIDDEN, Graph, Nodes, hiding
from troth.detectors.social.inference import learn
from troth.values import check_range

DEFAULT_MARGIN = 0.05

# Trying every smaller set is bounded twice: in tries, and in tries times links.
_MAX_TRIES = 300
_MAX_SEARCH_WORK = 5e6


@dataclass(frozen=True)
class Remedy:
    friends: list[str]
    probability: float
    """The chance of the exposed value once it is done."""
    enough: bool
    """False when even all of these leave the node exposed."""
    fewest: bool
    """True when it is certain that no smaller set is enough."""


@dataclass(frozen=True)
class Audit:
    node: str
    value: int
    """The value at stake: the node's own if known, else the one that the links point to."""
    prior: float
    """The chance of that value for a node without links."""
    probability: float
    """The chance of that value, to someone who sees all but the node's own."""
    exposed: bool
    friends: int
    hide_links: Remedy
    ask_friends: Remedy


def audit(
    graph: Graph,
    node: str,
    method: str = "auto",
    *,
    margin: float = DEFAULT_MARGIN,
    prior: float | None = None,
    influence: float | None = None,
) -> Audit:
    """A node is exposed while its links raise the chance of its value more than `margin` above the prior."""
    check_range("margin", margin, 0, 1, below=True)
    position = graph.position(node)
    alone = np.array([position])
    values = hiding(graph.values, alone)
    predictor = learn(graph, values, method, prior, influence)
    one = float(predictor.probabilities(graph, values, alone)[0])
    own = int(graph.values[position])
    value = int(one >= predictor.society.prior) if own == HIDDEN else own

    def of_value(chance_of_one: float) -> float:
        return float(chance_of_one if value else 1 - chance_of_one)

    def without_links(friends: Nodes) -> float:
        return of_value(predictor.probabilities(graph.without_links(position, friends), values, alone)[0])

    def without_values(friends: Nodes) -> float:
        return of_value(predictor.probabilities(graph, hiding(values, friends), alone)[0])

    # The most telling friends are those who, without this node, most surely lean the revealing way.
    friends = graph.friends_of(position)
    leaning = values[friends].astype(float)
    unknown = leaning == HIDDEN
    leaning[unknown] = predictor.probabilities(
        graph.without_links(position, friends), values, friends[unknown]
    )
    revealing = bool(value) == (predictor.society.correlation > 0)
    # Among equals, those with few friends come first: their value is the hardest to infer back.
    ranked = friends[np.lexsort((graph.degrees[friends], -leaning if revealing else leaning))]
    disclosing = ranked[values[ranked] == revealing]

    limit = of_value(predictor.society.prior) + margin + 1e-9
    return Audit(
        node,
        value,
        of_value(predictor.society.prior),
        of_value(one),
        of_value(one) > limit,
        len(friends),
        _remedy(graph, ranked, without_links, limit),
        _remedy(graph, disclosing, without_values, limit),
    )


def _remedy(graph: Graph, ranked: Nodes, infer_without: Callable[[Nodes], float], limit: float) -> Remedy:
    """The shortest run of the most telling friends that is enough, then any smaller set that is."""

    @cache
    def chance(chosen: tuple[int, ...]) -> float:
        return infer_without(np.array(chosen, np.intp))

    def remedy(chosen: tuple[int, ...], fewest: bool) -> Remedy:
        enough = chance(chosen) <= limit
        return Remedy([graph.names[friend] for friend in chosen], chance(chosen), enough, enough and fewest)

    everyone = tuple(ranked.tolist())
    if chance(()) <= limit:
        return remedy((), True)
    if chance(everyone) > limit:
        return remedy(everyone, False)
    count = bisect_left(range(len(everyone)), True, 1, key=lambda n: chance(everyone[:n]) <= limit)
    tries = min(_MAX_TRIES, _MAX_SEARCH_WORK / len(graph.links))
    for size in range(1, count):
        tries -= comb(len(everyone), size)
        if tries < 0:
            return remedy(everyone[:count], False)
        for chosen in combinations(everyone, size):
            if chance(chosen) <= limit:
                return remedy(chosen, True)
    return remedy(everyone[:count], True)
