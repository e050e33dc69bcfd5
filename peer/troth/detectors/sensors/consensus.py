"""The robust linear predictor: each sibling votes through a straight line, and medians outvote liars."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from troth.detectors.arrays import Flags, Floats, Integers
from troth.detectors.sensors.readings import Frame
from troth.detectors.sensors.robust import centred, medians, typical, weighted_medians

_MOST_VOTERS = 48
_SMALL_GROUP = 8
"""A sensor with fewer siblings than this borrows voters from other groups."""
_POOR_FIT = 3.0
"""A voter fits poorly if it errs this many times as much as the third best."""
_RELATED = 0.5
"""A sibling that correlates more than this keeps its seat however poorly it fits."""
_BARRED_AT = 4.0
"""A sensor this many times as odd as its voters loses its vote for the step."""
_LEAST_ODDNESS = 0.1
"""Or voters that agree exactly would bar a sensor for any difference at all."""
_CLIPPED_AT = 2.0
"""How far a vote may lean from the median, in multiples of the usual disagreement."""
_TINY = 1e-150


@dataclass(frozen=True)
class Prediction:
    """For each sensor; NaN where it has no reading or fewer than two votes."""

    value: Floats
    disagreement: Floats
    """How far the votes typically lie from their median."""
    slack: Floats
    """How much worse than its usual voters the present ones fit."""
    leanings: Floats
    """Each vote's clipped distance from the median; 0 if it was not counted."""


@dataclass(frozen=True)
class Panel:
    """Who votes on whom. Each array has a row for each sensor, with its best voters first."""

    voters: Integers
    seated: Flags
    """False for a place in the row whose voter is not heard."""
    slope: Floats
    intercept: Floats
    misfit: Floats
    """The typical error of the line through which the voter votes."""

    @classmethod
    def learn(cls, clean: Frame, groups: Sequence[str], resolution: Floats) -> Self:
        """Siblings vote. A small group borrows outsiders that fit it, since two liars could rule it."""
        closeness = _closeness(clean.values[1])
        group_of = np.unique(groups, return_inverse=True)[1]
        seats = []
        for sensor, group in enumerate(group_of):
            ranked = np.lexsort((-closeness[sensor], group_of != group))
            voters = ranked[ranked != sensor][:_MOST_VOTERS]
            sibling = group_of[voters] == group
            own = clean.values[1][:, [sensor]]
            slope, intercept, misfit, related = _lines(own, clean.seen_by(np.array([sensor]), voters))
            misfit = np.where(np.isnan(misfit), np.inf, np.maximum(misfit, resolution[sensor]))
            fitted = np.isfinite(misfit)
            rivals = misfit[sibling & fitted] if np.sum(sibling & fitted) >= 2 else misfit[fitted]
            close = misfit <= _POOR_FIT * max(np.sort(rivals)[:3], default=0)
            borrowed = sibling.sum() < _SMALL_GROUP
            seated = fitted & np.where(sibling, close | related, close & borrowed)
            best = np.lexsort((misfit, ~seated))
            seats.append([column[best] for column in (voters, seated, slope, intercept, misfit)])
        voters, seated, slope, intercept, misfit = map(np.array, zip(*seats, strict=True))
        # The three best weigh the same, so that no one voter holds a majority.
        third = np.max(misfit[:, :3], axis=1, where=seated[:, :3], initial=0, keepdims=True)
        return cls(voters, seated, slope, intercept, np.where(seated, np.maximum(misfit, third), 1))

    def votes(self, frame: Frame) -> Floats:
        seen = frame.seen_by(np.arange(len(self.voters))[:, None], self.voters)
        return np.where(self.seated, self.intercept + self.slope * seen, np.nan)

    def among_voters(self, values: Floats) -> Floats:
        """For each sensor, its voters' median of a value."""
        return medians(np.where(self.seated, values[self.voters], np.nan))[0]


