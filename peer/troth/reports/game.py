"""A solved game, as tables for the terminal and as a page."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from troth.engine.risk import DENY, Game, Strategy
from troth.models.default.rates import STARTING_RATE
from troth.reports.page import COLOURS, Section, Table, drawing, new_figure, write_page

if TYPE_CHECKING:
    from troth.lab.responses import Earnings


def ranges(strategy: Strategy) -> list[tuple[str, float, float]]:
    """Each response that is ever best, with the lowest and highest trust at which it is."""
    spans = pairwise([0.0, *strategy.thresholds, 1.0])
    return [(name, *span) for name, span in zip(strategy.responses, spans, strict=True)]


def verdict(strategy: Strategy, trust: float) -> str:
    words = f"At trust {trust:g}, the best response is {strategy.best(trust)}."
    if strategy.best(STARTING_RATE) == DENY:
        words += f" In a policy, this game would shut out strangers, whose trust starts at {STARTING_RATE}."
    return words


def tables(game: Game, strategy: Strategy, trust: float, earnings: "Sequence[Earnings]") -> dict[str, Table]:
    options = [
        (name, label, option.considered, option.attacker, option.defender, chance)
        for name, response in game.responses.items()
        for (label, option), chance in zip(response.options.items(), game.chances(name).values(), strict=True)
    ]
    best = {name: f"{low:.3f} – {high:.3f}" for name, low, high in ranges(strategy)}
    columns = [strategy.utilities(at) for at in (1.0, 0.0, trust)]
    responses = [(name, *(c[name] for c in columns), best.get(name, "never")) for name in game.responses]
    found = {
        "Expected utility": Table(
            ("response", "if honest", "if attacker", f"at trust {trust:g}", "best at trust"), responses
        ),
        "What an attacker does": Table(
            ("response", "option", "considered", "attacker", "defender", "chance"), options
        ),
    }
    if earnings:
        found["Earned per meeting in simulation, with 95% intervals"] = Table(
            ("attack", "policy", "utility", "graded gains", *game.responses),
            [
                (e.attack, e.policy, e.utility.show(), e.graded_gains.show(), *e.shares.values())
                for e in earnings
            ],
        )
    return found


def write_report(path: Path, strategy: Strategy, trust: float, shown: dict[str, Table]) -> None:
    attacked, honest = strategy.utilities(0), strategy.utilities(1)
    colours = dict(zip(honest, COLOURS, strict=False))
    with drawing():
        figure = new_figure()
        axes = figure.subplots()
        for name, colour in colours.items():
            axes.plot((0, 1), (attacked[name], honest[name]), color=colour, label=name)
        for name, low, high in ranges(strategy):
            axes.axvspan(low, high, color=colours[name], alpha=0.12, linewidth=0)
        axes.set(xlim=(0, 1), xlabel="trust", ylabel="the defender's expected utility")
        figure.legend(loc="outside right upper")
    note = "Trust is the chance that the subject is honest. The shading shows which response is best."
    sections = [Section("Responses over trust", [note, figure])]
    sections += [Section(heading, [table]) for heading, table in shown.items()]
    write_page(path, "Adversarial risk", verdict(strategy, trust), sections)
