"""From measures to scores, thresholds and evidence, all by comparison with held-out normal traces."""

import math

import numpy as np
from scipy.special import bdtr

from troth.detectors.arrays import Floats
from troth.errors import InvalidInput

_RANK_WEIGHTS = (0.9, 0.1)
"""For the first of the measures. The others count only where they pass everything normal."""
_SMALLEST_SPREAD = 0.05
_DOUBT = 0.05
_CLEAR_BY_SPREADS = 4.0
_CLEAR_WEIGHT = 3.0
_MARGINAL_WEIGHT = 2.0
"""The most that does not deny a newcomer under the default stakes."""
_RARE_SHARE = 0.05
_DOUBTFUL_SHARE = 0.3
_LEAST_WEIGHT = 0.05


def combine(measures: Floats, held_out: Floats) -> Floats:
    """One score for each row of measures."""
    normal = np.sort(held_out, axis=0)
    return _combine(measures, normal, normal[-1])


def combine_held_out(held_out: Floats) -> Floats:
    """Each normal trace's score among the others, since against itself it could never be the most extreme."""
    normal = np.sort(held_out, axis=0)
    return _combine(held_out, normal, normal[-2])


def threshold_for(normal_scores: Floats, false_alarms: float) -> float:
    """The lowest score that, with 95% confidence, at most this share of normal traces exceed."""
    if not 0 < false_alarms < 1:
        raise InvalidInput(f"false alarms must be a share above 0 and below 1, not {false_alarms}")
    count = len(normal_scores)
    if safe := int(np.sum(bdtr(np.arange(count), count, false_alarms) <= _DOUBT)):
        return float(np.sort(normal_scores)[-safe])
    # Too few traces to vouch even for the highest, so the tail is taken to fall off exponentially.
    needed = math.log(_DOUBT) / math.log1p(-false_alarms)
    return float(normal_scores.max() + _spread(normal_scores) * math.log(needed / count))


def outcome_weights(scores: Floats, normal_scores: Floats, threshold: float) -> Floats:
    """How much evidence each trace is: against its subject if it is above the threshold, and else for it."""
    edge = max(threshold, np.quantile(normal_scores, 0.99))
    clear = scores > edge + _CLEAR_BY_SPREADS * _spread(normal_scores)
    as_high = 1 - np.searchsorted(np.sort(normal_scores), scores) / (len(normal_scores) + 1)
    # A lower threshold flags commoner traces, which weigh less so that honest subjects stay admitted.
    blame = np.minimum(_RARE_SHARE / as_high, _MARGINAL_WEIGHT)
    # Most of an attack's traces fall just short of the threshold, and must not pay for those that pass it.
    credit = np.clip((as_high / _DOUBTFUL_SHARE) ** 2, _LEAST_WEIGHT, 1)
    return np.select([clear, scores > threshold], [_CLEAR_WEIGHT, blame], credit).round(3)


def _combine(measures: Floats, normal: Floats, highest: Floats) -> Floats:
    ranks = [np.searchsorted(normal[:, i], measures[:, i]) / len(normal) for i in range(len(_RANK_WEIGHTS))]
    # Ranks stop at 1, so alone they would let an ordinary measure hide an extreme one.
    beyond = (measures - highest).clip(0) / _spread(normal)
    return np.asarray(np.average(ranks, axis=0, weights=_RANK_WEIGHTS) + beyond.max(axis=1)).round(6)


def _spread(values: Floats) -> Floats:
    return np.asarray(np.maximum(values.std(axis=0), _SMALLEST_SPREAD))
