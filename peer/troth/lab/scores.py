"""How good predictions are, and how sure a mean over seeds is."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import stdtrit

BINS = 10
_SUREST = 1e-6
"""Log loss keeps predictions this far from 0 and 1, so that one sure mistake does not make it infinite."""

Floats = NDArray[np.float64]


class Bin(Struct, frozen=True):
    """The predictions that fell in one tenth of the range."""

    trust: float
    outcome: float
    rows: int


class Scores(Struct, frozen=True):
    rows: int
    brier: float
    log_loss: float
    auc: float | None
    """None when the outcomes are all good or all bad."""
    calibration_error: float
    """The mean gap, over rows, between a bin's trust and its outcomes."""
    calibration: list[Bin]


class Interval(Struct, frozen=True):
    mean: float
    margin: float | None
    """Half the width of the 95% interval; None for a single seed."""

    def show(self, digits: int = 3) -> str:
        return f"{self.mean:.{digits}f}" + ("" if self.margin is None else f" ± {self.margin:.{digits}f}")


def score(trust: Floats, outcomes: Floats) -> Scores:
    bounded = trust.clip(_SUREST, 1 - _SUREST)
    places = np.minimum((trust * BINS).astype(int), BINS - 1)
    bins = [
        Bin(float(trust[inside].mean()), float(outcomes[inside].mean()), int(inside.sum()))
        for inside in (places == place for place in np.unique(places))
    ]
    return Scores(
        rows=len(trust),
        brier=float(np.mean((trust - outcomes) ** 2)),
        log_loss=float(-np.mean(outcomes * np.log(bounded) + (1 - outcomes) * np.log1p(-bounded))),
        auc=_auc(trust, outcomes),
        calibration_error=sum(abs(each.trust - each.outcome) * each.rows for each in bins) / len(trust),
        calibration=bins,
    )


def roc(trust: Floats, outcomes: Floats) -> tuple[Floats, Floats] | None:
    """The shares of bad and of good outcomes let through, as the bar for trust falls. Above 0.5 is good."""
    good = outcomes > 0.5
    if good.all() or not good.any():
        return None
    _, places = np.unique(-trust, return_inverse=True)
    bads, goods = (np.append(0.0, np.bincount(places, side).cumsum() / side.sum()) for side in (~good, good))
    return bads, goods


def interval(values: Sequence[float]) -> Interval:
    """The mean, with Student's 95% interval."""
    if len(values) < 2:
        return Interval(float(values[0]), None)
    margin = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    return Interval(float(np.mean(values)), float(margin))


def _auc(trust: Floats, outcomes: Floats) -> float | None:
    curve = roc(trust, outcomes)
    return None if curve is None else float(np.trapezoid(curve[1], curve[0]))
