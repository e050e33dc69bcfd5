"""How familiar a trace's short runs of events are, by a one-class ridge regression.

Each run of one to three events gets a weight, such that the runs of every normal trace add up to about 1.
A trace falls short if it has runs that no normal trace has, or lacks those that normally go with its own.
Only presence counts, so a loop says no more for being repeated, and common programs do not drown rare ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from troth.detectors.arrays import Floats, Integers
from troth.detectors.intrusion.keys import check_keys, distinct, find
from troth.detectors.intrusion.traces import Packed, Stretches, ramps
from troth.errors import InvalidInput

_LONGEST_RUN = 3
_PENALTY = 0.5


@dataclass(frozen=True)
class Familiarity:
    keys: Integers
    """The runs that normal traces show, sorted. A key's digits are its run's events."""
    weights: Floats

    def __post_init__(self) -> None:
        if self.keys.ndim != 1 or self.keys.shape != self.weights.shape:
            raise InvalidInput("each run of events needs one weight")
        check_keys(self.keys)

    @classmethod
    def learn(cls, normal: Packed, pieces: Stretches) -> Self:
        piece, key, share = _distinct_runs(normal, pieces)
        keys = distinct(key)
        runs = csr_array((share, (piece, find(keys, key))))
        return cls(keys, lsqr(runs, np.ones(len(pieces.starts)), damp=_PENALTY**0.5)[0])

    def shortfall(self, traces: Packed, pieces: Stretches) -> Floats:
        """For each piece: about 0 if it is normal, and 1 if it has no known run."""
        piece, key, share = _distinct_runs(traces, pieces)
        column = find(self.keys, key)
        weights = np.where(column >= 0, self.weights[column], 0)
        return np.asarray(1 - np.bincount(piece, share * weights))


def _distinct_runs(traces: Packed, pieces: Stretches) -> tuple[Integers, Integers, Floats]:
    """Each run of each piece, once. A piece's shares form a unit vector, split evenly between the lengths."""
    owner, events = traces.members(pieces)
    sizes = pieces.ends - pieces.starts
    position, base = ramps(sizes), traces.types + 1
    ending_here = np.zeros_like(events)
    found = []
    for length in range(1, _LONGEST_RUN + 1):
        ending_here = np.roll(ending_here, 1) * base + events + 1
        pairs = (owner * base**length + ending_here)[position >= length - 1]
        piece, key = np.divmod(distinct(pairs), base**length)
        share = (np.bincount(piece)[piece] * np.minimum(sizes[piece], _LONGEST_RUN)) ** -0.5
        found.append((piece, key, share))
    piece, key, share = map(np.concatenate, zip(*found, strict=True))
    return piece, key, share
