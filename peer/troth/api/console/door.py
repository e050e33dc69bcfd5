"""`/console`: the page, its files, signing in, and the data."""

import asyncio
from collections.abc import Coroutine
from importlib.resources import files
from typing import Any

import msgspec

from troth.api import web
from troth.api.access import Token
from troth.api.console.passes import Passes
from troth.api.console.reads import Read, reads
from troth.api.web import Headers, Receive, Response, Route, Scope, json_response
from troth.errors import Unauthorized
from troth.peer import PeerCore

_HEADERS = (
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
)
_TYPES = {"html": b"text/html", "css": b"text/css", "js": b"text/javascript", "svg": b"image/svg+xml"}
_GET = ("GET", "HEAD")


def routes(core: PeerCore) -> dict[str, Route]:
    """Every route is `public`, because it takes a pass as well as the token, and so checks for itself."""
    secret = core.home.read_token()
    token, passes = Token(secret), Passes(secret)
    static = {
        file.name: ((b"content-type", kind + b"; charset=utf-8"), file.read_bytes())
        for file in files(__package__).joinpath("static").iterdir()
        if (kind := _TYPES.get(file.name.rpartition(".")[2]))
    }
    html, shell = static.pop("index.html")

    def given_pass(scope: Scope) -> str:
        return web.text(web.header(scope, b"troth-pass") or b"", "Troth-Pass")

    def require_token(scope: Scope) -> None:
        token.require(web.header(scope, b"authorization"))

    async def page(scope: Scope, _: Receive) -> Response:
        """The same page either way: it holds no data, and offers to sign in when it can get none."""
        headers: Headers = [html, *_HEADERS]
        try:
            require_token(scope)
        except Unauthorized:
            return 401, [*headers, (b"www-authenticate", b"Bearer")], shell
        return 200, headers, shell

    async def without_slash(_: Scope, __: Receive) -> Response:
        return 308, [(b"location", b"../console")], b""

    async def asset(scope: Scope, _: Receive) -> Response:
        kind, content = static[scope["path"].removeprefix("/console/")]
        return 200, [kind, *_HEADERS], content

    async def sign_in(scope: Scope, _: Receive) -> Response:
        if not passes.spend(given_pass(scope)):
            require_token(scope)
        return json_response({"key": passes.issue("key")}, 200, _HEADERS)

    def data(read: Read) -> Route:
        kind, answer = read

        async def handle(scope: Scope, receive: Receive) -> Response:
            if not passes.admits(given_pass(scope)):
                require_token(scope)
            request = msgspec.convert(web.query(scope), kind, strict=False)
            return json_response(await _while_wanted(answer(request), receive), 200, _HEADERS)

        return Route(("GET",), handle, public=True)

    return {
        "/console": Route(_GET, page, public=True),
        "/console/": Route(_GET, without_slash, public=True),
        "/console/sign-in": Route(("POST",), sign_in, public=True),
        **{f"/console/{name}": Route(_GET, asset, public=True) for name in static},
        **{f"/console/data/{name}": data(read) for name, read in reads(core).items()},
    }


async def _while_wanted(work: Coroutine[Any, Any, Any], receive: Receive) -> Any:
    """The work's result, or None if the browser hangs up. Typing a search abandons one scan after another."""

    async def hung_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    tasks = [asyncio.create_task(work), asyncio.create_task(hung_up())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return tasks[0].result() if tasks[0].done() else None
    finally:
        for task in tasks:
            task.cancel()
