"""The figures of the lab's reports. Call them inside `troth.reports.page.drawing()`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from troth.lab.replay import Replay
from troth.lab.scores import roc
from troth.lab.simulation import Result
from troth.reports.page import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STRETCHES = 30


def calibration_and_roc(run: Replay) -> "Figure":
    figure = new_figure(4.8)
    left, right = figure.subplots(1, 2)
    later = slice(len(run.scored) // 2, None)
    lines = []
    for number, result in enumerate(run.summary.models):
        bins, colour = result.later_half.calibration, f"C{number}"
        trusts, outcomes = [each.trust for each in bins], [each.outcome for each in bins]
        sizes = [8 + 160 * (each.rows / result.later_half.rows) ** 0.5 for each in bins]
        lines += left.plot(trusts, outcomes, color=colour)
        left.scatter(trusts, outcomes, sizes, color=colour, alpha=0.75, linewidths=0, clip_on=False)
        if curve := roc(run.trust[result.model][run.scored[later]], run.outcomes[later]):
            right.plot(*curve, color=colour)
    left.set(xlabel="trust", ylabel="mean outcome")
    right.set(xlabel="share of bad outcomes let through", ylabel="share of good outcomes let through")
    for axes in (left, right):
        axes.plot([0, 1], [0, 1], color="#aab2bd", linestyle="--", linewidth=1, zorder=1)
        axes.set(xlim=(0, 1.01), ylim=(0, 1.01))
    figure.legend(lines, list(run.trust), loc="outside lower center", ncols=5)
    return figure


def brier_over_time(run: Replay) -> "Figure":
    figure = new_figure(3.6)
    axes = figure.subplots()
    stretches = np.array_split(np.arange(len(run.scored)), min(_STRETCHES, len(run.scored)))
    lines = []
    for trust in run.trust.values():
        losses = (trust[run.scored] - run.outcomes) ** 2
        means = [losses[rows].mean() for rows in stretches]
        lines += axes.plot([rows[-1] + 1 for rows in stretches], means, marker=".")
    axes.set(xlabel="rows, in order of time", ylabel="Brier score of each stretch", ylim=(0, None))
    figure.legend(lines, list(run.trust), loc="outside lower center", ncols=5)
    return figure


def overall(labels: Sequence[str], results: Sequence[Result]) -> "Figure":
    figure = new_figure(1.0 + 0.3 * len(labels))
    panels = {
        "error": [result.error for result in results],
        "bad deals": [result.bad_deals for result in results],
        "good refused": [result.good_refused for result in results],
        "utility": [result.utility for result in results],
    }
    colours = [f"C{number}" for number in range(len(labels))]
    for axes, (title, values) in zip(
        figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True
    ):
        margins = [value.margin or 0 for value in values]
        axes.barh(
            labels, [value.mean for value in values], 0.7, xerr=margins, color=colours, ecolor="#4a5462"
        )
        axes.set(title=title, ylim=(len(labels) - 0.5, -0.5))
        axes.grid(axis="y", visible=False)
    return figure


def errors_by_attack(labels: Sequence[str], grouped: Mapping[str, Sequence[Result]]) -> "Figure":
    figure = new_figure(1.3 + 0.32 * len(grouped))
    axes = figure.subplots()
    errors = np.array([[result.error.mean for result in results] for results in grouped.values()])
    axes.pcolormesh(errors, cmap="OrRd", vmin=0, vmax=0.6, edgecolors="white", linewidth=1.5)
    for (row, column), error in np.ndenumerate(errors):
        colour = "white" if error > 0.38 else "#1b2430"
        weight = "bold" if error == errors[row].min() else "normal"
        axes.text(column + 0.5, row + 0.5, f"{error:.3f}", ha="center", va="center", c=colour, weight=weight)
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels)
    axes.set_yticks(np.arange(len(grouped)) + 0.5, list(grouped))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    for label in axes.get_xticklabels():
        label.set(rotation=20, ha="left", rotation_mode="anchor")
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    return figure
