"""The operator's word: `troth allow`, `deny`, `overrides` and `forgive`."""

from typing import Annotated

import typer

from troth.cli.common import (
    AnyContext,
    HomeOption,
    Json,
    count,
    group,
    hand_down,
    print_json,
    print_table,
    say,
)
from troth.client.blocking import Client
from troth.types import Override
from troth.values import show_duration

Target = Annotated[
    str, typer.Argument(metavar="SUBJECT", help="A subject, or a CIDR such as 203.0.113.0/24.")
]
For = Annotated[
    str | None, typer.Option("--for", metavar="DURATION", help="Such as 1h; by default, until lifted.")
]

overrides = group("overrides", "List overrides, or lift one.", runs_alone=True)


def allow(
    subject: Target,
    duration: For = None,
    context: AnyContext = None,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Allow a subject or CIDR, whatever the evidence."""
    with Client(home) as peer:
        _confirm(peer.allow(subject, context, duration=duration), as_json)


def deny(
    subject: Target,
    duration: For = None,
    context: AnyContext = None,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Deny a subject or CIDR, whatever the evidence."""
    with Client(home) as peer:
        _confirm(peer.deny(subject, context, duration=duration), as_json)


def _lasts(override: Override) -> str:
    return "until lifted" if override.expires_in is None else f"for {show_duration(override.expires_in)}"


def _confirm(override: Override, as_json: bool) -> None:
    if as_json:
        print_json(override)
    else:
        verb = "allowed" if override.allow else "denied"
        say(f"{override.subject} is {verb} in {override.context or 'every context'}, {_lasts(override)}.")


@overrides.callback()
def show(call: typer.Context, home: HomeOption = None, as_json: Json = False) -> None:
    if hand_down(call, home=home, as_json=as_json):
        return
    with Client(home) as peer:
        result = peer.overrides()
    if as_json:
        print_json(result)
    elif not result.overrides:
        say("No overrides.")
    else:
        print_table(
            ["subject", "context", "override", "lasts"],
            [
                (o.subject, o.context or "(all)", "allow" if o.allow else "deny", _lasts(o))
                for o in result.overrides
            ],
        )


@overrides.command()
def remove(
    subject: Target, context: AnyContext = None, home: HomeOption = None, as_json: Json = False
) -> None:
    """Lift an override, so that evidence decides again."""
    with Client(home) as peer:
        result = peer.remove_override(subject, context)
    if as_json:
        print_json(result)
    else:
        say(f"Lifted {count(len(result.overrides), 'override')} on {result.overrides[0].subject}.")


def forgive(
    subject: Annotated[
        str | None, typer.Argument(help="Whom to forgive; with --since, it may be left out.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Only marks this recent, such as 10m.")
    ] = None,
    context: AnyContext = None,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Undo a subject's bad marks, or everyone's recent ones."""
    with Client(home, timeout=3600) as peer:
        result = peer.forgive(subject, context, since=since)
    if as_json:
        print_json(result)
    elif subject is not None and since is None:
        say(f"Forgave {subject}: {count(result.outcomes, 'bad mark')} undone, and hearsay set aside.")
    else:
        say(f"Undid {count(result.outcomes, 'bad mark')} against {count(result.subjects, 'subject')}.")
