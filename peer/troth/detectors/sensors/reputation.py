"""The reputation schemes that Mukherjee and Sen compare. Each keeps every sensor's reputation at once."""

from typing import Literal, Protocol

import numpy as np

from troth.detectors.arrays import Floats

Scheme = Literal["q-learning", "unweighted", "linear", "exponential"]

_LINEAR_MEMORY = 1_000


class Reputations(Protocol):
    floor: float
    """Where scores of 0 for ever would lead."""

    def update(self, scores: Floats) -> Floats:
        """Take a score from 0 to 1 for each sensor, or NaN for none, and give the reputations."""


class QLearning:
    floor = 0.0

    def __init__(self, sensors: int, learning_rate: float) -> None:
        self._rate = learning_rate
        self._values = np.ones(sensors)

    def update(self, scores: Floats) -> Floats:
        self._values = self._values + self._rate * np.nan_to_num(scores - self._values)
        return self._values


class ExponentialBeta:
    """The newest score weighs `discount`, the one before it `discount` squared, and so on."""

    def __init__(self, sensors: int, discount: float) -> None:
        self.floor = 1 - discount
        self._discount = discount
        self._evidence = np.zeros((2, sensors))

    def update(self, scores: Floats) -> Floats:
        added = self._discount * (self._evidence + np.array([scores, 1 - scores]))
        self._evidence = np.where(np.isnan(scores), self._evidence, added)
        return _beta(*self._evidence)


class LinearBeta:
    """The newest score weighs 1, the one before it 1/2, then 1/3, down to 1/1,000."""

    floor = 0.0

    def __init__(self, sensors: int) -> None:
        self._scores = np.full((sensors, _LINEAR_MEMORY), np.nan)

    def update(self, scores: Floats) -> Floats:
        scored = ~np.isnan(scores)
        self._scores[scored] = np.column_stack([scores[scored], self._scores[scored, :-1]])
        weights = 1 / np.arange(1, _LINEAR_MEMORY + 1)
        known = ~np.isnan(self._scores)
        good = np.where(known, self._scores, 0) @ weights
        return _beta(good, known @ weights - good)


def new_reputations(scheme: Scheme, sensors: int, learning_rate: float, discount: float) -> Reputations:
    if scheme == "q-learning":
        return QLearning(sensors, learning_rate)
    if scheme == "linear":
        return LinearBeta(sensors)
    return ExponentialBeta(sensors, discount if scheme == "exponential" else 1.0)


def _beta(good: Floats, bad: Floats) -> Floats:
    # As published, with 1 where the usual Beta mean has 2, so that a sensor starts at 1.
    return (good + 1) / (good + bad + 1)
