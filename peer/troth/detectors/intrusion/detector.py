"""The intrusion detector: training, calibration on held-out normal traces, scoring, and saving."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, repeat
from pathlib import Path
from typing import Any, Literal, Self, get_args

import msgspec
import numpy as np

from troth.detectors.arrays import Floats, Integers
from troth.detectors.intrusion.calibration import combine, combine_held_out, outcome_weights, threshold_for
from troth.detectors.intrusion.explaining import Suspicion, suspicions
from troth.detectors.intrusion.profile import MEASURES, Profile
from troth.detectors.intrusion.traces import Packed, Trace
from troth.errors import InvalidInput
from troth.files.output import replacing
from troth.types import Outcome
from troth.values import DEFAULT_CONTEXT, check_range, printable, quoted

Method = Literal["combined", "network"]

MAX_EVENT_TYPES = 2_000
MIN_TRACES = 20
_FOLDS = 5
_BLOCKS = 10
_NETWORK = MEASURES.index("network")
_EVENTS_AT_ONCE = 100_000
_TRACES_AT_ONCE = 2_000


@dataclass(frozen=True)
class Settings:
    window: int = 100
    max_size: int = 3
    """The most objects in one relation of the network."""
    max_degree: int = 4
    """The most relations of one object."""

    def __post_init__(self) -> None:
        check_range("window", self.window, 2, 1_000_000)


@dataclass(frozen=True)
class Finding:
    subject: str
    score: float
    flagged: bool
    weight: float
    """How much its outcome counts."""
    id: str
    """The same whenever the same trace comes at the same place in its input."""
    suspicion: Suspicion | None
    """Given for flagged traces."""

    def outcome(self, context: str = DEFAULT_CONTEXT) -> Outcome:
        word = "bad" if self.flagged else "good"
        return Outcome(self.subject, word, context, self.weight, self.id, source="detect intrusion")


@dataclass(frozen=True)
class IntrusionDetector:
    """Make one with `train` or `load`."""

    version: Literal[1]
    event_types: list[str]
    """One more type, after these, stands for every event that training never showed."""
    profile: Profile
    held_out: Floats
    """The measures of each normal trace, by a profile learnt without it."""

    @classmethod
    def train(cls, normal: Iterable[Trace], settings: Settings | None = None) -> Self:
        settings = settings or Settings()
        numbers: dict[str, int] = {}
        traces = []
        for trace in normal:
            for event in dict.fromkeys(_events(trace)):
                numbers.setdefault(event, len(numbers))
            if len(numbers) > MAX_EVENT_TYPES:
                raise InvalidInput(
                    f"the normal traces have over {MAX_EVENT_TYPES:,} event types: "
                    "leave out whatever varies, such as IDs and times"
                )
            traces.append(_encoded(trace, numbers))
        span = None if len(traces) >= MIN_TRACES else settings.window
        if span:
            traces = [t[end - span : end] for t in traces for end in range(span, len(t) + 1, span)]
        if len(traces) < MIN_TRACES:
            raise InvalidInput(
                f"too little normal data: give at least {MIN_TRACES} traces, "
                f"or fewer that hold {MIN_TRACES} whole windows of {settings.window} events"
            )

        def learn(part: list[Integers]) -> Profile:
            packed = Packed(part, len(numbers) + 1)
            return Profile.learn(packed, settings.window, span, settings.max_size, settings.max_degree)

        # Neighbouring traces are often near copies, so they are held out together. A fold is two blocks apart
        # from each other, so that a file sorted by a few programs keeps some of each in every training.
        folds = np.arange(len(traces)) * _BLOCKS // len(traces) % _FOLDS
        held_out = [
            learn(list(compress(traces, folds != fold))).measure(
                Packed(list(compress(traces, folds == fold)), len(numbers) + 1)
            )
            for fold in range(_FOLDS)
        ]
        return cls(1, list(numbers), learn(traces), np.vstack(held_out))

    def detect(
        self,
        traces: Iterable[Trace],
        *,
        method: Method = "combined",
        false_alarms: float = 0.01,
        eager: bool = False,
    ) -> Iterator[Finding]:
        """A finding for each trace, in order. `eager` gives each at once, which is slower than batches."""
        normal = self.normal_scores(method)
        threshold = threshold_for(normal, false_alarms)
        places = count(1)
        for batch in _batches(traces, 1 if eager else _TRACES_AT_ONCE):
            measures = self.profile.measure(self._packed(batch))
            scores = measures[:, _NETWORK] if method == "network" else combine(measures, self.held_out)
            weights = outcome_weights(scores, normal, threshold)
            causes = iter(self._explain(list(compress(batch, scores > threshold)), method))
            for trace, score, weight in zip(batch, scores.tolist(), weights.tolist(), strict=True):
                digest = hashlib.sha256(" ".join(trace.events).encode(errors="replace")).hexdigest()[:16]
                outcome_id, flagged = f"intrusion:{next(places)}:{digest}", score > threshold
                yield Finding(
                    trace.subject, score, flagged, weight, outcome_id, next(causes) if flagged else None
                )

    def normal_scores(self, method: Method = "combined") -> Floats:
        """The scores of the held-out normal traces."""
        if method not in get_args(Method):
            raise InvalidInput(f"method {quoted(method)} is not one of {', '.join(get_args(Method))}")
        return self.held_out[:, _NETWORK] if method == "network" else combine_held_out(self.held_out)

    def threshold(self, method: Method = "combined", false_alarms: float = 0.01) -> float:
        """The score that at most this share of traces like the normal ones should exceed."""
        return threshold_for(self.normal_scores(method), false_alarms)

    def explain(self, trace: Trace, method: Method = "combined") -> Suspicion:
        """The trace's most suspect window, and the events that make it so."""
        return self._explain([trace], method)[0]

    def _explain(self, traces: list[Trace], method: Method) -> list[Suspicion]:
        if not traces:
            return []
        usual = None if method == "network" else float(np.median(self.held_out[:, MEASURES.index("order")]))
        return list(suspicions(self.profile, self.event_types, traces, self._packed(traces), usual))

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, which holds numbers and event names only."""
        with replacing(path) as file:
            file.write(msgspec.json.encode(self, enc_hook=np.ndarray.tolist).decode())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        shown = printable(str(path))
        try:
            detector = msgspec.json.decode(Path(path).read_bytes(), type=cls, dec_hook=_array)
            detector._check_parts_agree()
        except OSError as error:
            raise InvalidInput(f"cannot read {shown}: {error.strerror or error}") from None
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise InvalidInput(f"{shown} is not a saved intrusion model: {error}") from None
        return detector

    def _check_parts_agree(self) -> None:
        profile, types = self.profile, len(self._numbers) + 1
        Settings(profile.window)  # raises for a window out of range
        if not (
            profile.network.size == profile.order.types == types
            and len(self._numbers) == len(self.event_types) <= MAX_EVENT_TYPES
            and profile.span in (None, profile.window)
            and len(self.held_out) >= MIN_TRACES
            and self.held_out.shape[1:] == (len(MEASURES),)
        ):
            raise InvalidInput("its parts do not fit together")

    def _packed(self, traces: list[Trace]) -> Packed:
        return Packed([_encoded(trace, self._numbers) for trace in traces], len(self._numbers) + 1)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {event: number for number, event in enumerate(self.event_types)}


def _events(trace: Trace) -> Sequence[str]:
    if isinstance(trace.events, str) or not len(trace.events):
        raise InvalidInput(f"the events of {quoted(trace.subject)} must be a list of one or more words")
    return trace.events


def _encoded(trace: Trace, numbers: dict[str, int]) -> Integers:
    return np.fromiter(map(numbers.get, _events(trace), repeat(len(numbers))), np.int64)


def _batches(traces: Iterable[Trace], most: int) -> Iterator[list[Trace]]:
    batch: list[Trace] = []
    events = 0
    for trace in traces:
        batch.append(trace)
        events += len(trace.events)
        if len(batch) >= most or events >= _EVENTS_AT_ONCE:
            yield batch
            batch, events = [], 0
    if batch:
        yield batch


def _array(kind: Any, values: object) -> object:
    """Decode a field annotated as `NDArray[some type]`."""
    try:
        array = np.array(values, dtype=get_args(get_args(kind)[-1])[0])
    except OverflowError:
        raise ValueError("a number is too large") from None
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array
