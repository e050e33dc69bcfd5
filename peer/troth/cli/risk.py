"""`troth risk`: solve a game, and see what its responses would earn."""

from pathlib import Path
from typing import Annotated

import typer

from troth.cli.common import Json, Report, check_paths, is_piped, print_json, print_table, say
from troth.errors import InvalidInput
from troth.values import check_range


def risk(
    path: Annotated[Path, typer.Argument(metavar="GAME.toml", help="Responses, options and utilities.")],
    trust: Annotated[
        float, typer.Option(help="The chance that the subject is honest; at 0 it is surely an attacker.")
    ] = 0.0,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Measure what graded responses earn over allow-or-deny.")
    ] = False,
    attack: Annotated[
        list[str] | None, typer.Option(metavar="A", help="Simulate this attack; repeat for several.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Simulated worlds for each attack.")] = 3,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Find the best response to a subject that may be an attacker."""
    import tomllib

    from troth.engine.risk import Strategy, parse_game
    from troth.files.table import open_text
    from troth.reports import game as views

    check_range("--trust", trust, 0, 1)
    check_paths([path], report)
    with open_text(path) as file:
        text = file.read()
    try:
        game = parse_game(tomllib.loads(text))
    except ValueError as error:
        raise InvalidInput(f"in {path}: {error}") from None
    strategy, earnings = Strategy(game), []
    if simulate or attack:
        from troth.lab.responses import DEFAULT_ATTACKS, compare

        earnings = compare(game, attack or DEFAULT_ATTACKS, range(seeds))

    tables = views.tables(game, strategy, trust, earnings)
    if report:
        views.write_report(report, strategy, trust, tables)
    if is_piped(report):
        return
    if as_json:
        print_json(
            {
                "trust": trust,
                "best": strategy.best(trust),
                "utilities": strategy.utilities(trust),
                "chances": {name: game.chances(name) for name in game.responses},
                "best_at_trust": {name: span for name, *span in views.ranges(strategy)},
                "earnings": earnings,
            }
        )
        return
    say(views.verdict(strategy, trust))
    for title, table in tables.items():
        say("")
        print_table(table.columns, table.rows, title)
