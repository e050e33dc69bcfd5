"""The intrusion detector's findings in words, and as a page with plots."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from troth.detectors.arrays import Floats
from troth.detectors.intrusion.detector import Finding
from troth.reports.page import COLOURS, Section, Table, drawing, new_figure, write_page

COLUMNS = ("subject", "score", "worst window", "suspect events", "missing events")
_ROWS_LISTED = 200
_EVENTS_PLOTTED = 12


def summary(findings: Sequence[Finding], threshold: float) -> str:
    flagged = sum(finding.flagged for finding in findings)
    return f"Flagged {flagged:,} of {len(findings):,} traces, for a score above {threshold:.3f}."


def rows(findings: Sequence[Finding]) -> list[tuple[object, ...]]:
    """The flagged traces, most suspect first."""
    return [
        (f.subject, f.score, f"{why.first} to {why.last}", " ".join(why.events), " ".join(why.missing))
        for f in sorted(findings, key=lambda finding: -finding.score)
        if (why := f.suspicion)
    ]


def write_report(path: str | Path, findings: Sequence[Finding], normal: Floats, threshold: float) -> None:
    with drawing():
        spread = new_figure()
        axes = spread.subplots()
        # A few extreme scores would squeeze everything else into one bar.
        top = 1.5 * max(normal.max(), 1)
        bins = np.linspace(0, top, 61).tolist()
        for label, values in (
            ("held-out normal traces", normal),
            ("these traces", [f.score for f in findings]),
        ):
            share = np.ones(len(values)) / max(len(values), 1)
            axes.hist(np.clip(values, 0, top), bins, weights=share, alpha=0.55, label=label)
        axes.axvline(threshold, color=COLOURS[3], linestyle="--", label="threshold")
        axes.set(xlabel="score (the last bar holds all higher ones)", ylabel="share of traces")
        axes.legend()
        sections = [Section("Scores", ["A higher score is more suspect.", spread])]

        blamed = Counter(event for f in findings if f.suspicion for event in f.suspicion.events)
        if common := blamed.most_common(_EVENTS_PLOTTED):
            causes = new_figure(1 + 0.25 * len(common))
            axes = causes.subplots()
            axes.barh(
                range(len(common)), [count for _, count in common], tick_label=[e[:40] for e, _ in common]
            )
            axes.invert_yaxis()
            axes.locator_params(axis="x", integer=True)
            axes.set(xlabel="flagged traces in which it is suspect", ylabel="event")
            sections.append(Section("Suspect events", [causes]))
    if listed := rows(findings)[:_ROWS_LISTED]:
        note = f"Up to {_ROWS_LISTED}, most suspect first. A window counts its trace's events from 1."
        sections.append(Section("Flagged traces", [note, Table(COLUMNS, listed)]))
    write_page(path, "Intrusion detection", summary(findings, threshold), sections)
