"""`troth console`."""

import typer

from troth.addresses import parse_address
from troth.api.console.passes import LIFETIMES, Passes
from troth.cli.common import HomeOption, Json, print_json, say
from troth.client.blocking import Client
from troth.errors import InvalidInput
from troth.home import Home
from troth.values import show_duration

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def console(home: HomeOption = None, as_json: Json = False) -> None:
    """Print a link that opens the read-only console in a browser."""
    with Client(home) as peer:
        http = peer.status().http
    if http is None or http.startswith("unix:"):
        raise InvalidInput(
            "the console needs an HTTP port: start the peer with `troth serve --http 127.0.0.1:7401`"
        )
    address = parse_address(http, "http")
    address = address._replace(host=_LOOPBACK.get(address.host, address.host))
    url = f"http://{address}/console#ticket={Passes(Home(home).read_token()).issue('ticket')}"
    if as_json:
        return print_json({"url": url, "expires_in": LIFETIMES["ticket"]})
    say(url)
    return typer.echo(f"The link works once, within {show_duration(LIFETIMES['ticket'])}.", err=True)
