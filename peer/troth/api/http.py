"""The HTTP door: routing, the token, and a route for each operation."""

import logging

import msgspec

from troth.api import web
from troth.api.access import REFUSALS, Token, refusal
from troth.api.web import Receive, Response, Route, Scope, Send, json_response
from troth.operations import OPERATIONS, Operation
from troth.peer import PeerCore
from troth.values import quoted

logger = logging.getLogger("troth")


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
                return json_response({"error": "a POST takes its parameters in the body, not the query"}, 400)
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
        try:
            route = self._routes.get(scope["path"])
            if route is None or not route.public:
                self._token.require(web.header(scope, b"authorization"))
            if route is None:
                response = json_response({"error": f"there is nothing at {quoted(scope['path'])}"}, 404)
            elif route.methods is None or scope["method"] in route.methods:
                response = await route.handler(scope, receive)
            else:
                allowed = ", ".join(route.methods)
                response = json_response({"error": f"use {allowed}"}, 405, [(b"allow", allowed.encode())])
        except REFUSALS as error:
            response = refusal(error)
        except Exception:
            logger.exception("a request to %r failed", scope["path"])
            response = json_response({"error": "the peer failed; its log has the cause"}, 500)
        status, headers, body = response
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
