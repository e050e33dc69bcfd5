"""`troth replay` and `troth simulate`: trying models without a running peer."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from troth.cli.common import Json, print_json, print_table, say
from troth.errors import InvalidInput
from troth.values import parse_duration

CORES = min(os.cpu_count() or 1, 8)
"""No more, because each process of a replay holds the whole history."""
SIMULATED_MODELS = ("default", "brs", "brs-filtered", "travos", "blade", "eigentrust", "storj", "lighthouse")

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="M",
        help="A model, such as travos, brs:forgetting=0.9 or file.py:Class. Repeat it to compare several.",
    ),
]
Jobs = Annotated[int, typer.Option(min=1, max=256, help="How many processes may share the work.")]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write one page with plots.")]


def replay(
    file: Annotated[
        Path, typer.Argument(help="Rows of observer,subject,outcome,time[,context]; - is standard input.")
    ],
    model: Models = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write the input's rows with each model's trust.")
    ] = None,
    report: Report = None,
    scale: Annotated[
        str | None,
        typer.Option(
            metavar="WORST:BEST", help="The range of the ratings, such as 1:5 for stars; or signed."
        ),
    ] = None,
    jobs: Jobs = CORES,
    json: Json = False,
) -> None:
    """Run a history of outcomes through the engine, and score each model's predictions."""
    from troth.files.history import read_history
    from troth.files.output import STANDARD_OUTPUT, check_output
    from troth.lab import views
    from troth.lab.replay import check_models, replay_history, write_predictions
    from troth.reports.page import check_report

    models = check_models(model or ["default"])
    if predictions:
        check_output(predictions, [file])
    if report:
        check_report(report, [file, predictions or file])
    history = read_history(file, scale)
    with _progress("Replaying", len(history.entries) * len(models)) as advance:
        run = replay_history(history, models, jobs=jobs, advance=advance)
    if predictions:
        write_predictions(predictions, history, run)
    if report:
        views.write_replay_report(report, run)
    if STANDARD_OUTPUT in (str(predictions), str(report)):
        typer.echo(views.describe_history(run.summary), err=True)
    elif json:
        print_json(run.summary)
    else:
        say(views.describe_history(run.summary))
        for title, table in views.replay_tables(run.summary):
            print()
            print_table(table.columns, table.rows, title)


def simulate(
    attack: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A", help="An attack, such as sybil or none. Repeat it; by default, all of them."
        ),
    ] = None,
    model: Models = None,
    ask: Annotated[
        list[str] | None,
        typer.Option(metavar="WAY", help="Whom to ask: everyone (the default), pomdp, confidence or never."),
    ] = None,
    ask_cost: Annotated[
        list[float] | None,
        typer.Option(metavar="COST", help="The cost of one ask, where a good deal gains 1. Repeat it."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="Runs of each attack.")] = 3,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    observers: Annotated[int, typer.Option(help="Honest peers; liars come on top.")] = 12,
    subjects: Annotated[int, typer.Option(help="Subjects, a third of them bad.")] = 40,
    rounds: Annotated[
        int, typer.Option(help="Rounds, in each of which every observer meets a subject.")
    ] = 100,
    pace: Annotated[str, typer.Option(metavar="DURATION", help="The time between rounds.")] = "10m",
    jobs: Jobs = CORES,
    report: Report = None,
    json: Json = False,
) -> None:
    """Attack simulated networks, and measure how far each model is fooled."""
    from troth.lab import simulation, views
    from troth.lab.attacks import ATTACKS, attack_named
    from troth.lab.world import Size
    from troth.reports.page import check_report

    size = Size(observers, subjects, rounds, parse_duration(pace, "--pace"))
    attacks = list(dict.fromkeys(map(attack_named, attack or ATTACKS)))
    costs: Sequence[float | None] = ask_cost or [None]
    if model or ask:
        wanted = list(product(model or ["default"], ask or ["everyone"]))
    else:
        wanted = [("default", "pomdp"), *product(SIMULATED_MODELS, ["everyone"])]
    contenders = list(
        dict.fromkeys(simulation.Contender.named(name, way, cost) for cost in costs for name, way in wanted)
    )
    if report:
        if str(report) == "-":
            raise InvalidInput("--report needs a file name")
        check_report(report)
    numbers = range(seed, seed + seeds)
    with _progress("Simulating", len(attacks) * seeds) as advance:
        results = simulation.simulate(contenders, attacks, numbers, size, jobs=jobs, advance=advance)
    if report:
        views.write_simulation_report(report, results, size, numbers)
    if json:
        print_json({"size": size, "seeds": list(numbers), "results": results})
        return
    say(views.describe_network(size, numbers))
    for title, table in views.simulation_tables(results):
        print()
        print_table(table.columns, table.rows, title)


@contextmanager
def _progress(action: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(action, total=total)
        yield lambda steps: bar.advance(task, steps)
