import asyncio
from contextlib import asynccontextmanager

import grpc
import pytest

from tests.hooks.echo import DIRECT, KINDS, STATUS_LOST, call, echo_server, start
from tests.hooks.servers import cable, soon
from troth.hooks import Guard
from troth.hooks.grpc_client import ClientInterceptor, Refused, async_client_interceptors


@pytest.fixture(params=["blocking", "asyncio"])
def dial(request):
    @asynccontextmanager
    async def channel_to(address, *guards, subject="server"):
        if request.param == "blocking":
            with grpc.insecure_channel(address, DIRECT) as channel:
                yield grpc.intercept_channel(
                    channel, *(ClientInterceptor(guard, subject) for guard in guards)
                )
        else:
            hooks = [hook for guard in guards for hook in async_client_interceptors(guard, subject)]
            async with grpc.aio.insecure_channel(address, DIRECT, interceptors=hooks) as channel:
                yield channel
                await asyncio.gather(*(task for hook in hooks for task in hook._watching))

    return channel_to


@pytest.fixture
async def echo():
    async with echo_server("asyncio") as echo:
        yield echo


async def test_each_ending_has_its_outcome(dial, echo, guard, recorded):
    endings = {
        "OK": ["good"],
        "DATA_LOSS": ["bad"],
        "UNAVAILABLE": ["unreachable"],
        "INVALID_ARGUMENT": ["own_fault"],
        "NOT_FOUND": [],
    }
    cases = [(kind, code) for kind in KINDS for code in endings]
    for kind, code in cases:
        async with dial(echo.address, guard, subject=kind + code) as channel:
            assert await call(channel, kind, "hello" if code == "OK" else code) == code
    assert {case: recorded("".join(case)) for case in cases} == {case: endings[case[1]] for case in cases}


async def test_a_server_that_turns_an_upload_away_has_done_no_wrong(dial, echo, guard, recorded):
    async with dial(echo.address, guard) as channel:
        for _ in range(40):
            upload = iter([b"turn away", *[bytes(100_000)] * 50])
            sending = channel.stream_unary("/Echo/stream_unary")
            with pytest.raises(grpc.RpcError):
                await (
                    asyncio.to_thread(sending, upload)
                    if isinstance(channel, grpc.Channel)
                    else sending(upload)
                )
    assert recorded("server") == []
    assert len(echo.seen) == 40


async def test_a_failing_server_is_no_longer_called(dial, echo, guard, recorded):
    async with dial(echo.address, guard) as channel:
        while await call(channel, "unary_unary", "crash") == "UNKNOWN":
            assert len(await soon(lambda: recorded("server"))) < 20
        sent = len(echo.seen)
        assert {await call(channel, kind, "hello") for kind in KINDS} == {"PERMISSION_DENIED"}
        with pytest.raises(Refused) as refusal:
            await start(channel, "unary_unary", "hello")
    assert refusal.value.visit.decision.rule == "own_evidence"
    assert len(echo.seen) == sent
    assert recorded("server") == ["bad"] * sent


async def test_neither_troths_denial_is_an_outcome(dial, echo, peer, guard, recorded):
    with Guard("both", home=peer.home, timeout=30) as other:
        peer.client.deny("127.0.0.1", "both")
        peer.client.deny("server", "both")
        async with echo_server("asyncio", other) as wary, dial(wary.address, guard) as channel:
            assert {await call(channel, kind, "hello") for kind in KINDS} - {STATUS_LOST} == {
                "PERMISSION_DENIED"
            }
        async with dial(echo.address, guard, other) as channel:
            assert {await call(channel, kind, "hello") for kind in KINDS} == {"PERMISSION_DENIED"}
    assert recorded("server") == []


async def test_with_the_peer_down_nothing_is_sent_or_blamed(dial, echo, guard, recorded, tmp_path):
    async with dial(echo.address, guard, Guard(home=tmp_path)) as channel:
        assert {await call(channel, kind, "hello") for kind in KINDS} == {"UNAVAILABLE"}
    assert echo.seen == recorded("server") == []


async def test_a_timeout_is_unreachable(dial, echo, guard, recorded):
    async with dial(echo.address, guard) as channel:
        assert await call(channel, "unary_stream", "wait", timeout=0.05) == "DEADLINE_EXCEEDED"
    assert recorded("server") == ["unreachable"]


async def test_a_dropped_connection_counts_once(dial, echo, guard, recorded):
    with cable(echo.address) as (relay, cut):
        async with dial(relay, guard) as channel:
            calls = asyncio.gather(*(call(channel, kind, "wait") for kind in KINDS))
            await soon(lambda: len(echo.seen) == 4)
            cut()
            assert set(await calls) == {"UNAVAILABLE"}
    assert recorded("server") == ["unreachable"]


async def test_every_success_counts(dial, echo, guard, recorded):
    async with dial(echo.address, guard) as channel:
        for _ in range(25):
            await call(channel, "unary_unary", "hello")
    assert recorded("server") == ["good"] * 25


async def test_our_own_mistakes_and_cancellations_are_not_the_servers(echo, guard, recorded):
    def mistakes(channel):
        for method, request in [
            (channel.unary_unary("/Echo/unary_unary", request_serializer=str.encode), 1),
            (channel.stream_unary("/Echo/stream_unary"), (1 / 0 for _ in "a")),
        ]:
            with pytest.raises(grpc.RpcError):
                method(request)
        assert channel.unary_unary("/Echo/unary_unary").future(b"wait").cancel()
        assert start(channel, "unary_stream", "wait").cancel()

    with grpc.insecure_channel(echo.address, DIRECT) as channel:
        await asyncio.to_thread(mistakes, grpc.intercept_channel(channel, ClientInterceptor(guard, "server")))
    assert set(recorded("server")) == {"own_fault"}


async def test_an_abandoned_stream_is_still_cancelled(guard, recorded):
    async with echo_server("asyncio", guard) as echo:
        with grpc.insecure_channel(echo.address, DIRECT) as plain:
            channel = grpc.intercept_channel(plain, ClientInterceptor(guard, "server"))
            await asyncio.to_thread(lambda: next(start(channel, "unary_stream", "wait")))
            assert await soon(recorded) == ["unreachable"]
