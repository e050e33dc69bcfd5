"""`troth watch`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from troth.cli.common import ContextOption, HomeOption, Json, count, print_json, say
from troth.home import Home
from troth.traffic.allowance import GOOD_PER_MINUTE
from troth.values import DEFAULT_CONTEXT


def watch(
    log: Annotated[Path, typer.Argument(help="An access log: the combined format, or JSON lines.")],
    context: ContextOption = DEFAULT_CONTEXT,
    once: Annotated[bool, typer.Option("--once", help="Record what is there now, and exit.")] = False,
    status: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Rate a status, as in 404=ignore or 4xx=bad:0.5. Repeatable."),
    ] = None,
    good_per_minute: Annotated[
        int, typer.Option(metavar="N", min=0, help="The most successes counted for a subject in a minute.")
    ] = GOOD_PER_MINUTE,
    proxies: Annotated[
        list[str] | None,
        typer.Option(metavar="CIDR", envvar="TROTH_PROXIES", help="Load balancers in front of Traefik."),
    ] = None,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Follow a proxy's access log, and record its requests as outcomes.

    It starts where it last stopped, or else at the top of the file.
    """
    import logging

    from troth.detectors.access_log.watcher import Watcher
    from troth.traffic.forwarded import parse_proxies
    from troth.traffic.statuses import parse_rules

    rules = parse_rules(status or ())
    watcher = Watcher(log, Home(home), context, rules, good_per_minute, parse_proxies(proxies or ()))
    if once:
        watcher.once()
    else:
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)-7s %(message)s")
        for stopping in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stopping, lambda *_: watcher.stop())
        watcher.follow()

    done = watcher.progress
    if as_json:
        return print_json(done)
    again = f" {done.duplicates:,} had been counted already." if done.duplicates else ""
    say(f"Read {count(done.lines, 'new line')} and recorded {count(done.recorded, 'outcome')}.{again}")
    if done.problem:
        say(f"Skipped {count(done.unreadable, 'unreadable line')}. The first: {done.problem}")
    return None
