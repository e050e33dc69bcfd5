"""Single-hop and multi-hop inference, as He, Chu and Liu published them (ISI 2006).

Evidence is a log-likelihood ratio for the value 1: add it to the prior's log-odds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.special import expit

from troth.detectors.arrays import Floats
from troth.detectors.social.graph import HIDDEN, Graph, Nodes, Values
from troth.errors import InvalidInput
from troth.values import check_range

MAX_TREE_WORK = 2e9
"""Multi-hop walks the graph once for each node asked about; this many steps take some 20 seconds."""
_STEPS_PER_NODE = 50
"""A tree costs one step for each link, and about this many for each node."""
MAX_HOPS = 32

# Before any link is seen, friends are taken to be somewhat alike. The guess weighs as much as two links.
_ASSUMED_CORRELATION = 0.5
_ASSUMED_LINKS = 2.0
_NEVER_CERTAIN = 1e-4


@dataclass(frozen=True)
class Society:
    prior: float
    """The chance that a node has the value 1."""
    influence: float
    """The chance that a friend of such a node has it too. Equal to the prior, links say nothing."""

    def __post_init__(self) -> None:
        for name, chance in (("prior", self.prior), ("influence", self.influence)):
            check_range(name, chance, 0, 1, above=True, below=True)
        if self.contrary >= 1:
            raise InvalidInput(
                f"with a prior of {self.prior:g}, influence must be above {2 - 1 / self.prior:.4g}: "
                "there are too few nodes of value 0 to be everyone's friends"
            )

    @classmethod
    def of_correlation(cls, prior: float, correlation: float) -> Self:
        """The nearest society in which no link is proof."""
        lowest = -min(prior / (1 - prior), (1 - prior) / prior)
        bounded = float(np.clip(correlation, lowest * (1 - _NEVER_CERTAIN), 1 - _NEVER_CERTAIN))
        return cls(prior, prior + bounded * (1 - prior))

    @property
    def contrary(self) -> float:
        """The chance that a friend of a node of value 0 has the value 1. Equal marginals force it."""
        return self.prior * (1 - self.influence) / (1 - self.prior)

    @property
    def correlation(self) -> float:
        return self.influence - self.contrary

    def evidence(self, likelihood: Floats | float) -> Floats:
        """What a friend says of a node, given the friend's own likelihood of being 1, from 0 to 1."""
        if_one = self.influence * likelihood + (1 - self.influence) * (1 - likelihood)
        if_zero = self.contrary * likelihood + (1 - self.contrary) * (1 - likelihood)
        return np.asarray(np.log(if_one / if_zero))


def learn_prior(values: Values) -> float:
    return float(((values == 1).sum() + 1) / ((values != HIDDEN).sum() + 2))


def smoothed_correlation(measured: float, links: float) -> float:
    return (measured * links + _ASSUMED_CORRELATION * _ASSUMED_LINKS) / (links + _ASSUMED_LINKS)


def learn_society(graph: Graph, values: Values) -> Society:
    """The prior from known nodes, and the influence from links between two of them."""
    ones, zeros = (values == 1).astype(float), (values == 0).astype(float)
    friendly_ones = graph.friends @ ones
    both, mixed, neither = ones @ friendly_ones, zeros @ friendly_ones, zeros @ (graph.friends @ zeros)
    links = (both + neither) / 2 + mixed
    # Measured as a correlation, which stays true when one value goes with having more friends.
    spread = (both + mixed) * (neither + mixed)
    measured = (both * neither - mixed**2) / spread if spread else _ASSUMED_CORRELATION
    return Society.of_correlation(learn_prior(values), smoothed_correlation(float(measured), float(links)))


def single_hop(graph: Graph, values: Values, society: Society) -> Floats:
    """Every node's evidence from the friends whose value is known."""
    return graph.friends @ np.where(values == HIDDEN, 0, society.evidence(values.clip(0).astype(float)))


def multi_hop(graph: Graph, values: Values, society: Society, nodes: Nodes) -> Floats:
    """Each hidden node's evidence from its shortest-path tree, which ends at known nodes."""
    if len(nodes) * (graph.friends.nnz + _STEPS_PER_NODE * len(values)) > MAX_TREE_WORK:
        raise InvalidInput(
            f"multi-hop builds a tree for each of {len(nodes):,} nodes, which is too slow on a graph "
            "of this size: use the default method"
        )
    onward = csr_array(graph.friends.multiply((values == HIDDEN)[:, None]))
    onward.eliminate_zeros()
    return np.array([_tree_evidence(onward, values, society, int(node)) for node in nodes])


def _tree_evidence(onward: "csr_array[np.float64]", values: Values, society: Society, root: int) -> float:
    order, parent_of = breadth_first_order(onward, root)
    rank = np.empty(len(values), np.intp)
    rank[order] = np.arange(len(order))
    parents = np.concatenate([[-1], rank[parent_of[order[1:]]]])
    # In breadth-first order, each level is the run of nodes whose parents lie in the level before.
    ends = [1]
    while ends[-1] < len(order) and len(ends) <= MAX_HOPS:
        ends.append(int(np.searchsorted(parents, ends[-1])))
    evidence = np.zeros(len(order))
    for start, end in zip(ends[-2::-1], ends[:0:-1], strict=True):
        shown = values[order[start:end]]
        likelihood = np.where(shown == HIDDEN, expit(evidence[start:end]), shown)
        np.add.at(evidence, parents[start:end], society.evidence(likelihood))
    return float(evidence[0])
