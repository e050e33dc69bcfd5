"""`troth status`, `events` and `reload`."""

from datetime import datetime
from typing import Annotated

import typer

from troth.cli.common import HomeOption, Json, count, print_json, print_table, say
from troth.client.blocking import Client
from troth.types import Notice, Status
from troth.values import show_duration


def status(home: HomeOption = None, as_json: Json = False) -> None:
    """Show the peer's size, connections and problems."""
    with Client(home) as peer:
        now = peer.status()
    if as_json:
        print_json(now)
    else:
        _show(now)


def _show(now: Status) -> None:
    answering = (
        f"on {now.listen}, to {count(now.askers, 'peer')}" if now.listen else "nobody: it has no --listen"
    )
    contexts = (f"{name} (shadow)" if name in now.shadow else name for name in now.contexts)
    say(
        f"Peer {now.id}, version {now.version}, up {show_duration(now.uptime)}",
        f"  holds      {count(now.subjects, 'subject')} and {count(now.recommendations, 'recommendation')}",
        f"  contexts   {', '.join(contexts)}",
        f"  answering  {answering}",
        f"  registry   {now.registry or 'none'}",
        "",
    )
    if now.connections:
        print_table(
            ["witness", "address", "state"], [(c.witness, c.address, c.state) for c in now.connections]
        )
        say("")
    say("Problems:" if now.problems else "No problems.", *(f"  - {problem}" for problem in now.problems))


def events(
    follow: Annotated[
        bool, typer.Option(help="Wait for new events; without it, print those kept and stop.")
    ] = True,
    past: Annotated[
        bool, typer.Option("--past", help="Begin with the events that the peer has kept.")
    ] = False,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Stream changed decisions and alarms."""
    after = 0 if past or not follow else None
    with Client(home) as peer:
        while True:
            page = peer.events(after, wait=10 if follow else 0)
            if page.missed and after:
                typer.echo(f"{count(page.missed, 'event')} went by unseen.", err=True)
            for event in page.events:
                if as_json:
                    print_json(event, one_line=True)
                else:
                    say(_line(event))
            if not follow:
                return
            after = page.next


def _line(event: Notice) -> str:
    decision, about = event.decision, ""
    if decision is not None:
        about = f"{decision.subject} in {decision.context} (trust {decision.trust:.2f}): "
    return f"{datetime.fromtimestamp(event.time):%F %T}  {event.kind:10}  {about}{event.message}"


def reload(home: HomeOption = None, as_json: Json = False) -> None:
    """Apply the policies in troth.toml now, or say what is wrong with them."""
    with Client(home, timeout=3600) as peer:
        result = peer.reload()
    if as_json:
        print_json(result)
    else:
        say("Policies reloaded.")
