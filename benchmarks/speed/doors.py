"""Checks through each door, beside Cerbos and an empty handler. Each function yields rows for the table."""

import random
import re
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import grpc
import httpx

import troth
from benchmarks.speed import cerbos, load
from benchmarks.speed.servers import quality
from tests.support import contact
from troth.home import Home
from troth.types import MAX_BATCH
from troth.v1 import local_pb2 as pb

WITNESSES = 20
SERVERS = [sys.executable, "-m", "benchmarks.speed.servers"]


def outcomes(numbers, rng):
    return [
        troth.Outcome(f"s{number}", "good" if rng.random() < quality(number) else "bad") for number in numbers
    ]


def record_all(peer, numbers, rng):
    for start in range(0, len(numbers), MAX_BATCH):
        peer.record_many(outcomes(numbers[start : start + MAX_BATCH], rng))


def check_request(token):
    return f'"GET", "/v1/check?subject=" .. s, {{Authorization = "Bearer {token}"}}'


@contextmanager
def arriving(home, subjects, per_second):
    """Outcomes in batches of 20, from 8 writers. Yields a function that gives the rate really reached."""
    stop, counts, began = threading.Event(), [], time.monotonic()

    def write(rng):
        due = time.monotonic()
        with troth.Client(home) as client:
            while not stop.wait((due := due + 8 * 20 / per_second) - time.monotonic()):
                counts.append(client.record_many(outcomes(rng.choices(range(subjects), k=20), rng)).recorded)

    writers = [threading.Thread(target=write, args=(random.Random(seed),)) for seed in range(8)]
    for writer in writers:
        writer.start()
    try:
        yield lambda: sum(counts) / (time.monotonic() - began)
    finally:
        stop.set()
        for writer in writers:
            writer.join()


def check_requests(count, subjects, rng):
    return [pb.CheckRequest(subject=f"s{rng.randrange(subjects)}") for _ in range(count)]


def batch_rate(address, token, subjects, seconds, rng):
    batches = [
        pb.CheckBatchRequest(checks=check_requests(100, subjects, rng)).SerializeToString()
        for _ in range(5000)
    ]
    return 100 * load.grpc_calls(address, "/troth.v1.Local/CheckBatch", batches, token, seconds)


def grpc_rates(address, token, subjects, seconds, rng):
    """Checks a second: unary, streamed, and in batches."""
    rates = []
    for name, checks in (("Check", 1), ("CheckStream", 200)):
        method = f"/troth.v1.Local/{name}"
        sent = [request.SerializeToString() for request in check_requests(checks, subjects, rng)]
        with grpc.insecure_channel(address) as channel:
            replies = channel.stream_stream(method)(
                iter(sent), metadata=[("authorization", f"Bearer {token}")]
            )
            assert len(list(replies)) == len(sent)
        rates.append(checks * load.grpc(address, method, sent, token, seconds))
    return [*rates, batch_rate(address, token, subjects, seconds, rng)]


@contextmanager
def home_with_witnesses(peers, name, subjects, rng):
    """A home with 0 to 4 own outcomes for each subject, and named witnesses that are running."""
    with ExitStack() as stack:
        witnesses = [
            contact(stack.enter_context(peers.embed(f"{name}-{number}", admit=[peers.id(name)])))
            for number in range(WITNESSES)
        ]
        home = peers.home(name, f'http = "127.0.0.1:0"\ngrpc = "127.0.0.1:0"\npeer = {witnesses}')
        with troth.Peer(home) as filling:
            record_all(filling, [n for turn in range(4) for n in range(subjects) if n % 5 > turn], rng)
        yield home


def warm_up(peer, subjects):
    for start in range(0, subjects, MAX_BATCH):
        peer.check_many(f"s{number}" for number in range(start, min(subjects, start + MAX_BATCH)))
    assert peer.status().recommendations == WITNESSES * subjects


