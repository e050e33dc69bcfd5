"""The sensor detector's results in words, and as a page with plots."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from troth.detectors.sensors.detector import Judgement, SensorDetector, Standing
from troth.reports.page import COLOURS, Section, Table, drawing, new_figure, write_page
from troth.values import LATEST_SECONDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("sensor", "reputation", "flagged at", "readings judged")
_STEPS_PLOTTED = 1_000
_HONEST_PLOTTED = 100
_FLAGGED_DETAILED = 6
_DATES_FROM = 1e8
"""Smaller times are counts of steps or seconds, not dates."""


class Timeline:
    """Evenly spaced judgements, thinned as they grow so that an endless stream fits."""

    def __init__(self) -> None:
        self.kept: list[Judgement] = []
        self._seen, self._stride = 0, 1

    def add(self, judgement: Judgement) -> None:
        if np.isnan(judgement.scores).all():
            return
        if self._seen % self._stride == 0:
            self.kept.append(judgement)
        self._seen += 1
        if len(self.kept) > _STEPS_PLOTTED:
            self.kept, self._stride = self.kept[::2], self._stride * 2


def summary(detector: SensorDetector) -> str:
    standings = detector.standings()
    flagged = sum(standing.flagged for standing in standings)
    text = (
        f"Flagged {flagged:,} of {len(standings):,} sensors, for a reputation below {detector.threshold:.3f}."
    )
    if unjudged := sum(not standing.judged for standing in standings):
        text += f" Not judged, for lack of clean readings, later readings or siblings: {unjudged:,}."
    return text


def rows(standings: Sequence[Standing]) -> list[tuple[object, ...]]:
    ordered = sorted(standings, key=lambda s: (not s.flagged, s.reputation is None, s.reputation))
    return [(s.sensor, s.reputation, _shown(s.flagged_at), s.judged) for s in ordered]


def write_report(path: str | Path, detector: SensorDetector, timeline: Timeline) -> None:
    standings = detector.standings()
    flagged = [number for number, standing in enumerate(standings) if standing.flagged]
    times: NDArray[Any] = np.array([np.nanmedian(step.times) for step in timeline.kept])
    if times.min() > _DATES_FROM and times.max() < LATEST_SECONDS:
        times = (times * 1000).astype("datetime64[ms]")
    with drawing():
        note = "Flagged sensors are in colour, and others in grey."
        sections = [Section("Reputation", [note, _reputations(detector, timeline, times, flagged)])]
        if detailed := flagged[:_FLAGGED_DETAILED]:
            note = (
                f"What up to {_FLAGGED_DETAILED} flagged sensors reported, and what their siblings implied."
            )
            sections.append(Section("Readings", [note, _readings(timeline, times, detailed)]))
    sections.append(Section("Sensors", [Table(COLUMNS, rows(standings))]))
    write_page(path, "Malicious sensors", summary(detector), sections)


def _reputations(
    detector: SensorDetector, timeline: Timeline, times: NDArray[Any], flagged: list[int]
) -> "Figure":
    figure = new_figure()
    axes = figure.subplots()
    reputations = np.array([step.reputations for step in timeline.kept])
    others = np.delete(reputations, flagged, axis=1)
    if others.size:
        axes.plot(times, others[:, others.min(axis=0).argsort()[:_HONEST_PLOTTED]], "#c3c9d2", linewidth=0.6)
    lines = [axes.plot(times, reputations[:, number], linewidth=1.3)[0] for number in flagged[: len(COLOURS)]]
    lines.append(axes.axhline(detector.threshold, color="black", linestyle="--", linewidth=1))
    names = [detector.sensors[number][:30] for number in flagged[: len(COLOURS)]]
    figure.legend(lines, [*names, "threshold"], loc="outside right upper")
    axes.set(ylim=(0, 1.02), xlabel="time", ylabel="reputation")
    figure.autofmt_xdate()
    return figure


def _readings(timeline: Timeline, times: NDArray[Any], sensors: list[int]) -> "Figure":
    figure = new_figure(0.9 + 1.3 * len(sensors))
    panels = figure.subplots(len(sensors), sharex=True, squeeze=False)[:, 0]
    for axes, number in zip(panels, sensors, strict=True):
        axes.plot(times, [step.predicted[number] for step in timeline.kept], linewidth=1.2)
        axes.plot(times, [step.values[number] for step in timeline.kept], ".", markersize=3)
        axes.set_title(timeline.kept[0].sensors[number][:60], loc="left", fontsize=10)
    figure.legend(panels[0].lines, ["predicted", "reported"], loc="outside right upper")
    figure.autofmt_xdate()
    return figure


def _shown(time: float | None) -> str | None:
    if time is None:
        return None
    if _DATES_FROM < time < LATEST_SECONDS:
        return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
    return f"{time:.10g}"
