"""What each hook adds to a request, against the same service without it.

The service does nothing, so the ratios are the worst case. One caller sends one request at a time, and
bare and hooked rounds alternate. Caller and service share this process; the peer has its own.
"""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import grpc
import psutil
import uvicorn
import uvloop

from troth.demo.processes import Service
from troth.hooks import Guard
from troth.hooks.asgi import TrothMiddleware
from troth.hooks.grpc_client import ClientInterceptor, async_client_interceptors
from troth.hooks.grpc_server import AsyncServerInterceptor, ServerInterceptor

Request = Callable[[], Awaitable[object]]

DIRECT = [("grpc.enable_http_proxy", 0)]
METHOD = "/Echo/Say"


@asynccontextmanager
async def asgi(guard: Guard | None) -> AsyncIterator[Request]:
    async def app(scope: Any, receive: Any, send: Any) -> None:
        await send({"type": "http.response.start", "status": 204, "headers": []})
        await send({"type": "http.response.body"})

    served = TrothMiddleware(app, guard) if guard else app
    server = uvicorn.Server(uvicorn.Config(served, port=0, lifespan="off", log_level="error"))
    serving = asyncio.create_task(server.serve())
    while not server.started:
        await asyncio.sleep(0.01)
    reader, writer = await asyncio.open_connection(*server.servers[0].sockets[0].getsockname())

    async def request() -> None:
        writer.write(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 204")

    yield request
    writer.close()
    server.should_exit = True
    await serving


def echo(method: Callable[[bytes, Any], Any]) -> list[grpc.GenericRpcHandler]:
    return [
        grpc.method_handlers_generic_handler("Echo", {"Say": grpc.unary_unary_rpc_method_handler(method)})
    ]


@asynccontextmanager
async def blocking_grpc(on_server: Guard | None, on_client: Guard | None) -> AsyncIterator[Request]:
    hooks = [ServerInterceptor(on_server)] if on_server else []
    server = grpc.server(ThreadPoolExecutor(2), echo(lambda request, _: request), hooks)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with grpc.insecure_channel(f"127.0.0.1:{port}", DIRECT) as plain:
        channel = (
            grpc.intercept_channel(plain, ClientInterceptor(on_client, "server")) if on_client else plain
        )
        say = channel.unary_unary(METHOD)

        async def request() -> None:
            say(b"hello")

        yield request
    server.stop(None)


@asynccontextmanager
async def asyncio_grpc(on_server: Guard | None, on_client: Guard | None) -> AsyncIterator[Request]:
    async def answer(request: bytes, _: Any) -> bytes:
        return request

    server = grpc.aio.server(None, echo(answer), [AsyncServerInterceptor(on_server)] if on_server else [])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    hooks = async_client_interceptors(on_client, "server") if on_client else None
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", DIRECT, interceptors=hooks) as channel:
        say = channel.unary_unary(METHOD)
        yield lambda: say(b"hello")
    await server.stop(None)


@asynccontextmanager
async def gossipsub(guard: Guard | None) -> AsyncIterator[Request]:
    """From one host's `publish` to the other's subscription."""
    from libp2p import new_host
    from libp2p.peer.peerinfo import PeerInfo
    from libp2p.pubsub.gossipsub import PROTOCOL_ID, GossipSub
    from libp2p.pubsub.pubsub import Pubsub
    from libp2p.tools.anyio_service import background_trio_service
    from multiaddr import Multiaddr

    from troth.hooks.gossipsub import guard_topic

    async with AsyncExitStack() as stack:
        author, reader = nodes = [
            Pubsub(new_host(), GossipSub([PROTOCOL_ID], 3, 2, 4, spam_protection_enabled=False)) for _ in "ab"
        ]
        for node in nodes:
            await stack.enter_async_context(node.host.run([Multiaddr("/ip4/127.0.0.1/tcp/0")]))
            await stack.enter_async_context(background_trio_service(node))
            await stack.enter_async_context(background_trio_service(node.router))
            await node.wait_until_ready()
        if guard:
            guard_topic(reader, "news", lambda *_: True, guard)
        else:
            reader.set_topic_validator("news", lambda *_: True, False)
        subscription = await reader.subscribe("news")
        await author.host.connect(PeerInfo(reader.my_id, reader.host.get_addrs()))
        await author.wait_for_subscription(reader.my_id, "news")

        async def request() -> None:
            await author.publish("news", b"hello")
            await subscription.get()

        yield request


async def compare(name: str, service: Any, guard: Guard, peer: psutil.Process, options: Any) -> None:
    latencies: list[list[float]] = [[], []]
    cpu = [0.0, 0.0]

    def cpu_time() -> float:
        return time.process_time() + sum(peer.cpu_times()[:2])

    async with service(None) as bare, service(guard) as hooked:
        for round_number in range(options.rounds + 1):
            for side, request in enumerate((bare, hooked)):
                taken, before = [], cpu_time()
                for _ in range(options.requests):
                    began = time.perf_counter()
                    await request()
                    taken.append(time.perf_counter() - began)
                assert guard.flush()
                if round_number:  # the first round warms up
                    latencies[side] += taken
                    cpu[side] += cpu_time() - before
    without, with_hook = (total / len(latencies[0]) * 1e6 for total in cpu)
    slowdown = statistics.median(latencies[1]) / statistics.median(latencies[0])
    print(
        f"| {name} | {without:.0f} µs | {with_hook - without:.0f} µs "
        f"| {with_hook / without:.1f}× | {slowdown:.1f}× |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--requests", type=int, default=150, help="in each round")
    options = parser.parse_args()
    services = {
        "ASGI": asgi,
        "gRPC server, blocking": lambda guard: blocking_grpc(guard, None),
        "gRPC server, asyncio": lambda guard: asyncio_grpc(guard, None),
        "gRPC client, blocking": lambda guard: blocking_grpc(None, guard),
        "gRPC client, asyncio": lambda guard: asyncio_grpc(None, guard),
    }
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder, "peer")) as running:
        running.info  # noqa: B018
        peer = psutil.Process(running.process.pid)
        with Guard(home=running.home, timeout=30) as guard:

            async def on_asyncio() -> None:
                for name, service in services.items():
                    await compare(name, service, guard, peer, options)

            print(f"Load average {os.getloadavg()[0]:.1f}\n")
            print("| Hook | Bare CPU | Added CPU | CPU ratio | Median latency ratio |\n|---|---|---|---|---|")
            uvloop.run(on_asyncio())
            if find_spec("libp2p"):
                import trio

                trio.run(compare, "gossipsub", gossipsub, guard, peer, options)


if __name__ == "__main__":
    main()
