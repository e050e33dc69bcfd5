"""A gRPC service with a method of each kind, which does what its first message says."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import grpc

from troth.hooks.grpc_server import AsyncServerInterceptor, ServerInterceptor

KINDS = ["unary_unary", "unary_stream", "stream_unary", "stream_stream"]
SERVERS = ["blocking", "asyncio", "blocking methods on asyncio"]
DIRECT = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]

STATUS_LOST = "Internal error from Core"
"""What an asyncio channel tells in place of a status that overtakes its write. A blocking one never does."""


class Echo:
    def __init__(self):
        self.seen = []
        self.outlasting = set()
        self.released = False

    def _obey(self, order, context):
        """The status to abort with, if any."""
        self.seen.append(order)
        if order == b"crash":
            raise RuntimeError
        if order == b"report":
            context.troth.report("bad")
        if order == b"set_code":
            context.set_code(grpc.StatusCode.INVALID_ARGUMENT)
        return grpc.StatusCode.__members__.get(order.decode())

    def _holds(self, order, context):
        if order == b"outlast":  # also the deadline as the server sees it, which falls after the client's
            self.outlasting.add(context.troth.subject)
            return context.time_remaining() > 0 or not self.released
        return order == b"wait" and not self.released

    def blocking(self):
        def unary_unary(order, context):
            if code := self._obey(order, context):
                context.abort(code, "as ordered")
            while self._holds(order, context):
                time.sleep(0.01)
            return order

        def stream_unary(orders, context):
            if (order := next(orders)) == b"upload":
                self.seen.append(order)
                if not list(orders):
                    context.abort(grpc.StatusCode.INVALID_ARGUMENT, "too short")
            return unary_unary(order, context)

        def unary_stream(order, context):
            # On an asyncio server, gRPC itself can hang if a blocking method aborts after a message.
            yield from (b"first", unary_unary(order, context))

        def stream_stream(orders, context):
            yield from unary_stream(next(orders), context)

        return unary_unary, unary_stream, stream_unary, stream_stream

    def awaiting(self):
        async def unary_unary(order, context):
            if code := self._obey(order, context):
                await context.abort(code, "as ordered")
            while self._holds(order, context):
                await asyncio.sleep(0.01)
            return order

        async def only_message(context):
            """Read to the end, so that no status overtakes the caller's write: see STATUS_LOST."""
            order = await context.read()
            if order == b"turn away":
                self.seen.append(order)
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, "unread")
            if order == b"upload":
                self.seen.append(order)
            if await context.read() is grpc.aio.EOF and order == b"upload":
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "too short")
            return order

        async def stream_unary(_, context):
            return await unary_unary(await only_message(context), context)

        async def unary_stream(order, context):
            yield b"first"
            yield await unary_unary(order, context)

        async def stream_stream(_, context):  # the other style of streaming, with no generator
            order = await only_message(context)
            await context.write(b"first")
            await context.write(await unary_unary(order, context))

        return unary_unary, unary_stream, stream_unary, stream_stream


@asynccontextmanager
async def echo_server(flavor, *guards, listen="127.0.0.1:0", **options):
    echo = Echo()
    methods = echo.awaiting() if flavor == "asyncio" else echo.blocking()
    handlers = {m.__name__: getattr(grpc, f"{m.__name__}_rpc_method_handler")(m) for m in methods}
    pool = ThreadPoolExecutor(16)
    make, hook = (grpc.server, ServerInterceptor)
    if flavor != "blocking":
        make, hook = (grpc.aio.server, AsyncServerInterceptor)
    service = grpc.method_handlers_generic_handler("Echo", handlers)
    server = make(pool, [service], [hook(guard, **options) for guard in guards])
    echo.address = f"127.0.0.1:{server.add_insecure_port(listen)}"
    server.start() if flavor == "blocking" else await server.start()
    try:
        yield echo
    finally:
        echo.released = True
        server.stop(10).wait() if flavor == "blocking" else await server.stop(10)
        await asyncio.to_thread(pool.shutdown)


def start(channel, kind, order, **options):
    request = iter([order.encode()]) if kind.startswith("stream") else order.encode()
    return getattr(channel, kind)(f"/Echo/{kind}")(request, **{"timeout": 60} | options)


async def call(channel, kind, order, **options):
    """Make a call on either kind of channel, and return the name of its status."""
    streams = kind.endswith("stream")

    def blocking():
        answer = start(channel, kind, order, **options)
        return list(answer) if streams else answer

    try:
        if isinstance(channel, grpc.Channel):
            answer = await asyncio.to_thread(blocking)
        else:
            answer = start(channel, kind, order, **options)
            answer = [message async for message in answer] if streams else await answer
    except grpc.RpcError as error:
        return STATUS_LOST if error.details() == STATUS_LOST else error.code().name
    assert answer == ([b"first", order.encode()] if streams else order.encode())
    return "OK"
