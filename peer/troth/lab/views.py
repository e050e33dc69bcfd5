"""Results as sentences, tables and report pages."""

from collections.abc import Sequence
from pathlib import Path

from troth.lab import plots
from troth.lab.attacks import ATTACKS
from troth.lab.replay import Replay, Summary
from troth.lab.simulation import ALL_ATTACKS, Result
from troth.lab.world import Size
from troth.reports.page import Section, Table, drawing, write_page


def describe_history(summary: Summary) -> str:
    unscored = summary.rows - summary.scored
    return (
        f"{summary.rows:,} rows, {summary.observers:,} observers and {summary.subjects:,} subjects. "
        f"Read outcomes as {summary.outcomes}; their mean is {summary.mean_outcome:.3f}."
        + (f" {unscored:,} rows are not scored: unreachable, own_fault or a repeated id." if unscored else "")
    )


def replay_tables(summary: Summary) -> list[tuple[str, Table]]:
    columns = ("model", "Brier", "log loss", "AUC", "calibration error")
    parts = {
        "All rows": [result.all for result in summary.models],
        "Later half": [result.later_half for result in summary.models],
    }
    tables = []
    for title, scores in parts.items():
        rows = [
            (result.model, s.brier, s.log_loss, "–" if s.auc is None else s.auc, s.calibration_error)
            for result, s in zip(summary.models, scores, strict=True)
        ]
        tables.append((f"{title} ({scores[0].rows:,})", Table(columns, rows)))
    return tables


def write_replay_report(path: Path, run: Replay) -> None:
    (whole, whole_table), (later, later_table) = replay_tables(run.summary)
    with drawing():
        sections = [
            Section(
                later,
                [
                    "Each row was predicted before any row of that time or later was seen. "
                    "By the later half, the models have had time to learn. Higher is better for AUC; "
                    "lower is better for the rest.",
                    later_table,
                ],
            ),
            Section(
                "Calibration and ranking, on the later half",
                [
                    "On the left, a model on the diagonal means what it says; larger dots hold more rows. "
                    "On the right, a curve nearer the top left corner tells good from bad better.",
                    plots.calibration_and_roc(run),
                ],
            ),
            Section(whole, [whole_table, plots.brier_over_time(run)]),
        ]
    write_page(path, f"Replay of {Path(run.summary.file).name}", describe_history(run.summary), sections)


def describe_network(size: Size, seeds: range) -> str:
    runs = f"Seed {seeds[0]}" if len(seeds) == 1 else f"Seeds {seeds[0]} to {seeds[-1]}, with 95% intervals"
    return f"{size.observers} honest observers, {size.subjects} subjects and {size.rounds} rounds. {runs}."


def simulation_tables(results: Sequence[Result]) -> list[tuple[str, Table]]:
    """A table for each attack, and last for their mean if there are several."""
    grouped = _by_attack(results)
    if len(grouped.keys() - {ALL_ATTACKS}) == 1:
        del grouped[ALL_ATTACKS]
    return [
        ("Mean over the attacks" if attack == ALL_ATTACKS else attack, _measures(rows))
        for attack, rows in grouped.items()
    ]


def write_simulation_report(path: Path, results: Sequence[Result], size: Size, seeds: range) -> None:
    grouped = _by_attack(results)
    overall = grouped.pop(ALL_ATTACKS)
    labels = _labels(overall)
    with drawing():
        sections = [
            Section(
                "Mean over the attacks",
                [
                    "Error is the gap between trust and true quality. Bad deals is the share of meetings "
                    "with bad subjects that were allowed, and good refused the share with good ones that "
                    "were denied. Utility, after the cost of asking, and asks are per meeting.",
                    _measures(overall),
                    plots.overall(labels, overall),
                ],
            ),
            Section("Error on each attack", ["Paler is better.", plots.errors_by_attack(labels, grouped)]),
            *(
                Section(name, [ATTACKS[name].__doc__ or "", _measures(rows)])
                for name, rows in grouped.items()
            ),
        ]
    write_page(path, "Simulated attacks", describe_network(size, seeds), sections)


def _by_attack(results: Sequence[Result]) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = {}
    for result in results:
        grouped.setdefault(result.attack, []).append(result)
    return grouped


def _labels(results: Sequence[Result]) -> list[str]:
    """Each contender's model, with the way and cost of asking where these tell contenders apart."""
    labels = []
    for result in results:
        parts = [result.model]
        if any(other.model == result.model and other.ask != result.ask for other in results):
            parts.append(result.ask)
        if any(other.ask_cost != result.ask_cost for other in results):
            parts.append(f"cost {result.ask_cost:g}")
        labels.append(", ".join(parts))
    return labels


def _measures(results: Sequence[Result]) -> Table:
    columns = ("model", "error", "bad deals", "good refused", "utility", "asks")
    rows = [
        (label, r.error.show(), r.bad_deals.show(), r.good_refused.show(), r.utility.show(), r.asks.show(1))
        for label, r in zip(_labels(results), results, strict=True)
    ]
    return Table(columns, rows)
