"""The `troth-registry` command. Managing members takes access to the database, not a call to the service."""

import os
import resource
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from troth.addresses import Address, Contact, parse_address, parse_id
from troth.cli.common import Json, LogJson, group, print_json, print_table, run, say
from troth.home import Home
from troth.values import parse_duration, show_duration

if TYPE_CHECKING:
    from troth_registry.roster import Roster

app = group(
    "troth-registry", "A directory of Troth peers. It lists their signed records and holds no scores."
)

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        metavar="DIR",
        help="Holds the key and SQLite database; by default $TROTH_HOME, or ~/.troth-registry.",
    ),
]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="TROTH_REGISTRY_DATABASE", help="A PostgreSQL URL, in place of SQLite."
    ),
]


def _home(path: Path | None) -> Home:
    home = Home(path or os.environ.get("TROTH_HOME") or "~/.troth-registry")
    home.create()
    return home


def _roster(home: Path | None, database: str | None) -> "Roster":
    from troth_registry.roster import Roster

    return Roster(database or _home(home).path / "registry.db")


@app.command()
def serve(
    listen: Annotated[
        str,
        typer.Option(metavar="H:P", envvar="TROTH_REGISTRY_LISTEN", help="Where peers reach the registry."),
    ] = "127.0.0.1:7410",
    open_to_all: Annotated[
        bool, typer.Option("--open", envvar="TROTH_REGISTRY_OPEN", help="Admit anyone, with no join token.")
    ] = False,
    lease: Annotated[
        str,
        typer.Option(
            envvar="TROTH_REGISTRY_LEASE", help="How long a silent member is still offered as a witness."
        ),
    ] = "30s",
    home: HomeOption = None,
    database: Database = None,
    as_json: Json = False,
    log_json: LogJson = False,
) -> None:
    """Run the registry until it is stopped."""
    from troth.cli.daemon import run_until_stopped
    from troth.network.identity import Identity
    from troth_registry.service import Registry

    address, seconds = parse_address(listen, "listen"), parse_duration(lease, "lease")
    identity = Identity.of(_home(home))
    with suppress(ValueError, OSError):  # each member keeps a connection, and the usual limit is 1,024
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    def announce(bound: Address) -> None:
        if as_json:
            print_json({"id": identity.id, "listen": str(bound)}, one_line=True)
        else:
            warning = " It is open: anyone who reaches it becomes a member." if open_to_all else ""
            contact = Contact(identity.id, bound).to_pass_on()
            say(f"Registry ready.{warning}", f"  peers join with  --registry {contact}")

    with _roster(home, database) as roster:
        registry = Registry(identity, roster, seconds, open_to_all=open_to_all)
        run_until_stopped(registry.serving(address), announce, log_json=log_json)


@app.command("id")
def identify(home: HomeOption = None, as_json: Json = False) -> None:
    """Print the registry's ID."""
    from troth.cli.serve import identify

    identify(_home(home).path, as_json)


@app.command()
def token(
    lifetime: Annotated[
        str, typer.Option("--for", metavar="DURATION", help="How long it can be used.")
    ] = "1h",
    uses: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many peers may join with it.")] = 1,
    home: HomeOption = None,
    database: Database = None,
    as_json: Json = False,
) -> None:
    """Issue a join token. Membership outlives it."""
    seconds = parse_duration(lifetime, "--for")
    with _roster(home, database) as roster:
        issued = roster.issue_token(time.time(), seconds, uses)
    if as_json:
        print_json({"token": issued, "uses": uses, "expires_in": seconds})
    else:
        say(issued)


@app.command("list")
def list_members(home: HomeOption = None, database: Database = None, as_json: Json = False) -> None:
    """List the members."""
    from troth.network.records import open_record
    from troth.v1.exchange_pb2 import Signed

    with _roster(home, database) as roster:
        entries = roster.everyone()
    now, listed, rows = time.time(), [], []
    for entry in entries:
        addresses = list(map(str, open_record(Signed.FromString(entry.record)).addresses))
        live = entry.lease_ends > now
        lease = "live" if live else f"lapsed {show_duration(now - entry.lease_ends)} ago"
        listed.append({"id": entry.id, "addresses": addresses, "live": live})
        rows.append((entry.id, ", ".join(addresses) or "only asks", lease))
    if as_json:
        print_json({"members": listed})
    elif rows:
        print_table(["member", "address", "lease"], rows)
    else:
        say("No members yet. Issue a join token with: troth-registry token")


@app.command()
def remove(
    member: Annotated[str, typer.Argument(metavar="ID")],
    home: HomeOption = None,
    database: Database = None,
    as_json: Json = False,
) -> None:
    """Remove a member. At their next refresh, peers stop answering it and drop its word."""
    with _roster(home, database) as roster:
        roster.remove(parse_id(member, "member"), time.time())
    if as_json:
        print_json({"removed": member})
    else:
        say(f"Removed {member}.")


def main() -> None:
    run(app, "troth-registry")
