import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import grpc
import pytest

from tests.hooks.echo import DIRECT, KINDS, SERVERS, call, echo_server, start
from tests.hooks.servers import cable, soon
from troth.hooks import Guard
from troth.hooks.grpc_server import client_address


@pytest.fixture(params=SERVERS)
def flavor(request):
    return request.param


@asynccontextmanager
async def dial(address):
    """A blocking channel, which always tells the server's status."""
    with grpc.insecure_channel(address, DIRECT) as channel:
        yield channel


def account(context):
    return dict(context.invocation_metadata())["account"]


async def test_each_ending_has_its_outcome(flavor, guard, recorded):
    endings = {
        "hello": ("OK", ["good"]),
        "report": ("OK", ["bad"]),
        "set_code": ("INVALID_ARGUMENT", ["bad"]),
        "UNAUTHENTICATED": ("UNAUTHENTICATED", ["bad"]),
        "NOT_FOUND": ("NOT_FOUND", []),
        "INTERNAL": ("INTERNAL", ["own_fault"]),
        "crash": ("UNKNOWN", ["own_fault"]),
    }
    cases = [(kind, order) for kind in KINDS for order in endings]
    async with (
        echo_server(flavor, guard, subject=account) as echo,
        dial(echo.address) as channel,
    ):
        codes = {case: await call(channel, *case, metadata=[("account", " ".join(case))]) for case in cases}
    found = {case: (codes[case], recorded(" ".join(case))) for case in cases}
    assert found == {case: endings[case[1]] for case in cases}


async def test_a_denied_caller_reaches_no_method_and_earns_no_outcome(flavor, peer, guard, recorded):
    peer.client.deny("127.0.0.1", "inner")
    forged = [("troth-subject", "203.0.113.9"), ("x-forwarded-for", "203.0.113.9")]
    with Guard("inner", home=peer.home, timeout=30) as inner:
        async with (
            echo_server(flavor, guard, inner) as echo,
            dial(echo.address) as channel,
        ):
            for kind in KINDS:
                assert await call(channel, kind, "hello", metadata=forged) == "PERMISSION_DENIED"
            missing = channel.unary_unary("/Echo/missing").future(b"")
            assert await asyncio.to_thread(missing.code) == grpc.StatusCode.UNIMPLEMENTED
    assert echo.seen == recorded() == []


async def test_with_the_peer_down_only_exempt_methods_run(flavor, tmp_path):
    async with (
        echo_server(flavor, Guard(home=tmp_path), exempt=["/Echo/unary_unary"]) as echo,
        dial(echo.address) as channel,
    ):
        assert [await call(channel, kind, "hello") for kind in KINDS] == ["OK", *["UNAVAILABLE"] * 3]


async def test_a_timeout_is_unreachable(flavor, guard, recorded):
    # On an asyncio server, gRPC itself never frees a blocking generator that outlives its deadline.
    kinds = KINDS[::2] if flavor == "blocking methods on asyncio" else KINDS
    async with (
        echo_server(flavor, guard, subject=account) as echo,
        dial(echo.address) as channel,
    ):
        # A call whose deadline passes before its method starts shows nothing, so allow as long as that takes.
        for timeout in (0.5, 4, 32):
            accounts = [f"{kind} in {timeout}" for kind in kinds]
            calls = [
                call(channel, kind, "outlast", timeout=timeout, metadata=[("account", name)])
                for kind, name in zip(kinds, accounts, strict=True)
            ]
            assert set(await asyncio.gather(*calls)) == {"DEADLINE_EXCEEDED"}
            if set(accounts) <= echo.outlasting:
                break
    await soon(lambda: all(map(recorded, accounts)))
    assert [recorded(name) for name in accounts] == [["unreachable"]] * len(kinds)


async def test_a_dropped_connection_counts_once(flavor, guard, recorded):
    async with echo_server(flavor, guard) as echo:
        with cable(echo.address) as (relay, cut):
            async with grpc.aio.insecure_channel(relay, DIRECT) as channel:
                uploads = [channel.stream_unary("/Echo/stream_unary")() for _ in range(8)]
                for upload in uploads:
                    await upload.write(b"upload")
                await soon(lambda: len(echo.seen) == 8)
                cut()
                await soon(recorded)
    # gRPC may tell a method that its upload has ended before it tells why.
    assert sorted(recorded()) in (["unreachable"], ["bad"], ["bad", "unreachable"])
    assert guard.admit("127.0.0.1").allow


async def test_a_caller_on_a_unix_socket_needs_a_subject(flavor, guard, tmp_path_factory):
    path = f"unix:{tmp_path_factory.mktemp('s')}/s"
    async with echo_server(flavor, guard, listen=path), grpc.aio.insecure_channel(path, DIRECT) as channel:
        assert await start(channel, "unary_unary", "hello").code() == grpc.StatusCode.PERMISSION_DENIED


@pytest.mark.parametrize("spelling", ["ipv6:%5B2001:db8::1%5D:4000", "ipv6:[2001:db8::1]:4000"])
def test_an_ipv6_caller_is_its_address(spelling):
    assert client_address(SimpleNamespace(peer=lambda: spelling)) == "2001:db8::1"
