"""Traces of events: read from a table, and packed end to end so that NumPy can score many at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from troth.detectors import read_parsed
from troth.detectors.arrays import Flags, Floats, Integers
from troth.files.table import Column, OnBadRow, Row
from troth.values import MAX_SUBJECT_BYTES, check_name

_COLUMNS = (Column("subject"), Column("events"))


class Trace(NamedTuple):
    """What one subject did, in order. An event is any word, such as a system call's name or number."""

    subject: str
    events: Sequence[str]


def read_traces(path: str | Path, on_bad_row: OnBadRow | None = None) -> Iterator[Trace]:
    """The rows of a `subject,events` table, or of standard input for `-`."""
    return read_parsed(path, _COLUMNS, _trace, on_bad_row)


def _trace(row: Row) -> Trace:
    if not (events := row.get("events").split()):
        raise row.error("events is empty")
    return Trace(check_name("subject", row.text("subject"), MAX_SUBJECT_BYTES), events)


@dataclass(frozen=True)
class Stretches:
    """Runs of packed events, in order: run i is `events[starts[i]:ends[i]]`."""

    starts: Integers
    ends: Integers
    firsts: Integers
    """For each trace, the number of its first run."""

    def means(self, values: Floats) -> Floats:
        """Each run's mean of a value that is given for every event."""
        totals = np.concatenate([[0.0], np.cumsum(values)])
        return np.asarray((totals[self.ends] - totals[self.starts]) / (self.ends - self.starts))

    def highest(self, values: Floats) -> Floats:
        """Each trace's highest of a value that is given for every run."""
        return np.maximum.reduceat(values, self.firsts)

    def average(self, values: Floats) -> Floats:
        """Each trace's mean of a value that is given for every run."""
        return np.add.reduceat(values, self.firsts) / np.diff(self.firsts, append=len(values))


class Packed:
    """Traces end to end, with event types as numbers below `types`."""

    def __init__(self, traces: Sequence[Integers], types: int) -> None:
        self.types = types
        self.events = np.concatenate(traces)
        self.lengths = np.array([len(trace) for trace in traces])
        self.starts = np.cumsum(self.lengths) - self.lengths

    def windows(self, size: int | None) -> Stretches:
        """Windows that overlap by half and cover every event. A shorter trace is one window."""
        size = size or int(self.lengths.max())
        stride = size // 2 or 1
        spare = np.maximum(self.lengths - size, 0)
        counts = -(-spare // stride) + 1
        trace = np.repeat(np.arange(len(counts)), counts)
        starts = self.starts[trace] + np.minimum(ramps(counts) * stride, spare[trace])
        return Stretches(starts, starts + np.minimum(self.lengths, size)[trace], np.cumsum(counts) - counts)

    def presence(self, runs: Stretches) -> Flags:
        """For each run, which event types occur in it."""
        present = np.zeros((len(runs.starts), self.types), bool)
        present[self.members(runs)] = True
        return present

    def members(self, runs: Stretches) -> tuple[Integers, Integers]:
        """For each event of each run in turn: the run's number, and the event."""
        lengths = runs.ends - runs.starts
        places = np.repeat(runs.starts, lengths) + ramps(lengths)
        return np.repeat(np.arange(len(lengths)), lengths), self.events[places]


def ramps(lengths: Integers) -> Integers:
    """0, 1, 2 and so on up to each length in turn: (2, 3) gives 0, 1, 0, 1, 2."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
