"""Server interceptors for `grpc.server` and `grpc.aio.server`, for unary and streaming methods."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import grpc
from grpc import StatusCode

from troth.addresses import host_of_caller
from troth.errors import InvalidInput
from troth.hooks.grpc_statuses import Outcomes, Refused, with_changes
from troth.hooks.guard import VERDICT_HEADER, Burst, Guard, Visit, listed

Behavior = Callable[[Any, Any], Any]

OUTCOMES: Outcomes = {
    StatusCode.OK: "good",
    StatusCode.INVALID_ARGUMENT: "bad",
    StatusCode.UNAUTHENTICATED: "bad",
    StatusCode.PERMISSION_DENIED: "bad",
    StatusCode.CANCELLED: "unreachable",
    StatusCode.DEADLINE_EXCEEDED: "unreachable",
    StatusCode.UNKNOWN: "own_fault",
    StatusCode.INTERNAL: "own_fault",
    StatusCode.UNAVAILABLE: "own_fault",
    StatusCode.DATA_LOSS: "own_fault",
}

# By whether the request and the response are streams.
_KINDS: dict[tuple[bool, bool], tuple[str, Callable[..., Any]]] = {
    (False, False): ("unary_unary", grpc.unary_unary_rpc_method_handler),
    (False, True): ("unary_stream", grpc.unary_stream_rpc_method_handler),
    (True, False): ("stream_unary", grpc.stream_unary_rpc_method_handler),
    (True, True): ("stream_stream", grpc.stream_stream_rpc_method_handler),
}


def client_address(context: Any) -> str:
    """The address at the other end of the connection, without its port. No metadata is read."""
    if (host := host_of_caller(context.peer())) is None:
        scheme = context.peer().partition(":")[0]
        raise InvalidInput(f"a client on a {scheme} socket has no address: pass `subject`")
    return host


class _Context:
    """The servicer's context, with the visit as `troth`.

    It notes the status, which a blocking method of an asyncio server cannot read back.
    """

    def __init__(self, context: Any, visit: Visit) -> None:
        self.troth = visit
        self._context = context
        self._code: StatusCode | None = None
        self._refused_by_troth = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def set_code(self, code: StatusCode) -> None:
        self._code = code
        self._context.set_code(code)

    def abort(self, code: StatusCode, *args: Any, **kwargs: Any) -> Any:
        self._code = code
        return self._context.abort(code, *args, **kwargs)

    def abort_with_status(self, status: grpc.Status) -> Any:
        self._code = status.code
        return self._context.abort_with_status(status)

    def set_trailing_metadata(self, metadata: Iterable[tuple[str, Any]]) -> None:
        metadata = tuple(metadata)
        self._refused_by_troth = any(key == VERDICT_HEADER for key, _ in metadata)
        self._context.set_trailing_metadata(metadata)

    def _gone(self) -> bool:
        if (is_active := getattr(self._context, "is_active", None)) and not is_active():
            return True
        return (left := self._context.time_remaining()) is not None and left <= 0


class _Interceptor:
    def __init__(
        self,
        guard: Guard | None = None,
        *,
        subject: Callable[[Any], str] = client_address,
        outcomes: Outcomes | None = None,
        exempt: Iterable[str] = (),
    ) -> None:
        """`subject` takes the servicer's context. `exempt` lists methods, as `/package.Service/Method`."""
        self.guard = guard or Guard()
        self._subject = subject
        self._outcomes = with_changes(OUTCOMES, outcomes)
        self._exempt = listed("exempt", exempt)

    def _guarded(self, handler: Any, details: grpc.HandlerCallDetails) -> Any:
        """Only a method's body is told who calls, so the check goes there."""
        if handler is None or details.method in self._exempt:
            return handler
        kind, build = _KINDS[handler.request_streaming, handler.response_streaming]
        behavior = getattr(handler, kind)
        wrap = self._blocking_stream if handler.response_streaming else self._blocking
        if inspect.isasyncgenfunction(behavior):
            wrap = self._async_stream
        elif inspect.iscoroutinefunction(behavior):
            wrap = self._async
        guarded = wrap(behavior, handler.request_streaming)
        return build(guarded, handler.request_deserializer, handler.response_serializer)

    def _blocking(self, behavior: Behavior, uploads: bool) -> Behavior:
        def guarded(request: Any, context: Any) -> Any:
            with self._watching(self._admit(context), uploads) as watched:
                return behavior(request, watched)

        return guarded

    def _blocking_stream(self, behavior: Behavior, uploads: bool) -> Behavior:
        def guarded(request: Any, context: Any) -> Iterator[Any]:
            with self._watching(self._admit(context), uploads) as watched:
                yield from behavior(request, watched)

        return guarded

    def _async(self, behavior: Behavior, uploads: bool) -> Behavior:
        async def guarded(request: Any, context: Any) -> Any:
            with self._watching(await self._admit_async(context), uploads) as watched:
                return await behavior(request, watched)

        return guarded

    def _async_stream(self, behavior: Behavior, uploads: bool) -> Behavior:
        async def guarded(request: Any, context: Any) -> AsyncIterator[Any]:
            with self._watching(await self._admit_async(context), uploads) as watched:
                async with aclosing(behavior(request, watched)) as responses:
                    async for response in responses:
                        yield response

        return guarded

    def _admit(self, context: Any) -> _Context:
        visit = self.guard.admit(lambda: self._subject(context))
        if not visit.allow:
            _abort(context, refusal := Refused(visit))
            raise refusal  # on an asyncio server, a blocking method's `abort` returns
        return _Context(context, visit)

    async def _admit_async(self, context: Any) -> _Context:
        visit = await self.guard.admit_async(lambda: self._subject(context))
        if not visit.allow:
            await _abort(context, Refused(visit))
        return _Context(context, visit)

    @contextmanager
    def _watching(self, context: _Context, uploads: bool) -> Iterator[_Context]:
        # A dropped connection can look like the end of its uploads, which the method then finds too short.
        burst = Burst(context.peer()) if uploads else None
        ending = StatusCode.OK
        try:
            yield context
        except (asyncio.CancelledError, GeneratorExit):
            ending = StatusCode.CANCELLED
            raise
        except BaseException:
            ending = StatusCode.UNKNOWN
            raise
        finally:
            code = context._code
            if code in (None, StatusCode.OK):
                code = StatusCode.CANCELLED if context._gone() else ending
            elif uploads and code == StatusCode.INVALID_ARGUMENT and context._gone():
                code = StatusCode.CANCELLED
            if not context._refused_by_troth:
                context.troth.finish(self._outcomes.get(code), burst=burst)


def _abort(context: Any, refusal: Refused) -> Any:
    context.set_trailing_metadata(((VERDICT_HEADER, refusal.visit.verdict),))
    return context.abort(refusal.code(), refusal.details())


class ServerInterceptor(_Interceptor, grpc.ServerInterceptor):
    """For `grpc.server`. In a method, `context.troth` is the `Visit`."""

    def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Any],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        return self._guarded(continuation(handler_call_details), handler_call_details)


class AsyncServerInterceptor(_Interceptor, grpc.aio.ServerInterceptor):
    """For `grpc.aio.server`. In a method, `context.troth` is the `Visit`."""

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        return self._guarded(await continuation(handler_call_details), handler_call_details)
