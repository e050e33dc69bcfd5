"""What needs no rival: embedded and first checks, writes, a million subjects, and the command's start."""

import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import troth
from benchmarks.speed import load
from benchmarks.speed.doors import check_request, home_with_witnesses, outcomes, record_all, warm_up
from benchmarks.speed.servers import hold_hearsay
from tests.faults.floods import resident_megabytes
from tests.support import await_connection


def embedded(peers, subjects, seconds):
    rng = random.Random(3)
    with home_with_witnesses(peers, "embedded", subjects, rng) as home, troth.Peer(home) as peer:
        hold_hearsay(peer._core, subjects)
        warm_up(peer, subjects)

        def check_all(names):
            for name in names:
                peer.check(name)

        def each(before=lambda _: None):
            times = []
            for number in range(200):
                before(number)
                names = [f"s{rng.randrange(subjects)}" for _ in range(1000)]
                times.append(load.median_seconds(check_all, [names]))
            return statistics.median(times) / 1000

        warm = each()
        unscored = each(lambda _: peer.record("unheard of", "good"))
        scored = each(lambda number: peer.record(f"s{(10 * number + 1) % subjects}", "good"))
    yield "embedded Peer.check, warm", f"{warm * 1e6:.1f} µs", "10 µs", warm <= 10e-6
    yield "the same, first since an outcome", f"{unscored * 1e6:.1f} µs", "", None
    yield "the same, first since witnesses were scored", f"{scored * 1e6:.1f} µs", "", None


def first_check(peers, subjects, seconds):
    toml = f'admit = ["{peers.id("asker")}"]'
    witnesses = [peers.start(f"witness-{number}", toml=toml) for number in range(5)]
    for seed, witness in enumerate(witnesses):
        record_all(witness.client, [*range(600)] * 5, random.Random(seed))
    asker = peers.start(
        "asker", *(flag for w in witnesses for flag in ("--peer", w.contact)), prefix=load.ON_SERVER_CORE
    )
    await_connection(asker.client, *(witness.id for witness in witnesses))
    times = []
    for number in range(600):
        time.sleep(0.01)  # inside the default budget of asks
        began = time.perf_counter()
        if asker.client.check(f"s{number}").asked == 5:
            times.append(time.perf_counter() - began)
    assert len(times) > 500
    median = sorted(times)[len(times) // 2]
    for process in (asker, *witnesses):
        process.kill()
    yield "first check, asking 5 witnesses", f"p50 {median * 1000:.1f} ms", "3 ms", median <= 0.003


def writes(peers, subjects, seconds):
    rng = random.Random(4)
    with peers.start("writes", prefix=load.ON_SERVER_CORE) as peer:
        record_all(peer.client, range(subjects), rng)
        for writers in (1, 8):
            batches = [outcomes(rng.choices(range(subjects), k=100), rng) for _ in range(200 * seconds)]
            began = time.perf_counter()
            with ThreadPoolExecutor(writers) as pool:
                stored = sum(result.recorded for result in pool.map(peer.client.record_many, batches))
            rate = stored / (time.perf_counter() - began)
            yield (
                f"durable outcomes, batches of 100, {writers} at a time",
                f"{rate:,.0f}/s",
                "25,000",
                rate >= 25_000,
            )


def a_million(peers, subjects, seconds):
    rates = {}
    for size in (10_000, 1_000_000):
        name = f"size-{size}"
        with peers.start(name, prefix=load.ON_SERVER_CORE) as peer:
            record_all(peer.client, range(size), random.Random(5))
            filled = resident_megabytes(peer.process.pid)
            peer.stop()
        began = time.perf_counter()
        with peers.start(name, prefix=load.ON_SERVER_CORE) as peer:
            ready = time.perf_counter() - began
            assert peer.client.status().subjects == size
            rates[size] = load.http(peer.info["http"], check_request(peer.token), size, seconds).per_second
            memory = max(filled, resident_megabytes(peer.process.pid))
    share = rates[1_000_000] / rates[10_000]
    yield "1,000,000 subjects: memory", f"{memory:.0f} MB", "500 MB", memory <= 500
    yield "1,000,000 subjects: ready", f"{ready:.1f} s", "5 s", ready <= 5
    yield (
        "1,000,000 subjects: check rate",
        f"{rates[1_000_000]:,.0f}/s, {share:.0%} of that at 10,000",
        "80%",
        share >= 0.8,
    )


def commands(peers, subjects, seconds):
    program = Path(sys.executable).with_name("troth")
    with peers.start("commands") as peer:
        for name, arguments in (("check", ["check", "node", "--home", peer.home]), ("--help", ["--help"])):
            took = load.median_seconds(subprocess.check_output, [[program, *arguments]] * 15)
            yield f"troth {name}, whole process", f"{took * 1000:.0f} ms", "200 ms", took <= 0.2
