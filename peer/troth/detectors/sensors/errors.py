"""From residuals to errors: what counts against a sensor, in units of what is usual for it.

Two things count. Jitter is the part of a residual that no smooth curve explains. An offset is a residual that
arrived in one jump and stayed. A residual that grows smoothly, as when sun falls on one sensor, is neither.
"""

from typing import NamedTuple

import numpy as np

from troth.detectors.arrays import Flags, Floats
from troth.detectors.sensors.consensus import Panel, Prediction
from troth.detectors.sensors.robust import medians, typical

_CALMEST = 0.7
"""However still its voters are, a sensor's scale keeps this share of its ordinary size."""
_JITTER_PER_CHANGE = 3.0
"""About how much larger noise looks in a third difference than in a first."""
_JITTER_SHARE_OF_DISAGREEMENT = 0.4
"""Voters that disagree make the prediction jitter by about this share of their spread."""
_BACK_WITHIN = 0.1
"""A change was one freak reading if the next undoes all but this share of it."""
_JITTER_WEIGHT = 0.8
"""Against an offset, which weighs 1."""
_SMALLEST_JUMP = 5.0
"""In usual changes."""
_JUMP_KEPT_WITHIN = 3.0
"""A jump is forgotten as far as the residual comes back, less this many usual residuals for noise."""
_DRIFT_PER_STEP = 0.02
"""How much of an offset is written off as drift in each step, in usual residuals."""
_HALF_SCORE_AT = 4.0


def score(errors: Floats) -> Floats:
    """1 for no error, falling towards 0."""
    return 1 / (1 + (np.minimum(errors, 1e9) / _HALF_SCORE_AT) ** 2)


class Scale:
    """The usual size of a quantity for each sensor, widened at times when its voters are restless too."""

    def __init__(self, clean: Floats, panel: Panel, resolution: Floats) -> None:
        self._panel, self._resolution = panel, resolution
        own = np.maximum(typical(clean), resolution)
        # A short clean period says little of one sensor, so its voters get half the say.
        by_voters = np.where(panel.seated, own[panel.voters] * np.abs(panel.slope), np.nan)
        self._usual = np.sqrt(own * medians(by_voters)[0])
        unrest = np.array([self._unrest(row) for row in clean])
        self._calm = medians(unrest.T)[0]
        self.ordinary = np.maximum(self._usual * self._calm, resolution)

    def now(self, values: Floats) -> Floats:
        unrest = np.fmax(self._unrest(values), _CALMEST * self._calm)
        return np.asarray(np.maximum(self._usual * unrest, self._resolution))

    def _unrest(self, values: Floats) -> Floats:
        return self._panel.among_voters(np.abs(values) / self._usual)


class ErrorMeter:
    def __init__(self, clean_residuals: Floats, panel: Panel, resolution: Floats) -> None:
        self._level = Scale(clean_residuals, panel, resolution)
        motion = _Motion(len(resolution))
        changes, jitters, _ = np.stack([motion.next(row) for row in clean_residuals], axis=1)
        self._change = Scale(changes, panel, resolution)
        self._jitter = Scale(jitters, panel, _JITTER_PER_CHANGE * resolution)
        self._motion = _Motion(len(resolution))
        self._smallest_jump = _SMALLEST_JUMP * self._change.ordinary
        self.restart()

    def restart(self) -> None:
        """Forget drift and jumps, but not the last residual, since a lie may begin at once."""
        self._drift = np.zeros_like(self._level.ordinary)
        self._jumps = np.zeros((2, len(self._drift)))

    def measure(self, residual: Floats, prediction: Prediction, frozen: Flags) -> Floats:
        """Each sensor's error, or NaN. The offset of a `frozen` sensor is not written off as drift."""
        change, jitter, jump = self._motion.next(residual)
        level_scale = np.maximum(self._level.now(residual) * prediction.slack, prediction.disagreement)
        jitter_scale = np.maximum(
            self._jitter.now(jitter) * prediction.slack,
            _JITTER_SHARE_OF_DISAGREEMENT * prediction.disagreement,
        )
        unexplained = residual - self._drift
        offset = _smaller(residual, unexplained)

        # The largest jump upwards and the largest downwards, each kept until the residual is surely back.
        directions = np.array([[1], [-1]])
        clear = np.where(np.abs(jump) > self._smallest_jump, jump, 0)
        # A jump is known one reading late. It must stand out more if the voters were restless when it came.
        usual_change = np.sqrt(self._change.ordinary * self._change.now(change) * prediction.slack)
        self._smallest_jump = np.where(np.isnan(residual), self._smallest_jump, _SMALLEST_JUMP * usual_change)
        outward = np.maximum(directions * offset, 0)
        self._jumps = np.fmin(
            np.maximum(self._jumps, directions * clear), outward + _JUMP_KEPT_WITHIN * level_scale
        )
        sudden = np.minimum(self._jumps, outward).max(axis=0)

        pace = _DRIFT_PER_STEP * self._level.ordinary
        self._drift += np.nan_to_num(unexplained.clip(-pace, pace)) * ~frozen
        return np.asarray(np.maximum(sudden / level_scale, _JITTER_WEIGHT * np.abs(jitter) / jitter_scale))


class _Move(NamedTuple):
    change: Floats
    """Since the last residual."""
    jitter: Floats
    """The third difference, which is 0 along any parabola."""
    jump: Floats
    """As much of the change before as lasted, and stands out from the changes on both sides of it."""


class _Motion:
    def __init__(self, sensors: int) -> None:
        self._residuals = np.full((3, sensors), np.nan)
        self._changes = np.zeros((2, sensors))
        self._steps = np.ones(sensors)

    def next(self, residual: Floats) -> _Move:
        recent = np.where(np.isnan(self._residuals), residual, self._residuals)
        # Across a gap, an honest residual wanders as a random walk would.
        change = (residual - recent[-1]) / np.sqrt(self._steps)
        earlier, last = self._changes
        jump = _agreed(last, last - earlier, last - change, residual - recent[0])

        # One freak reading would go on echoing in the third difference, so it is smoothed out afterwards.
        back = np.abs(last + change) < _BACK_WITHIN * np.abs(last)
        changes = np.where(back, (last + change) / 2, [last, change])
        absent = np.isnan(residual)
        self._residuals = np.where(absent, self._residuals, [*recent[1:], residual])
        self._changes = np.where(absent, self._changes, changes)
        self._steps = np.where(absent, self._steps + 1, 1)
        return _Move(change, change - 2 * last + earlier, jump)


def _agreed(*amounts: Floats) -> Floats:
    """The smallest in size if all point the same way, and otherwise 0."""
    return np.asarray(np.fmax(np.min(amounts, axis=0), 0) + np.fmin(np.max(amounts, axis=0), 0))


def _smaller(a: Floats, b: Floats) -> Floats:
    return np.where(np.abs(b) < np.abs(a), b, a)
