"""From residuals to errors: what counts against a sensor, in units of what is usual for it.

Two things count. Jitter is a residual that jumps about. An offset is a residual that arrived by a jump
and stayed. A residual that grows smoothly, as when sun falls on one sensor, is neither.
"""

import numpy as np

from troth.detectors.sensors.consensus import Panel, Prediction, middle, typical
from troth.detectors.sensors.readings import Flags, Floats

_CALMEST = 0.7
_JITTER_SHARE_OF_DISAGREEMENT = 0.4
_OFFSET_WEIGHT = 0.8
_SMALLEST_JUMP = 5.0
_JUMP_KEPT_WITHIN = 3.0
_DRIFT_PER_STEP = 0.04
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
        self._usual = np.sqrt(own * middle(own[panel.voters] * np.abs(panel.slope), panel.seated)[0])
        unrest = np.array([self._unrest(row) for row in clean])
        self._calm = middle(unrest.T, ~np.isnan(unrest.T))[0]
        self.ordinary = np.maximum(self._usual * self._calm, resolution)

    def now(self, values: Floats) -> Floats:
        unrest = np.fmax(self._unrest(values), _CALMEST * self._calm)
        return np.asarray(np.maximum(self._usual * unrest, self._resolution))

    def _unrest(self, values: Floats) -> Floats:
        return self._panel.among_voters(np.abs(values) / self._usual)


class ErrorMeter:
    def __init__(self, clean_residuals: Floats, panel: Panel, resolution: Floats) -> None:
        sensors = clean_residuals.shape[1]
        self._level = Scale(clean_residuals, panel, resolution)
        changes = _Changes(sensors)
        self._change = Scale(np.array([changes.next(row)[0] for row in clean_residuals]), panel, resolution)
        self._changes = _Changes(sensors)
        self.restart()

    def restart(self) -> None:
        """Forget drift and jumps, but not the last residual, since a lie may begin at once."""
        self._drift = np.zeros_like(self._level.ordinary)
        self._jumps = np.zeros((2, len(self._drift)))

    def measure(self, residual: Floats, prediction: Prediction, frozen: Flags) -> Floats:
        """Each sensor's error, or NaN. The offset of a `frozen` sensor is not written off as drift."""
        change, jump, lasting = self._changes.next(residual)
        level_scale = np.maximum(self._level.now(residual) * prediction.slack, prediction.disagreement)
        change_scale = np.maximum(
            self._change.now(change) * prediction.slack,
            _JITTER_SHARE_OF_DISAGREEMENT * prediction.disagreement,
        )
        unexplained = residual - self._drift
        offset = _smaller(residual, unexplained)

        # The largest jump upwards and the largest downwards, each kept until the residual is surely back.
        directions = np.array([[1], [-1]])
        clear = np.where(np.abs(lasting) > _SMALLEST_JUMP * self._change.ordinary, lasting, 0)
        outward = np.maximum(directions * offset, 0)
        self._jumps = np.fmin(
            np.maximum(self._jumps, directions * clear), outward + _JUMP_KEPT_WITHIN * level_scale
        )
        sudden = np.minimum(self._jumps, outward).max(axis=0)

        pace = _DRIFT_PER_STEP * self._level.ordinary
        self._drift += np.nan_to_num(unexplained.clip(-pace, pace)) * ~frozen
        return np.asarray(np.maximum(_OFFSET_WEIGHT * sudden / level_scale, np.abs(jump) / change_scale))


class _Changes:
    def __init__(self, sensors: int) -> None:
        self._recent = np.full((3, sensors), np.nan)
        self._change, self._jump = np.zeros((2, sensors))
        self._steps = np.ones(sensors)

    def next(self, residual: Floats) -> tuple[Floats, Floats, Floats]:
        """The change since the last residual; the jump, which is the part of it that a steady trend does
        not explain; and as much of the jump before as the residuals on either side of it bear out.
        """
        recent = np.where(np.isnan(self._recent), residual, self._recent)
        # Across a gap, an honest residual wanders as a random walk would.
        change = (residual - recent[-1]) / np.sqrt(self._steps)
        jump = _smaller(change, change - self._change)
        across = residual - recent[0]
        lasting = np.where(across * self._jump > 0, _smaller(self._jump, across), 0)

        absent = np.isnan(residual)
        self._recent = np.where(absent, self._recent, [*recent[1:], residual])
        self._change = np.where(absent, self._change, change)
        self._jump = np.where(absent, self._jump, jump)
        self._steps = np.where(absent, self._steps + 1, 1)
        return change, jump, lasting


def _smaller(a: Floats, b: Floats) -> Floats:
    return np.where(np.abs(b) < np.abs(a), b, a)