class Consensus:
    def __init__(self, clean: Frame, groups: Sequence[str], resolution: Floats) -> None:
        self.panel = panel = Panel.learn(clean, groups, resolution)
        self._weights = panel.seated * (panel.misfit[:, :1] / panel.misfit) ** 2
        self._usual_misfit = _mean(panel.misfit, self._weights)
        gaps = [_gap(frame.values[1], panel.votes(frame)) for frame in clean.steps()]
        self._usual_gap = np.maximum(typical(np.array(gaps)), resolution)

    def predict(self, frame: Frame, distrusted: Flags | None = None) -> Prediction:
        panel, own = self.panel, frame.values[1]
        votes = panel.votes(frame)
        if distrusted is not None:
            votes = _without(votes, distrusted[panel.voters])
        # First everyone votes with one voice, and whoever is far out loses its vote for this step.
        # That stops a huddle of colluders, who may be each other's and their victim's best voters.
        oddness = np.abs(_gap(own, votes)) / self._usual_gap
        barred = oddness > _BARRED_AT * np.maximum(panel.among_voters(oddness), _LEAST_ODDNESS)
        votes = _without(votes, barred[panel.voters])
        counted = ~np.isnan(votes)
        weights = self._weights * counted * (counted.sum(axis=1, keepdims=True) >= 2)
        # With voters missing, the best that is left may again outweigh all the others together.
        weights = np.minimum(weights, np.sort(weights, axis=1)[:, [-2]])

        median = np.clip(own, *weighted_medians(votes, weights))
        leanings = votes - median[:, None]
        disagreement = weighted_medians(np.abs(leanings), weights)[0]
        reach = _CLIPPED_AT * disagreement[:, None]
        leanings = np.where(weights > 0, leanings.clip(-reach, reach), 0)
        slack = _mean(panel.misfit, weights) / np.maximum(self._usual_misfit, _TINY)
        return Prediction(median + _mean(leanings, weights), disagreement, slack, leanings)


def _without(votes: Floats, unwanted: Flags) -> Floats:
    """Drop the unwanted votes, wherever at least two others remain."""
    enough = np.sum(~np.isnan(votes) & ~unwanted, axis=1, keepdims=True) >= 2
    return np.where(unwanted & enough, np.nan, votes)


def _gap(own: Floats, votes: Floats) -> Floats:
    """How far each reading is from the plain median. Where the votes split evenly, it gets the benefit."""
    return np.asarray(own - np.clip(own, *medians(votes)))


def _mean(values: Floats, weights: Floats) -> Floats:
    return np.asarray((values * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), _TINY))


def _closeness(values: Floats) -> Floats:
    """For each pair of sensors, the size of their correlation."""
    deviations = centred(values)[0]
    unit = deviations / np.maximum(np.linalg.norm(deviations, axis=0), _TINY)
    return np.asarray(np.abs(unit.T @ unit))


def _lines(own: Floats, others: Floats) -> tuple[Floats, Floats, Floats, Flags]:
    """From each column of `others` to `own`: slope, intercept, typical error, and whether they correlate.

    The slope is the ratio of the spreads. Least squares would flatten it, as both sides are noisy,
    and then fail whenever the field leaves the range that the clean period showed.
    """
    y, y_mean = centred(np.where(np.isnan(others), np.nan, own))
    x, x_mean = centred(np.where(np.isnan(own), np.nan, others))
    x_spread, y_spread = np.linalg.norm(x, axis=0), np.linalg.norm(y, axis=0)
    varied = (x_spread > 1e-9 * np.abs(x_mean)) & (y_spread > 1e-9 * np.abs(y_mean))
    correlation = np.divide((x * y).sum(axis=0), x_spread * y_spread, out=np.zeros_like(x_mean), where=varied)
    slope = np.divide(y_spread, x_spread, out=np.ones_like(x_mean), where=varied)
    slope[correlation < -_RELATED] *= -1
    intercept = y_mean - slope * x_mean
    return slope, intercept, typical(own - intercept - slope * others), np.abs(correlation) > _RELATED
