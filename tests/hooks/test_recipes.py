"""The recipes in docs/hooks.md, as they stand there."""

import re
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import grpc
import httpx
import pytest

from tests.hooks.echo import DIRECT, call, echo_server
from tests.hooks.servers import serving
from tests.support import eventually, needs
from troth.hooks import Guard

PAGE = Path(__file__).parents[2] / "docs/hooks.md"


@pytest.fixture
def recipe(peer, monkeypatch):
    monkeypatch.setenv("TROTH_HOME", str(peer.home))
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    monkeypatch.setitem(Guard.__init__.__kwdefaults__, "timeout", 30)  # the default is for idle machines

    def run(heading):
        names = {}
        exec(re.search(rf"## {heading}\n.*?```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
        return SimpleNamespace(**names)

    return run


def test_asgi(recipe):
    with serving(recipe("ASGI").app) as address, httpx.Client(trust_env=False, timeout=60) as http:
        login = f"http://{address}/login"
        assert http.post(login, content="sesame").text == "Welcome"
        eventually(lambda: http.post(login, content="guess").status_code == 403)


async def test_grpc_server(recipe, peer):
    peer.client.deny("127.0.0.1", "rpc")
    made = recipe("gRPC server")
    blocking, awaiting = made.blocking_server(), made.asyncio_server()

    async def hello(request, _):
        return request

    ports = []
    for server, method in ((blocking, lambda request, _: request), (awaiting, hello)):
        methods = {"unary_unary": grpc.unary_unary_rpc_method_handler(method)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", methods)])
        ports.append(server.add_insecure_port("127.0.0.1:0"))
    blocking.start()
    await awaiting.start()
    try:
        for port in ports:
            async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", DIRECT) as channel:
                assert await call(channel, "unary_unary", "hello") == "PERMISSION_DENIED"
    finally:
        blocking.stop(None)
        await awaiting.stop(None)


async def test_grpc_client(recipe, peer):
    made = recipe("gRPC client")
    async with echo_server("asyncio") as echo, made.asyncio_channel(echo.address) as awaiting:
        with made.blocking_channel(echo.address) as blocking:
            for channel in (awaiting, blocking):
                assert await call(channel, "unary_unary", "hello") == "OK"
    eventually(lambda: peer.client.check(echo.address, "storage").outcomes == 2)


def test_gossipsub(recipe, peer):
    needs(find_spec("libp2p"), "the libp2p extra")
    import trio

    from tests.hooks.gossip import network

    async def story():
        async with network(2) as (node, author):
            recipe("gossipsub").protect(node.pubsub)
            await author.join(node)
            for data in (b"spam", b"news of the day"):
                await author.publish(data, to=node)
            assert node.delivered() == [b"news of the day"]
            eventually(lambda: peer.client.check(author.id, "gossip").outcomes == 2)

    trio.run(story)
