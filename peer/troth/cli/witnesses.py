"""`troth witnesses`."""

from typing import Annotated

import typer

from troth.cli.common import HomeOption, Json, group, hand_down, print_json, print_table, say
from troth.client.blocking import Client
from troth.types import WitnessSummary

witnesses = group("witnesses", "List witnesses with their reliability, or block one.", runs_alone=True)

Witness = Annotated[str, typer.Argument(metavar="ID")]


def _standing(summary: WitnessSummary) -> str:
    if summary.blocked:
        return "blocked"
    return ("named, " if summary.named else "") + ("proven" if summary.proven else "unproven")


@witnesses.callback()
def show(call: typer.Context, home: HomeOption = None, as_json: Json = False) -> None:
    if hand_down(call, home=home, as_json=as_json):
        return
    with Client(home) as peer:
        result = peer.witnesses()
    if as_json:
        print_json(result)
    elif not result.witnesses:
        say("No witnesses. Give `troth serve` a --peer or a --registry.")
    else:
        print_table(
            ["witness", "context", "standing", "reliability", "asked", "answered", "knew"],
            [
                (w.witness, w.context, _standing(w), w.reliability, w.asked, w.answered, w.knew)
                for w in result.witnesses
            ],
        )


@witnesses.command()
def block(witness: Witness, home: HomeOption = None, as_json: Json = False) -> None:
    """Drop a witness's word at once, and neither ask nor answer it."""
    _set(witness, True, home, as_json)


@witnesses.command()
def unblock(witness: Witness, home: HomeOption = None, as_json: Json = False) -> None:
    """Ask and answer a blocked witness again."""
    _set(witness, False, home, as_json)


def _set(witness: str, blocked: bool, home: HomeOption, as_json: bool) -> None:
    with Client(home) as peer:
        peer.block(witness, blocked)
    if as_json:
        print_json({"witness": witness, "blocked": blocked})
    else:
        say(f"{'Blocked' if blocked else 'Unblocked'} {witness}.")
