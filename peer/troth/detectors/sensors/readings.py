"""Readings, and their alignment into steps although sensors report at their own times."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from troth.detectors import read_parsed
from troth.detectors.arrays import Floats, Integers
from troth.files.table import Column, OnBadRow, Row
from troth.values import MAX_SUBJECT_BYTES, check_name

LARGEST_VALUE = 1e50
"""Values are clipped to this, so that a liar cannot overflow the arithmetic."""
_COLUMNS = (
    Column("time", ("timestamp",)),
    Column("sensor"),
    Column("value"),
    Column("group", required=False),
)
_GAPS = frozenset(("", "nan", "na", "n/a", "#n/a", "null"))
_LONGEST_INTERPOLATION = 2.5
"""In steps: enough to bridge one lost reading."""
_STEPS_WAITED = 3
"""A step is closed once most sensors are this far past it."""
_MOST_STEPS_HELD = 50
"""For one sensor that runs ahead of the others."""
_FEWEST_TO_CARRY_ON = 3
"""When so many sensors are that far ahead, the others are no longer waited for."""


class Reading(NamedTuple):
    time: float
    sensor: str
    value: float
    """NaN is a gap."""
    group: str = ""


def read_readings(path: str | Path, on_bad_row: OnBadRow | None = None) -> Iterator[Reading]:
    """The rows of a `time,sensor,value[,group]` table, or of standard input for `-`."""
    return read_parsed(path, _COLUMNS, _reading, on_bad_row)


def _reading(row: Row) -> Reading:
    sensor = check_name("sensor", row.text("sensor"), MAX_SUBJECT_BYTES)
    value = math.nan if row.get("value").casefold() in _GAPS else row.number("value")
    return Reading(row.time("time"), sensor, value, row.get("group"))


@dataclass(frozen=True)
class Frame:
    """One step: each sensor's previous, present and next reading, or NaN. Times count steps.

    Both arrays have the shape (3, sensors), or (3, steps, sensors) for several steps.
    """

    times: Floats
    values: Floats

    @classmethod
    def stack(cls, steps: Sequence[Self]) -> Self:
        """Several steps as one frame."""
        return cls(np.stack([s.times for s in steps], axis=1), np.stack([s.values for s in steps], axis=1))

    def steps(self) -> list["Frame"]:
        """Several steps as a frame each."""
        return [Frame(self.times[:, step], self.values[:, step]) for step in range(self.times.shape[1])]

    def seen_by(self, sensors: Integers, voters: Integers) -> Floats:
        """Each voter's value at the moment when the sensor that it votes on reported."""
        moment = self.times[1].take(sensors, axis=-1)
        times, values = self.times.take(voters, axis=-1), self.values.take(voters, axis=-1)
        before, after = times[1] <= moment, times[1] >= moment
        start, end = np.where(before, times[1], times[0]), np.where(after, times[1], times[2])
        first, last = np.where(before, values[1], values[0]), np.where(after, values[1], values[2])
        between = first + (last - first) * (moment - start) / np.maximum(end - start, 1e-9)
        return np.where((start <= moment) & (end - start <= _LONGEST_INTERPOLATION), between, np.nan)


class Aligner:
    """Turns readings in roughly the order of time into frames. Several in one step count as their mean."""

    def __init__(self, sensors: Sequence[str], origin: float, interval: float) -> None:
        self.origin, self.interval = origin, interval
        self._numbers = {sensor: number for number, sensor in enumerate(sensors)}
        self._open: dict[int, dict[int, tuple[float, float, int]]] = {}
        """By step and sensor: the sum of the times, the sum of the values, and their count."""
        self._held: Counter[int] = Counter()
        """How many open steps each sensor has readings in."""
        self._previous = np.full((2, len(sensors)), np.nan)
        """The time and value of each sensor's last reading in a closed step."""
        self._oldest = 0
        self._ahead: set[int] = set()
        """The sensors that are far enough past the oldest open step."""

    def frames(self, readings: Iterable[Reading]) -> Iterator[Frame]:
        """Readings of unknown sensors, and those for a step that their sensor has passed, are left out."""
        for reading in readings:
            sensor = self._numbers.get(reading.sensor)
            time = (reading.time - self.origin) / self.interval
            if sensor is None or math.isnan(reading.value) or not math.isfinite(time):
                continue
            self._hold(sensor, time, min(max(reading.value, -LARGEST_VALUE), LARGEST_VALUE))
            while self._most_have_moved_on():
                yield self._close_oldest()
            if self._held[sensor] >= _MOST_STEPS_HELD and self._the_rest_are_silent():
                yield self._close_oldest()
        while self._open:
            yield self._close_oldest()

    def _hold(self, sensor: int, time: float, value: float) -> None:
        step = math.floor(time + 0.5)
        is_new = sensor not in self._open.get(step, ())
        if step - 0.5 <= self._previous[0, sensor] or (is_new and self._held[sensor] >= _MOST_STEPS_HELD):
            return
        self._held[sensor] += is_new
        times, values, count = self._open.setdefault(step, {}).get(sensor, (0.0, 0.0, 0))
        self._open[step][sensor] = (times + time, values + value, count + 1)
        if step < self._oldest or len(self._open) == 1:
            self._recount()
        elif step >= self._oldest + _STEPS_WAITED:
            self._ahead.add(sensor)

    def _most_have_moved_on(self) -> bool:
        # A majority, so that a few sensors with wild clocks cannot close steps on the others.
        return len(self._ahead) > max(1, len(self._held) / 2)

    def _the_rest_are_silent(self) -> bool:
        return sum(held >= _MOST_STEPS_HELD for held in self._held.values()) >= _FEWEST_TO_CARRY_ON

    def _close_oldest(self) -> Frame:
        step = self._oldest
        present, following = np.full((2, *self._previous.shape), np.nan)
        for target, later in ((following, 2), (following, 1), (present, 0)):
            if sums := self._open.get(step + later):
                totals = np.array(list(sums.values())).T
                target[:, list(sums)] = totals[:2] / totals[2]
        frame = Frame(*np.stack([self._previous, present, following], axis=1))
        self._previous = np.where(np.isnan(present), self._previous, present)
        self._held -= Counter(self._open.pop(step).keys())
        self._recount()
        return frame

    def _recount(self) -> None:
        self._oldest = min(self._open, default=0)
        far = self._oldest + _STEPS_WAITED
        self._ahead = {sensor for step, sums in self._open.items() if step >= far for sensor in sums}
