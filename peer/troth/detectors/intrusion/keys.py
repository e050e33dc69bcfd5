"""Sorted sets of keys. A key is a whole number that stands for a run of events."""

import numpy as np

from troth.detectors.arrays import Integers
from troth.errors import InvalidInput

_LARGEST_LOOKUP_TABLE = 4_000_000
_CELLS_THAT_COST_ONE_SEARCH = 50


def check_keys(keys: Integers) -> None:
    """For keys from a saved model."""
    if not len(keys) or (np.diff(keys, prepend=-1) <= 0).any():
        raise InvalidInput("the runs of events must be numbered from 0 or more, in rising order")


def distinct(keys: Integers) -> Integers:
    """As `np.unique`, which hashes plain integers and so takes ten times as long as sorting them."""
    ordered = np.sort(keys)
    return ordered.compress(np.diff(ordered, prepend=-1) != 0)


def find(known: Integers, keys: Integers) -> Integers:
    """Where each key is among the sorted `known` ones, or -1."""
    span = int(known[-1]) + 2  # the last cell answers for every larger key
    # A table is many times as fast as a search, if there are enough keys to pay for making it.
    if span <= min(_LARGEST_LOOKUP_TABLE, _CELLS_THAT_COST_ONE_SEARCH * len(keys)):
        table = np.full(span, -1, np.int32)
        table[known] = np.arange(len(known))
        return table.take(keys, mode="clip").astype(np.int64)
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[places] == keys, places, -1)
