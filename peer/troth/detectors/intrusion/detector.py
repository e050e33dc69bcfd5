"""The intrusion detector: training, calibration on held-out normal traces, scores and their causes."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from pathlib import Path
from typing import Any, Literal, Self, get_args

import msgspec
import numpy as np

from troth.detectors.intrusion.order import order_surprise
from troth.detectors.intrusion.profile import MEASURES, Profile
from troth.detectors.intrusion.traces import Floats, Integers, Packed, Trace
from troth.errors import InvalidInput
from troth.files.output import replacing
from troth.types import Outcome
from troth.values import DEFAULT_CONTEXT, printable, quoted

Method = Literal["combined", "network"]

MAX_EVENT_TYPES = 2_000
MIN_TRACES = 20
_FOLDS = 5
_BLOCKS = 20
_RANKED = 4
"""How many of MEASURES are ranked. The others count only where they pass everything normal."""
_SMALLEST_SPREAD = 0.05
_EVENTS_AT_ONCE = 100_000
_TRACES_AT_ONCE = 2_000
_EVENTS_NAMED = 5
_FLAGGED_WEIGHT = 3.0


@dataclass(frozen=True)
class Settings:
    window: int = 100
    max_size: int = 3
    """The most objects in one relation of the network."""
    max_degree: int = 4
    """The most relations of one object."""

    def __post_init__(self) -> None:
        if not 2 <= self.window <= 1_000_000:
            raise InvalidInput(f"window must be from 2 to 1,000,000 events, not {self.window}")


@dataclass(frozen=True)
class Suspicion:
    """Why a trace is suspect."""

    first: int
    last: int
    """The most suspect window, counting the trace's events from 1."""
    events: list[str]
    """The events that add most to that window's surprise, worst first."""
    missing: list[str]
    """Events whose absence is suspect."""


@dataclass(frozen=True)
class Finding:
    subject: str
    score: float
    flagged: bool
    id: str
    """The same whenever the same trace comes at the same place in its input."""
    suspicion: Suspicion | None
    """Given for flagged traces."""

    def outcome(self, context: str = DEFAULT_CONTEXT) -> Outcome:
        word, weight = ("bad", _FLAGGED_WEIGHT) if self.flagged else ("good", 1.0)
        return Outcome(self.subject, word, context, weight, self.id, source="detect intrusion")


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

        # Neighbouring traces are often near copies, so they are held out together. Blocks stay small,
        # so that a file sorted by program keeps some of each program in every fold's training.
        folds = np.arange(len(traces)) * min(_BLOCKS, len(traces)) // len(traces) % _FOLDS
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
        threshold = self.threshold(method, false_alarms)
        numbers = self._numbers()
        place = 0
        for batch in _batches(traces, 1 if eager else _TRACES_AT_ONCE):
            packed = Packed([_encoded(trace, numbers) for trace in batch], len(numbers) + 1)
            for trace, score in zip(batch, self._scores(self.profile.measure(packed), method), strict=True):
                place += 1
                digest = hashlib.sha256(" ".join(trace.events).encode(errors="replace")).hexdigest()[:16]
                flagged = bool(score > threshold)
                suspicion = self.explain(trace, method) if flagged else None
                yield Finding(trace.subject, float(score), flagged, f"intrusion:{place}:{digest}", suspicion)

    def normal_scores(self, method: Method = "combined") -> Floats:
        """The scores of the held-out normal traces."""
        return self._scores(self.held_out, method)

    def threshold(self, method: Method = "combined", false_alarms: float = 0.01) -> float:
        """The score that at most this share of held-out normal traces exceed."""
        if not 0 <= false_alarms < 1:
            raise InvalidInput(f"false alarms must be a share from 0 to below 1, not {false_alarms}")
        return float(np.quantile(self.normal_scores(method), 1 - false_alarms, method="higher"))

    def explain(self, trace: Trace, method: Method = "combined") -> Suspicion:
        """The trace's most suspect window, and the events that make it so."""
        profile, types = self.profile, len(self.event_types) + 1
        packed = Packed([_encoded(trace, self._numbers())], types)
        windows = packed.windows(profile.window)
        if method == "network":
            present = packed.presence(windows)
            surprises = profile.network.surprise(present)
            worst = int(surprises.argmax())
            # How much less surprising the window would be with one type's presence reversed.
            relief = surprises[worst] - profile.network.surprise(present[worst] ^ np.eye(types, dtype=bool))
            inside = slice(windows.starts[worst], windows.ends[worst])
            blame = dict(zip(trace.events[inside], relief[packed.events[inside]], strict=True))
            absence = relief * ~present[worst]
        else:
            surprises = order_surprise(profile.order, packed)
            worst = int(windows.means(surprises).argmax())
            inside = slice(windows.starts[worst], windows.ends[worst])
            excess = (surprises[inside] - np.median(self.held_out[:, 0])).clip(0)
            blame = {}
            for event, amount in zip(trace.events[inside], excess, strict=True):
                blame[event] = blame.get(event, 0) + amount
            used = packed.presence(packed.windows(None))
            nearest = profile.repertoires[profile.distances(used)[0].argmin()]
            absence = (nearest & ~used[0]) * profile.repertoires.mean(axis=0)
        missing = dict(zip(self.event_types, absence, strict=False))
        return Suspicion(int(inside.start) + 1, int(inside.stop), _worst(blame), _worst(missing))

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
        profile, types = self.profile, len(self._numbers()) + 1
        sizes = [1, *(len(level.keys) for level in profile.order)]
        Settings(profile.window)
        if not (
            profile.network.size == types == len(self.event_types) + 1 <= MAX_EVENT_TYPES + 1
            and profile.span in (None, profile.window)
            and profile.repertoires.shape[1:] == (types,)
            and profile.mix.shape == (2 * types + 1,)
            and profile.repertoires.any(axis=1).all()
            and self.held_out.shape[1:] == (len(MEASURES),)
            and all(
                0 <= level.keys.min() <= level.keys.max() < size * types
                for level, size in zip(profile.order, sizes, strict=False)
            )
        ):
            raise InvalidInput("its parts do not fit together")

    def _numbers(self) -> dict[str, int]:
        return {event: number for number, event in enumerate(self.event_types)}

    def _scores(self, measures: Floats, method: Method) -> Floats:
        if method not in get_args(Method):
            raise InvalidInput(f"method {quoted(method)} is not one of {', '.join(get_args(Method))}")
        if method == "network":
            return measures[:, MEASURES.index("network")]
        normal = np.sort(self.held_out, axis=0)
        ranks = [np.searchsorted(normal[:, i], measures[:, i]) / len(normal) for i in range(_RANKED)]
        # Ranks stop at 1, so alone they would let two ordinary measures hide an extreme one.
        beyond = (measures - normal[-1]).clip(0) / np.maximum(normal.std(axis=0), _SMALLEST_SPREAD)
        return np.asarray(np.mean(ranks, axis=0) + beyond.max(axis=1)).round(6)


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


def _worst(blame: dict[str, Any]) -> list[str]:
    return [event for event, amount in Counter(blame).most_common(_EVENTS_NAMED) if amount > 0]


def _array(kind: Any, values: object) -> object:
    """Decode a field annotated as `NDArray[some type]`."""
    try:
        array = np.array(values, dtype=get_args(get_args(kind)[-1])[0])
    except OverflowError:
        raise ValueError("a number is too large") from None
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array
