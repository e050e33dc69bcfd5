"""Evidence that travels over many hops, for all nodes at once."""

import numpy as np
from scipy.special import expit, logit

from troth.detectors.arrays import Floats
from troth.detectors.social.graph import HIDDEN, Graph, Values
from troth.detectors.social.hops import Society, learn_prior

_MAX_ROUNDS = 30
_MIN_ROUNDS = 8
_LINK_UPDATES = 4e7
"""Rounds times links. A large graph gets fewer rounds; in a dense one, beliefs settle in a few."""
_SETTLED = 1e-3
_LINKS_AT_ONCE = 1 << 16  # so that the arrays of one step stay in the processor's cache
_CERTAIN = 60.0
"""The log-odds of a known value."""
_MAX_CORRELATION = 0.95
"""Every link is damped by this, so that none is ever proof."""


def propagate(graph: Graph, values: Values, society: Society) -> Floats:
    """Belief propagation: on a tree, the multi-hop result for every node in one pass.

    Round loops, the published rule hears its own echo, until the commoner value takes the whole graph.
    So here a friend counts only by how it differs from the average end of a link, as in a
    degree-corrected block model.
    """
    ends, size = graph.pairs, len(values)
    links = len(ends[0])
    evidence = np.zeros(size)
    if not links:
        return evidence
    anchors = np.select([values == 1, values == 0], [_CERTAIN, -_CERTAIN], logit(society.prior))
    beliefs = expit(anchors)
    heard = np.zeros((2, links), np.float32)
    for _ in range(int(np.clip(_LINK_UPDATES / links, _MIN_ROUNDS, _MAX_ROUNDS))):
        average = float(np.clip(beliefs @ graph.degrees / (2 * links), 1e-3, 1 - 1e-3))
        correlation = _MAX_CORRELATION * Society.of_correlation(average, society.correlation).correlation
        # Log-odds are halved, so that a belief is one tanh away.
        halves = (np.where(values == HIDDEN, anchors + evidence, anchors) / 2).astype(np.float32)
        evidence = np.zeros(size)
        step = max(_LINKS_AT_ONCE, size)
        for start in range(0, links, step):
            part = slice(start, start + step)
            # What each end believes, leaving out what it heard over this very link.
            apart = [np.tanh(halves.take(ends[side][part]) - heard[side, part] / 2) for side in (0, 1)]
            for side in (0, 1):
                surprise = (apart[1 - side] + (1 - 2 * average)) * (correlation / 2)
                heard[side, part] = np.log((1 + surprise / average) / (1 - surprise / (1 - average)))
                evidence += np.bincount(ends[side][part], heard[side, part], size)
        before, beliefs = beliefs, expit(np.where(values == HIDDEN, anchors + evidence, anchors))
        if np.abs(beliefs - before).max() < _SETTLED:
            break
    return evidence


def spread(graph: Graph, values: Values, hops: int) -> Floats:
    """How far the known values that a random walk of `hops` steps ends on lean from the prior.

    It assumes less than propagation does, so it holds up where a graph has many small circles, or where
    nodes resemble their friends' friends and not their friends.
    """
    known = values != HIDDEN
    totals = np.column_stack([np.where(known, values - learn_prior(values), 0), known])
    for _ in range(hops):
        totals = graph.friends @ totals / np.maximum(graph.degrees, 1)[:, None]
    return np.asarray(totals[:, 0] / (totals[:, 1] + 0.1 * known.mean() + 1e-12))
