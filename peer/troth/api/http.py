"""The HTTP door: routing, the token, and a route for each operation."""

import msgspec

from troth.api import web
from troth.api.access import Token, describe
from troth.api.web import Headers, Receive, Response, Route, Scope, Send, json_response
from troth.errors import InvalidInput
from troth.operations import OPERATIONS, Operation
from troth.peer import PeerCore
from troth.values import quoted


def routes(core: PeerCore) -> dict[str, Route]:
    """`/healthz` and the operations. Where a GET and a POST share a path, they share a route."""
    by_path: dict[str, dict[str, Operation]] = {}
    for operation in OPERATIONS.values():
        by_path.setdefault(operation.path, {})[operation.method] = operation

    def route(operations: dict[str, Operation]) -> Route:
        methods = {verb: (getattr(core, op.name), op.request) for verb, op in operations.items()}

        async def handle(scope: Scope, receive: Receive) -> Response:
            perform, kind = methods[scope["method"]]
            if scope["method"] == "GET":
                request = msgspec.convert(web.query(scope), kind, strict=False)
            elif scope["query_string"]:
                raise InvalidInput("a POST takes its parameters in the body, not the query")
            else:
                request = msgspec.json.decode(await web.body(scope, receive) or b"{}", type=kind)
            result = perform(request)
            return json_response(result if isinstance(result, msgspec.Struct) else await result)

        return Route(tuple(operations), handle)

    async def healthz(_: Scope, __: Receive) -> Response:
        return json_response({"status": "ok"})

    return {path: route(operations) for path, operations in by_path.items()} | {
        "/healthz": Route(("GET", "HEAD"), healthz, public=True)
    }


class HttpDoor:
    """An ASGI application."""

    def __init__(self, routes: dict[str, Route], token: Token) -> None:
        self._routes = routes
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self._routes.get(scope["path"], _NOWHERE)
        try:
            if route.token_header and (bare := web.header(scope, route.token_header)) is not None:
                self._token.require(b"Bearer " + bare)
            elif not route.public:
                self._token.require(web.header(scope, b"authorization"))
            if route.methods is None or scope["method"] in route.methods:
                status, headers, body = await route.handler(scope, receive)
            else:
                allowed = ", ".join(route.methods)
                status, headers, body = _error(405, f"use {allowed}", [(b"allow", allowed.encode())])
        except Exception as error:
            status, _, message = describe(error)
            challenge = [(b"www-authenticate", b"Bearer")] if status == 401 else []
            status, headers, body = _error(status, message, route.failure_headers(scope) + challenge)
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def _error(status: int, message: str, headers: Headers) -> Response:
    return json_response({"error": message}, status, headers)


async def _not_found(scope: Scope, _: Receive) -> Response:
    return _error(404, f"there is nothing at {quoted(scope['path'])}", [])


_NOWHERE = Route(None, _not_found)