def beside_cerbos(peers, subjects, seconds):
    rng = random.Random(2)
    rival = cerbos.measure(peers.folder, subjects, seconds)
    with load.server(*SERVERS, "empty") as empty:
        bare = load.http(empty["http"], check_request("0" * 64), subjects, seconds)
        bare_unary, bare_stream, bare_batch = grpc_rates(empty["grpc"], "0" * 64, subjects, seconds, rng)
    yield (
        f"Cerbos {rival.version}, HTTP",
        f"{rival.http.per_second:,.0f}/s, p99 {rival.http.p99_ms:.1f} ms",
        "",
        None,
    )
    yield "Cerbos, gRPC", f"{rival.grpc_per_second:,.0f}/s", "", None
    yield "empty handler, HTTP", f"{bare.per_second:,.0f}/s, p99 {bare.p99_ms:.1f} ms", "", None
    yield (
        "empty handler, gRPC unary, stream, batch",
        f"{bare_unary:,.0f}, {bare_stream:,.0f}, {bare_batch:,.0f}/s",
        "",
        None,
    )

    with ExitStack() as stack:
        home = stack.enter_context(home_with_witnesses(peers, "loaded", subjects, rng))
        peer = stack.enter_context(load.server(*SERVERS, "peer", home, subjects))
        client, token = stack.enter_context(troth.Client(home)), Home(home).read_token()
        warm_up(client, subjects)

        gate = f'"GET", "/v1/gate", {{Authorization = "Bearer {token}", ["Troth-Subject"] = s}}'
        for name, request, refused in (("check", check_request(token), 0), ("gate", gate, 0.2)):
            rate = load.http(peer["http"], request, subjects, seconds, refused)
            times, p99 = rate.per_second / rival.http.per_second, rate.p99_ms / rival.http.p99_ms
            yield f"HTTP {name}", f"{rate.per_second:,.0f}/s, {times:.1f}× Cerbos", "5×", times >= 5
            yield f"HTTP {name}, p99", f"{rate.p99_ms:.1f} ms, {p99:.2f} of Cerbos's", "0.25", p99 <= 0.25

        unary, stream, batch = grpc_rates(peer["grpc"], token, subjects, seconds, rng)
        share = unary / bare_unary
        yield "gRPC unary", f"{unary:,.0f}/s, {share:.0%} of the empty handler", "80%", share >= 0.8
        for name, rate, target in (("streamed", stream, 2), ("in batches of 100", batch, 20)):
            times = rate / rival.grpc_per_second
            yield f"gRPC {name}", f"{rate:,.0f}/s, {times:.1f}× Cerbos", f"{target}×", times >= target

        metrics = httpx.get(
            f"http://{peer['http']}/metrics", headers={"Authorization": f"Bearer {token}"}, trust_env=False
        )
        resident = float(re.search(r"^process_resident_memory_bytes (.+)", metrics.text, re.MULTILINE)[1])
        yield f"memory, holding {WITNESSES * subjects:,} words", f"{resident / 2**20:.0f} MB", "", None

        trip = load.median_seconds(client.check, [f"s{rng.randrange(subjects)}" for _ in range(5000)])
        share = trip / rival.client_seconds
        yield (
            "Client.check, round trip",
            f"{trip * 1e6:.0f} µs, {share:.2f} of Cerbos's client",
            "0.5",
            share <= 0.5,
        )

        with arriving(home, subjects, 2000) as reached:
            rate = load.http(peer["http"], check_request(token), subjects, seconds)
            written, times = reached(), rate.per_second / rival.http.per_second
        figure = f"{rate.per_second:,.0f}/s, {times:.1f}× Cerbos, with {written:,.0f} outcomes/s"
        yield "HTTP check while outcomes arrive", figure, "3× at 2,000", times >= 3 and written >= 1900

        with arriving(home, subjects, 200):
            batch = batch_rate(peer["grpc"], token, subjects, seconds, rng)
        figure = f"{batch:,.0f}/s, {batch / rival.grpc_per_second:.1f}× Cerbos"
        yield "gRPC in batches while 200 outcomes/s arrive", figure, "", None
