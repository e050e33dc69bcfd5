"""Averages that neither gaps, which are NaN, nor freak values can upset."""

import numpy as np

from troth.detectors.arrays import Floats

FEWEST_CLEAN_READINGS = 10


def medians(values: Floats) -> tuple[Floats, Floats]:
    """The low and high medians of each row. NaN for a row with no value."""
    ordered, rows = np.sort(values, axis=1), np.arange(len(values))  # NaNs come last
    count = values.shape[1] - np.isnan(values).sum(axis=1)
    return ordered[rows, (count - 1) // 2], ordered[rows, count // 2]


def weighted_medians(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The low and high weighted medians of each row. NaN for a row with no weight."""
    rows, gaps = np.arange(len(values)), np.isnan(values)
    # One NaN would put the whole sort on a path several times as slow.
    order = np.where(gaps, np.inf, values).argsort(axis=1)
    running = np.where(gaps, 0, weights)[rows[:, None], order].cumsum(axis=1)
    total = running[:, -1]

    def first_past(share: float) -> Floats:
        place = (running > share * total[:, None]).argmax(axis=1)
        return np.where(total > 0, values[rows, order[rows, place]], np.nan)

    return first_past(0.5 - 1e-9), first_past(0.5 + 1e-9)


def typical(errors: Floats) -> Floats:
    """Each column's mean size, with freak values capped. NaN if it has too few values."""
    sizes = np.abs(errors)
    count = np.sum(~np.isnan(sizes), axis=0)
    places = np.outer([0.9, 0.99], count - 1).astype(int)
    percentile_90, percentile_99 = np.take_along_axis(np.sort(sizes, axis=0), places, axis=0)
    cap = np.minimum(percentile_99, 5 * percentile_90)
    mean = np.nansum(np.minimum(sizes, cap), axis=0) / np.maximum(count, 1)
    return np.where(count >= FEWEST_CLEAN_READINGS, mean, np.nan)


def centred(values: Floats) -> tuple[Floats, Floats]:
    """Each column less its mean, and that mean. Gaps become 0, and the outer 1% at each end is clipped."""
    count = np.sum(~np.isnan(values), axis=0)
    ordered, columns = np.sort(values, axis=0), np.arange(values.shape[1])
    outer = np.ceil(count * 0.01).astype(int)
    tamed = values.clip(ordered[outer, columns], ordered[np.maximum(count - 1 - outer, 0), columns])
    mean = np.nansum(tamed, axis=0) / np.maximum(count, 1)
    return np.nan_to_num(tamed - mean), mean
