"""`troth serve` and `troth id`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

import typer

from troth.addresses import Contact, parse_address
from troth.cli.common import HomeOption, Json, LogJson, print_json, say
from troth.home import Home


def _flag(name: str, metavar: str, meaning: str) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, envvar=f"TROTH_{name.upper()}", help=meaning)


def serve(
    listen: Annotated[
        str | None, _flag("listen", "H:P", "Answer other peers here. Without it, only ask.")
    ] = None,
    advertise: Annotated[str | None, _flag("advertise", "H:P", "The address to give the registry.")] = None,
    http: Annotated[
        str | None, _flag("http", "H:P", "Serve the local HTTP API here, or at unix:PATH.")
    ] = None,
    grpc: Annotated[
        str | None, _flag("grpc", "H:P", "Serve the local gRPC API here, or at unix:PATH.")
    ] = None,
    peer: Annotated[
        list[str] | None, _flag("peer", "ID@H:P", "Answer, ask and trust this peer. Repeatable.")
    ] = None,
    registry: Annotated[
        list[str] | None, _flag("registry", "ID@H:P", "Find peers here. Repeat for replicas.")
    ] = None,
    join: Annotated[str | None, _flag("join", "TOKEN", "The registry's join token; needed once.")] = None,
    shadow: Annotated[bool, _flag("shadow", "", "Allow everything, and log what would be denied.")] = False,
    home: HomeOption = None,
    as_json: Json = False,
    log_json: LogJson = False,
) -> None:
    """Run a peer until it is stopped.

    The commands and troth.Client reach it through a socket in its home, so it needs no flags to work alone.
    """
    from troth.api.doors import open_doors
    from troth.cli.daemon import run_until_stopped
    from troth.peer import PeerCore

    flags = {"listen": listen, "advertise": advertise, "http": http, "grpc": grpc}
    given = flags | {"peer": peer, "registry": registry, "join": join, "shadow": shadow}
    where: dict[str, str] = {}

    @asynccontextmanager
    async def running() -> AsyncIterator[PeerCore]:
        settings = {key: value for key, value in given.items() if value}
        async with PeerCore.running(Home(home), settings) as core, open_doors(core) as bound:
            where.update(id=core.identity.id, home=str(core.home.path), **bound)
            if core.network.address:
                where["listen"] = str(core.network.address)
            yield core

    def announce(core: PeerCore) -> None:
        if as_json:
            print_json(where, one_line=True)
            return
        reach = "not answered (see --listen)"
        if public := core.settings.advertise or where.get("listen"):
            contact = Contact(core.identity.id, parse_address(public, "listen"))
            reach = f"name it with --peer {contact.to_pass_on()}"
        say(
            f"Peer {where['id']} is ready.",
            f"  home   {where['home']}",
            f"  peers  {reach}",
            f"  http   {where.get('http', 'off (see --http)')}",
            f"  grpc   {where.get('grpc', 'off (see --grpc)')}",
        )

    run_until_stopped(running(), announce, log_json=log_json, hang_up=lambda core: core.reloader.request())


def identify(home: HomeOption = None, as_json: Json = False) -> None:
    """Print this peer's ID. It needs no running peer."""
    from troth.network.identity import Identity

    peer_id = Identity.of(Home(home)).id
    if as_json:
        print_json({"id": peer_id})
    else:
        say(peer_id)
