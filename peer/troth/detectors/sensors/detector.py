"""The sensor detector: it trains and calibrates on a clean period, then judges each later step."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Literal, get_args

import numpy as np

from troth.detectors.arrays import Flags, Floats
from troth.detectors.sensors.consensus import Consensus
from troth.detectors.sensors.errors import ErrorMeter, score
from troth.detectors.sensors.neural import NeuralConsensus
from troth.detectors.sensors.readings import Aligner, Frame, Reading
from troth.detectors.sensors.reputation import Reputations, Scheme, new_reputations
from troth.detectors.sensors.robust import FEWEST_CLEAN_READINGS
from troth.errors import InvalidInput
from troth.types import Outcome
from troth.values import DEFAULT_CONTEXT, check_range, quoted

Predictor = Literal["linear", "neural"]

MAX_SENSORS = 2_000
MIN_CLEAN_STEPS = 20
PROBATION = 100
"""How many readings a flagged sensor must stay above the threshold before its outcomes are good again."""
_MOST_CLEAN_STEPS = 5_000
_MOST_STEPS_FITTED = 500
_MOST_STRANGERS_LISTED = 10_000
_FOLDS = 4
_FRESH_STARTS = 20
_FLAGGED_WEIGHT = 5.0
"""Heavy, so that a few lies outweigh a long good record."""


@dataclass(frozen=True)
class Settings:
    predictor: Predictor = "linear"
    scheme: Scheme = "q-learning"
    learning_rate: float = 0.1
    """For Q-learning."""
    discount: float = 0.8
    """For the exponential scheme."""

    def __post_init__(self) -> None:
        for name, kind in (("predictor", Predictor), ("scheme", Scheme)):
            if getattr(self, name) not in get_args(kind):
                raise InvalidInput(f"{name} must be one of {', '.join(get_args(kind))}")
        for name in ("learning_rate", "discount"):
            check_range(name, getattr(self, name), 0, 1, above=True, below=True)


@dataclass(frozen=True)
class Standing:
    sensor: str
    reputation: float | None
    """None if no reading could be judged."""
    flagged: bool
    """Whether the reputation has ever been below the threshold."""
    flagged_at: float | None
    judged: int


@dataclass(frozen=True)
class Judgement:
    """One step. The arrays follow `sensors`; a score is NaN where there was nothing to judge."""

    sensors: Sequence[str]
    times: Floats
    values: Floats
    predicted: Floats
    scores: Floats
    reputations: Floats
    on_probation: Flags

    def outcomes(self, context: str = DEFAULT_CONTEXT) -> Iterator[Outcome]:
        """Bad for a sensor on probation, and otherwise its score, mapped onto 0.9 to 1.

        Honest noise scores well below 1, so raw scores would use up the bad rate that a peer tolerates.
        """
        for number in np.flatnonzero(~np.isnan(self.scores)).tolist():
            bad = self.on_probation[number]
            yield Outcome(
                self.sensors[number],
                0.0 if bad else 0.9 + 0.1 * self.scores[number],
                context,
                _FLAGGED_WEIGHT if bad else 1.0,
                f"sensors:{self.times[number]:.13g}:{self.values[number]}",
                source="detect sensors",
            )


def split_clean(readings: Iterable[Reading], train_until: float) -> tuple[list[Reading], Iterator[Reading]]:
    """The readings before `train_until`, and the rest. It reads until most sensors are past that."""
    unread = iter(readings)
    clean, later = [], []
    known: set[str] = set()
    passed: set[str] = set()
    for reading in unread:
        if reading.time < train_until:
            clean.append(reading)
            known.add(reading.sensor)
        else:
            later.append(reading)
            passed.add(reading.sensor)
            if len(passed) > max(1, len(known) / 2) or len(later) > len(clean) + MAX_SENSORS:
                break
    return clean, chain(later, unread)


class SensorDetector:
    def __init__(self, clean: Iterable[Reading], settings: Settings | None = None) -> None:
        """Train on readings from a time when every sensor was honest."""
        self.settings = settings or Settings()
        usable = sorted(reading for reading in clean if not math.isnan(reading.value))
        self.sensors, groups, interval = _survey(usable)
        self._aligner = Aligner(self.sensors, usable[0].time, interval)
        frames = list(self._aligner.frames(usable))[-_MOST_CLEAN_STEPS:]
        if len(frames) < MIN_CLEAN_STEPS:
            raise InvalidInput(f"the clean period has {len(frames)} steps, and needs {MIN_CLEAN_STEPS}")
        resolution = _resolution(np.array([frame.values[1] for frame in frames]))

        def learn(part: list[Frame]) -> Consensus:
            thinned = part[:: math.ceil(len(part) / _MOST_STEPS_FITTED)]
            kind = NeuralConsensus if self.settings.predictor == "neural" else Consensus
            return kind(Frame.stack(thinned), groups, resolution)

        # Each stretch is predicted by a model that has not seen it, as later readings will be.
        edges = np.linspace(0, len(frames), _FOLDS + 1).astype(int)
        predictions = [
            prediction
            for start, end in pairwise(edges)
            for prediction in map(learn(frames[:start] + frames[end:]).predict, frames[start:end])
        ]
        residuals = np.array([f.values[1] - p.value for f, p in zip(frames, predictions, strict=True)])
        self._predictor = learn(frames)
        self._meter = ErrorMeter(residuals, self._predictor.panel, resolution)
        nobody = np.zeros(len(self.sensors), bool)
        errors = [self._meter.measure(*step, nobody) for step in zip(residuals, predictions, strict=True)]
        self.threshold = self._calibrate(score(np.array(errors)))
        self._meter.restart()

        self._reputations = self._new_reputations()
        self._latest = np.ones(len(self.sensors))
        self._flagged_at = np.full(len(self.sensors), np.nan)
        self._probation = np.zeros(len(self.sensors), int)
        self._judged = np.zeros(len(self.sensors), int)
        self._strangers: dict[str, None] = {}

    def judge(self, readings: Iterable[Reading]) -> Iterator[Judgement]:
        """Judge readings that come roughly in the order of time. Each step follows three steps late."""
        for frame in self._aligner.frames(self._noting_strangers(readings)):
            values = frame.values[1]
            times = self._aligner.origin + frame.times[1] * self._aligner.interval
            prediction = self._predictor.predict(frame, self._probation > 0)
            scores = score(self._meter.measure(values - prediction.value, prediction, self._probation > 0))
            self._latest = self._reputations.update(scores)
            judged, below = ~np.isnan(scores), self._latest < self.threshold
            self._judged += judged
            self._flagged_at = np.where(below & np.isnan(self._flagged_at), times, self._flagged_at)
            self._probation = np.where(below, PROBATION, np.maximum(self._probation - judged, 0))
            yield Judgement(
                self.sensors, times, values, prediction.value, scores, self._latest, self._probation > 0
            )

    def standings(self) -> list[Standing]:
        """Every sensor so far, then those that had no clean readings and so cannot be judged."""
        columns = zip(
            self.sensors, self._latest.tolist(), self._flagged_at.tolist(), self._judged, strict=True
        )
        standings = []
        for sensor, reputation, time, judged in columns:
            flagged = not math.isnan(time)
            standings.append(
                Standing(
                    sensor, reputation if judged else None, flagged, time if flagged else None, int(judged)
                )
            )
        return standings + [Standing(sensor, None, False, None, 0) for sensor in self._strangers]

    def _noting_strangers(self, readings: Iterable[Reading]) -> Iterator[Reading]:
        known = set(self.sensors)
        for reading in readings:
            if reading.sensor not in known and len(self._strangers) < _MOST_STRANGERS_LISTED:
                self._strangers[reading.sensor] = None
            yield reading

    def _new_reputations(self) -> Reputations:
        settings = self.settings
        return new_reputations(settings.scheme, len(self.sensors), settings.learning_rate, settings.discount)

    def _calibrate(self, clean_scores: Floats) -> float:
        """Somewhat below the lowest reputations that honest sensors fell to."""
        judged = ~np.isnan(clean_scores).all(axis=0)
        if not judged.any():
            raise InvalidInput("in the clean period, no three sensors report at about the same times")
        # Some schemes swing most while they are new, so they are also started afresh at several points.
        lowest = np.ones(len(self.sensors))
        for stretch in (clean_scores, *np.array_split(clean_scores, _FRESH_STARTS)):
            reputations = self._new_reputations()
            for scores in stretch:
                lowest = np.minimum(lowest, reputations.update(scores))
        # The lower quartile, not the minimum, so that one faulty sensor cannot excuse all the others.
        low = float(np.quantile(lowest[judged], 0.25))
        # A short clean period has seen less of what honest sensors do, so it leaves more room.
        margin = max(1.8, 1 + 8 / math.sqrt(len(clean_scores)))
        span = 1 - reputations.floor
        return reputations.floor + span * math.pow(max(low - reputations.floor, 0) / span, margin)


def _survey(clean: list[Reading]) -> tuple[list[str], list[str], float]:
    """The sensors, their groups, and the usual time between one sensor's readings."""
    times = defaultdict(list)
    groups: dict[str, str] = {}
    for reading in clean:
        times[reading.sensor].append(reading.time)
        group = groups[reading.sensor] = groups.get(reading.sensor) or reading.group
        if reading.group not in ("", group):
            raise InvalidInput(
                f"sensor {quoted(reading.sensor)} is in two groups, "
                f"{quoted(group)} and {quoted(reading.group)}"
            )
    if len(times) > MAX_SENSORS:
        raise InvalidInput(
            f"there are {len(times):,} sensors, and the limit is {MAX_SENSORS:,}: split them up"
        )
    distinct = [np.unique(own) for own in times.values()]
    intervals = [np.median(np.diff(own)) for own in distinct if len(own) >= FEWEST_CLEAN_READINGS]
    if len(intervals) < 3:
        raise InvalidInput(
            f"the clean period needs {MIN_CLEAN_STEPS} steps from at least 3 sensors, "
            f"but has {len(clean):,} readings from {len(times):,}: train until a later time"
        )
    return list(times), list(groups.values()), float(np.median(intervals))


def _resolution(values: Floats) -> Floats:
    """The smallest error that means anything for each sensor: about that of rounding its readings."""
    steps = np.diff(np.sort(values, axis=0), axis=0)
    finest = np.min(steps, axis=0, where=steps > 0, initial=np.inf)
    varied = np.isfinite(finest)
    # A sensor that never changed is taken to round as the others do.
    finest[~varied] = np.median(finest[varied]) if varied.any() else 0
    return np.asarray(np.fmax(0.3 * finest, 1e-9 * np.fmax.reduce(np.abs(values), initial=1e-9)))
