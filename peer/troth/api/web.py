"""The little of HTTP that the doors need, straight on ASGI: a framework would cost more than the check."""

from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

import msgspec

from troth.errors import InvalidInput, TrothError
from troth.values import quoted

MAX_BODY_BYTES = 32 * 1024 * 1024

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

_JSON = (b"content-type", b"application/json")
_encode = msgspec.json.Encoder().encode

Response = tuple[int, Headers, bytes]
"""A status, headers and a body."""

Handler = Callable[[Scope, Receive], Awaitable[Response]]


class Route(NamedTuple):
    methods: tuple[str, ...] | None
    """None takes any."""
    handler: Handler
    public: bool = False
    """Whether it is served without the token."""
    token_header: bytes | None = None
    """Where the token may come bare, in place of `Authorization`."""
    failure_headers: Callable[[Scope], Headers] = lambda _: []
    """What to send with a refusal or a failure."""


class TooLarge(TrothError):
    pass


def json_response(value: object, status: int = 200, headers: Iterable[tuple[bytes, bytes]] = ()) -> Response:
    return status, [_JSON, *headers], _encode(value)


def header(scope: Scope, name: bytes) -> bytes | None:
    """A header's value. Two of them are refused, since one could be a client's and the other the proxy's."""
    found: bytes | None = None
    for key, value in scope["headers"]:
        if key == name:
            if found is not None:
                raise InvalidInput(f"the {name.decode().title()} header is given twice")
            found = value
    return found


def text(raw: bytes, what: str) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise InvalidInput(f"{what} is not UTF-8") from None


def query(scope: Scope) -> dict[str, str]:
    """The query's parameters. `parse_qsl` takes five times as long, and lets a repeated name pass."""
    parameters: dict[str, str] = {}
    for pair in text(scope["query_string"], "the query").split("&"):
        if pair:
            name, _, value = pair.partition("=")
            if name in parameters:
                raise InvalidInput(f"the parameter {quoted(name)} is given twice")
            try:
                parameters[name] = (
                    unquote_plus(value, errors="strict") if "%" in value or "+" in value else value
                )
            except UnicodeDecodeError:
                raise InvalidInput(f"the parameter {quoted(name)} is not UTF-8") from None
    return parameters


async def body(scope: Scope, receive: Receive) -> bytes:
    size, parts, more = 0, [], True
    declared = int(header(scope, b"content-length") or 0)
    while more:
        if max(size, declared) > MAX_BODY_BYTES:
            raise TooLarge(f"the body is over the limit of {MAX_BODY_BYTES // 2**20} MiB")
        message = await receive()
        if message["type"] != "http.request":
            raise InvalidInput("the connection closed before the body was complete")
        parts.append(message["body"])
        size += len(parts[-1])
        more = message.get("more_body", False)
    return b"".join(parts)
