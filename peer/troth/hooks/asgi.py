"""The ASGI middleware, for HTTP and WebSocket on asyncio servers."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

from troth.errors import InvalidInput
from troth.hooks.guard import VERDICT_HEADER, Burst, Guard, Rating, Visit, listed
from troth.traffic.statuses import Hit, Rater, parse_rules

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

# Neither moves trust. In a proxy's log they may be the proxy's own doing, so they are not among the defaults.
_BLAMELESS = ("408=unreachable", "5xx=own_fault")

# WebSocket close codes.
_CLOSED_BY_US: dict[int, Rating] = {
    1000: "good",
    **dict.fromkeys((1002, 1003, 1007, 1008, 1009), "bad"),
    1011: "own_fault",
}
# 1005 is left out: uvicorn gives it both for a plain close and for a lost connection.
_CLOSED_BY_CLIENT: dict[int, Rating] = {1000: "good", 1001: "good", 1006: "unreachable"}
_VERDICT = VERDICT_HEADER.encode()
_SAME_CREDENTIALS_FOR = 60.0  # seconds


def client_address(scope: Scope) -> str:
    """The address that the server resolved. No header is read here."""
    if not (client := scope.get("client")):
        raise InvalidInput("the server gave no client address, as on a Unix socket: pass `subject`")
    return str(client[0])


class TrothMiddleware:
    """Refuses denied subjects, and records how the others behaved. `scope["troth"]` is the `Visit`."""

    def __init__(
        self,
        app: App,
        guard: Guard | None = None,
        *,
        subject: Callable[[Scope], str] = client_address,
        statuses: Iterable[str] = (),
        exempt: Iterable[str] = (),
    ) -> None:
        """`statuses` are rules such as `404=ignore`. The exact paths in `exempt` bypass Troth."""
        self.app = app
        self.guard = guard or Guard()
        self._subject = subject
        self._rater = Rater(parse_rules(_BLAMELESS, listed("statuses", statuses)))
        self._exempt = listed("exempt", exempt)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(scope, receive, send)
        if scope["path"] in self._exempt:
            return await self.app(scope, receive, send)
        visit = await self.guard.admit_async(lambda: self._subject(scope))
        if not visit.allow:
            return await _refuse(visit, scope, receive, send)

        scope["troth"] = visit  # not in a copy: middleware further out reads what routers add to the scope
        exchange = _Exchange(scope, receive, send)
        try:
            await self.app(scope, exchange.receive, exchange.send)
        except BaseException:
            visit.finish(exchange.failure)
            raise
        exchange.conclude(visit, self._rater)
        return None

    async def _lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_after_flush(message: Message) -> None:
            # A server may end by raising its signal again, which skips `atexit`.
            if message["type"].startswith("lifespan.shutdown"):
                await asyncio.to_thread(self.guard.flush)
            await send(message)

        await self.app(scope, receive, send_after_flush)


async def _refuse(visit: Visit, scope: Scope, receive: Receive, send: Send) -> None:
    """Tells the client nothing of its standing."""
    if scope["type"] == "websocket":
        await receive()
        await send({"type": "websocket.close", "code": 1008})  # before the handshake, this is a 403
        return
    status, body = (403, b"Forbidden\n") if visit.verdict == "deny" else (503, b"Service Unavailable\n")
    headers = [
        (_VERDICT, visit.verdict.encode()),
        (b"cache-control", b"no-store"),
        (b"content-type", b"text/plain"),
        (b"content-length", b"%d" % len(body)),
    ]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class _Exchange:
    """Watches the messages of one request or WebSocket, and changes none."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._status: int | None = None
        self._refused_by_troth = False
        self._body_due = scope["type"] == "http"
        self._open = False
        self._closing: Rating = None
        self._cut_short = False
        """The body stopped coming: the client left, or the application gave up waiting for it."""
        self._left = False

    @property
    def failure(self) -> Rating:
        """Whose it is, if the application raises or gives no answer."""
        return "unreachable" if self._cut_short or self._left else "own_fault"

    async def receive(self) -> Message:
        try:
            message = await self._receive()
        except asyncio.CancelledError:
            self._cut_short = self._body_due
            raise
        match message["type"]:
            case "http.request":
                self._body_due, self._cut_short = message.get("more_body", False), False
            case "http.disconnect":
                self._cut_short, self._left = self._body_due, self._status is None
            case "websocket.disconnect":
                self._close(_CLOSED_BY_CLIENT.get(message.get("code", 1005)))
                self._left = self._closing == "unreachable"
        return message

    async def send(self, message: Message) -> None:
        match message["type"]:
            case "http.response.start" | "websocket.http.response.start":
                self._status = message["status"]
                if self._status in (403, 503):
                    message["headers"] = headers = list(message.get("headers", ()))
                    self._refused_by_troth = any(name == _VERDICT for name, _ in headers)
            case "websocket.accept":
                self._open, self._closing = True, "good"
            case "websocket.close":
                self._close(_CLOSED_BY_US.get(message.get("code", 1000)))
        await self._send(message)

    def _close(self, outcome: Rating) -> None:
        """The first close decides. One before the handshake is also how routers say 404."""
        if self._open:
            self._open, self._closing = False, outcome

    def conclude(self, visit: Visit, rater: Rater) -> None:
        status, scope = self._status, self._scope
        if self._refused_by_troth:
            return
        if status is None:
            visit.finish(self._closing if scope["type"] == "websocket" else self.failure)
            return
        if self._cut_short and (status == 400 or status >= 500):
            visit.finish("unreachable")
            return
        method, burst = scope.get("method", "GET"), None
        if status == 401 and method in ("GET", "HEAD"):
            # Without credentials this only asks for them, and one expired token fails a page's every request.
            if not (credentials := dict(scope["headers"]).get(b"authorization")):
                return
            burst = Burst(credentials, _SAME_CREDENTIALS_FOR)
        request = f"{method} {scope['path']}?{scope.get('query_string', b'').decode('latin-1')}"
        if rating := rater.rate(Hit(visit.subject, time.time(), status, request)):
            outcome, weight = rating
            visit.finish(outcome, weight=weight, burst=burst)
