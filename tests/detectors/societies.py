"""Seeded societies with a chosen prior, influence strength and openness."""

from dataclasses import replace

import numpy as np

from troth.detectors.social.graph import Graph, hiding
from troth.detectors.social.hops import Society


def make_society(society: Society, nodes: int, links: int, seed: int) -> Graph:
    """Every link obeys the society's influence. A few nodes have many friends, and most have few."""
    random = np.random.default_rng(seed)
    values = (random.random(nodes) < society.prior).astype(np.int8)
    popularity = random.lognormal(0, 0.8, nodes)

    def draw(among: np.ndarray, count: int) -> np.ndarray:
        return random.choice(nodes, count, p=popularity * among / (popularity @ among))

    sources = draw(np.ones(nodes), links)
    to_one = random.random(links) < np.where(values[sources], society.influence, society.contrary)
    targets = np.where(to_one, draw(values, links), draw(1 - values, links))
    return Graph([f"n{node}" for node in range(nodes)], np.column_stack([sources, targets]), values)


def with_openness(graph: Graph, openness: float, seed: int) -> Graph:
    """The same graph, with only a random share of the values disclosed."""
    shuffled = np.random.default_rng(seed).permutation(len(graph.names))
    return replace(graph, values=hiding(graph.values, shuffled[round(openness * len(shuffled)) :]))
