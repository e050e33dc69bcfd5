"""Client interceptors for blocking and `grpc.aio` channels: they judge the server that is called."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import grpc
from grpc import StatusCode

from troth.hooks.grpc_statuses import Outcomes, Refused, with_changes
from troth.hooks.guard import Guard, Visit
from troth.values import MAX_SUBJECT_BYTES, check_name

__all__ = ["OUTCOMES", "ClientInterceptor", "Refused", "async_client_interceptors"]

Continuation = Callable[[Any, Any], Any]

OUTCOMES: Outcomes = {
    StatusCode.OK: "good",
    StatusCode.UNKNOWN: "bad",
    StatusCode.INTERNAL: "bad",
    StatusCode.DATA_LOSS: "bad",
    StatusCode.DEADLINE_EXCEEDED: "unreachable",
    StatusCode.UNAVAILABLE: "unreachable",
    StatusCode.INVALID_ARGUMENT: "own_fault",
}
"""PERMISSION_DENIED is left out: a server whose own Troth denies us has done no wrong."""

# grpcio reports these faults of the caller's own with the statuses of a server's.
_OWN_FAULTS = (
    "Exception serializing request!",
    "Exception iterating requests!",
    "Exception raised while intercepting the RPC",
)
# grpcio's answer when a write finds the call ended. It hides the real status, which may be Troth's denial.
_STATUS_LOST = "Internal error from Core"


class _Interceptor:
    def __init__(self, guard: Guard, subject: str, *, outcomes: Outcomes | None = None) -> None:
        """`subject` names the channel's server. gRPC does not tell an interceptor the target."""
        self._guard = guard
        self._subject = check_name("subject", subject, MAX_SUBJECT_BYTES)
        self._outcomes = with_changes(OUTCOMES, outcomes)

    def _finish(self, visit: Visit, code: StatusCode, details: str | None) -> None:
        if details == _STATUS_LOST:
            return
        # We choose how often to call, so a success is not cheap, and a cap would magnify rare failures.
        visit.finish("own_fault" if details in _OWN_FAULTS else self._outcomes.get(code), capped=False)


class ClientInterceptor(
    _Interceptor,
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """For `grpc.intercept_channel`. A call to a denied server raises `Refused`, and is never sent."""

    def _start(self, continuation: Continuation, details: Any, request: Any) -> tuple[Visit, Any]:
        if not (visit := self._guard.admit(self._subject)).allow:
            raise Refused(visit)
        return visit, continuation(details, request)

    def _ended(self, visit: Visit, call: Any) -> None:
        self._finish(visit, call.code(), call.details())

    def _one_response(self, continuation: Continuation, details: Any, request: Any) -> Any:
        visit, call = self._start(continuation, details, request)
        if isinstance(call, Refused):  # by an interceptor further in
            raise call
        call.add_done_callback(partial(self._ended, visit))
        return call

    def _many_responses(self, continuation: Continuation, details: Any, request: Any) -> Any:
        visit, call = self._start(continuation, details, request)
        return _Responses(call, partial(self._ended, visit))

    intercept_unary_unary = intercept_stream_unary = _one_response  # type: ignore[assignment]
    intercept_unary_stream = intercept_stream_stream = _many_responses  # type: ignore[assignment]


@grpc.Call.register
@grpc.Future.register
class _Responses:
    """A stream that reports its end. A callback would keep an abandoned stream from being cancelled."""

    def __init__(self, call: Any, ended: Callable[[Any], None]) -> None:
        self._call, self._ended = call, ended

    def __getattr__(self, name: str) -> Any:
        return getattr(self._call, name)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        try:
            return next(self._call)
        except Refused:  # by an interceptor further in
            raise
        except (StopIteration, grpc.RpcError):
            self._ended(self._call)
            raise


class _AsyncInterceptor(_Interceptor):
    def __init__(self, guard: Guard, subject: str, outcomes: Outcomes | None) -> None:
        super().__init__(guard, subject, outcomes=outcomes)
        self._watching: set[asyncio.Task[None]] = set()

    async def _intercept(self, continuation: Continuation, details: Any, request: Any) -> Any:
        if not (visit := await self._guard.admit_async(self._subject)).allow:
            raise Refused(visit)
        call = await continuation(details, request)
        # The caller needs the call now, to write to it and read from it.
        self._watching.add(task := asyncio.create_task(self._watch(visit, call)))
        task.add_done_callback(self._watching.discard)
        return call

    async def _watch(self, visit: Visit, call: Any) -> None:
        self._finish(visit, await call.code(), await call.details())


class _UnaryUnary(_AsyncInterceptor, grpc.aio.UnaryUnaryClientInterceptor):
    intercept_unary_unary = _AsyncInterceptor._intercept  # type: ignore[assignment]


class _UnaryStream(_AsyncInterceptor, grpc.aio.UnaryStreamClientInterceptor):
    intercept_unary_stream = _AsyncInterceptor._intercept  # type: ignore[assignment]


class _StreamUnary(_AsyncInterceptor, grpc.aio.StreamUnaryClientInterceptor):
    intercept_stream_unary = _AsyncInterceptor._intercept  # type: ignore[assignment]


class _StreamStream(_AsyncInterceptor, grpc.aio.StreamStreamClientInterceptor):
    intercept_stream_stream = _AsyncInterceptor._intercept  # type: ignore[assignment]


def async_client_interceptors(
    guard: Guard, subject: str, *, outcomes: Outcomes | None = None
) -> list[grpc.aio.ClientInterceptor]:
    """A `grpc.aio` channel's `interceptors`. It takes four, since it uses each for only one kind of call."""
    return [
        kind(guard, subject, outcomes) for kind in (_UnaryUnary, _UnaryStream, _StreamUnary, _StreamStream)
    ]
