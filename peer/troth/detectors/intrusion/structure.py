"""Choosing a network's relations by chi-square dependence, under limits on size and degree."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import DisjointSet

from troth.detectors.arrays import Flags, Floats
from troth.detectors.intrusion.network import Network, Relation
from troth.errors import InvalidInput
from troth.values import check_range

MAX_RELATION_SIZE = 8
_SIGNIFICANT_CHI_SQUARE = 10.83  # one degree of freedom, at the 0.1% level
_ROWS_AT_ONCE = 10_000


def dependence(states: Flags) -> Floats:
    """Q for each pair of objects: chi-square over the number of rows, from 0 (independent) to 1."""
    together = np.zeros((states.shape[1],) * 2)
    for start in range(0, len(states), _ROWS_AT_ONCE):
        rows = states[start : start + _ROWS_AT_ONCE].astype(np.float32)
        together += rows.T @ rows
    rate = states.mean(axis=0)
    spread = np.outer(rate * (1 - rate), rate * (1 - rate))
    covariance = together / len(states) - np.outer(rate, rate)
    return np.asarray(np.divide(covariance**2, spread, out=np.zeros_like(spread), where=spread > 0))


def learn_network(table: ArrayLike, max_size: int = 3, max_degree: int = 4) -> Network:
    """A network from rows of every object's state.

    Pairs are taken strongest first. A pair that is not yet connected becomes a relation, if neither
    object has `max_degree` relations. A pair that would close a loop of two relations merges them
    instead, if that makes at most `max_size` objects.
    """
    check_range("max_size", max_size, 2, MAX_RELATION_SIZE)
    if max_degree < 1:
        raise InvalidInput(f"max_degree must be at least 1, not {max_degree}")
    states = np.asarray(table, dtype=bool)
    strength = np.triu(dependence(states), 1)
    pairs = np.argwhere(strength * len(states) > _SIGNIFICANT_CHI_SQUARE)
    joined = DisjointSet(range(states.shape[1]))
    touching: list[list[frozenset[int]]] = [[] for _ in range(states.shape[1])]

    for a, b in pairs[np.argsort(-strength[tuple(pairs.T)], kind="stable")].tolist():
        if not joined.connected(a, b):
            if max(len(touching[a]), len(touching[b])) < max_degree:
                joined.merge(a, b)
                touching[a].append(frozenset((a, b)))
                touching[b].append(frozenset((a, b)))
            continue
        meeting = [(x, y) for x in touching[a] for y in touching[b] if x & y and b not in x and a not in y]
        for x, y in meeting:
            if len(x | y) <= max_size:
                for member in x | y:
                    touching[member] = [kept for kept in touching[member] if kept not in (x, y)] + [x | y]

    chosen = {
        tuple(sorted(each)) for member, own in enumerate(touching) for each in own or [frozenset([member])]
    }
    by_column = np.asfortranarray(states)  # so that each object's states lie together in memory
    return Network([_counted(by_column, objects) for objects in sorted(chosen)])


def _counted(states: Flags, objects: tuple[int, ...]) -> Relation:
    shape = (2,) * len(objects)
    cells = np.ravel_multi_index(tuple(states[:, member] for member in objects), shape)
    return Relation(objects, np.bincount(cells, minlength=2 ** len(objects)).reshape(shape) / len(states))
