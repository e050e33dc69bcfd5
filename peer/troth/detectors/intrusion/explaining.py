"""Why a trace is suspect: its worst window, and the events that are odd or missing there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from troth.detectors.intrusion.profile import Profile
from troth.detectors.intrusion.traces import Packed, Trace

_EVENTS_NAMED = 5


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


def suspicions(
    profile: Profile,
    event_types: Sequence[str],
    traces: Sequence[Trace],
    packed: Packed,
    usual_surprise: float | None,
) -> Iterator[Suspicion]:
    """An event is blamed for its surprise beyond the usual or, if that is None, by the network alone."""
    windows = packed.windows(profile.window)
    present, surprises = packed.presence(windows), profile.order.surprise(packed)
    by_window = profile.network.surprise(present) if usual_surprise is None else windows.means(surprises)
    # Rounded, so that equal windows tie whatever else was summed in their batch.
    by_trace = np.split(by_window.round(6), windows.firsts[1:])
    worst = windows.firsts + np.array([each.argmax() for each in by_trace])
    reliefs = profile.network.relief(present[worst])

    for trace, trace_start, window, relief in zip(traces, packed.starts, worst, reliefs, strict=True):
        start, end = windows.starts[window], windows.ends[window]
        first, last = int(start - trace_start), int(end - trace_start)
        events = trace.events[first:last]
        if usual_surprise is None:
            blame = dict(zip(events, relief[packed.events[start:end]].tolist(), strict=True))
        else:
            blame = dict.fromkeys(events, 0.0)
            for event, surprise in zip(events, surprises[start:end].tolist(), strict=True):
                blame[event] += max(surprise - usual_surprise, 0)
        # The last type stands for every unknown event, and so has no name to be missed by.
        missed = np.flatnonzero((relief > 0) & ~present[window]).tolist()
        missing = {event_types[number]: relief[number] for number in missed if number < len(event_types)}
        yield Suspicion(first + 1, last, _worst(blame), _worst(missing))


def _worst(blame: dict[str, float]) -> list[str]:
    return [event for event, amount in Counter(blame).most_common(_EVENTS_NAMED) if amount > 0]
