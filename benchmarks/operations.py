"""Time each operation through each interface, on a usual store and on ten times that.

python -m benchmarks.operations [SUBJECTS]
"""

import logging
import random
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import troth
from tests.support import PATIENT, Peers, contact
from troth.models.catalog import MODELS
from troth.types import MAX_BATCH
from troth.v1 import local_pb2 as pb

OUTCOMES_A_SUBJECT = 5
rng = random.Random(7)


def name(number):
    return (
        f"198.{18 + number // 65536}.{number // 256 % 256}.{number % 256}" if number % 2 else f"node-{number}"
    )


def fill(peer, subjects):
    numbers = rng.sample(range(subjects), subjects) * OUTCOMES_A_SUBJECT
    for start in range(0, len(numbers), MAX_BATCH):
        some = numbers[start : start + MAX_BATCH]
        peer.record_many(troth.Outcome(name(n), rng.random() < (0.95 if n % 9 else 0.3)) for n in some)


def timed(call, times=1):
    """The median, in a unit that suits it."""
    took = []
    for _ in range(times):
        began = time.perf_counter()
        call()
        took.append(time.perf_counter() - began)
    seconds = statistics.median(took)
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 0)) if seconds >= pair[1])
    return f"{seconds / (size or 1e-6):.3g} {unit}"


def operations(peers, subjects):
    peer, empty = peers.start(f"peer-{subjects}"), peers.start(f"empty-{subjects}")
    client, table, backup = peer.client, peers.folder / "own.csv", peers.folder / "backup"
    fill(client, subjects)

    def anyone():
        return name(rng.randrange(subjects))

    def several():
        return [anyone() for _ in range(20)]

    def command(on, *arguments):
        result = on.cli(*arguments)
        assert result.returncode < 2, result.stderr

    for work, call, times in (
        ("`record`, one outcome: Python", lambda: client.record(anyone(), "good"), 300),
        ("`explain`: Python", lambda: client.explain(anyone()), 300),
        ("`explain`: gRPC", lambda: peer.rpc("Explain", pb.CheckRequest(subject=anyone())), 300),
        ("`explain`: command", lambda: command(peer, "explain", anyone()), 5),
        ("`choose` among 20: Python", lambda: client.choose(several()), 300),
        ("`choose` among 20: gRPC", lambda: peer.rpc("Choose", pb.ChooseRequest(subjects=several())), 300),
        ("`history`: Python", lambda: client.history(anyone()), 300),
        ("`status`: Python", client.status, 100),
        ("`/metrics`", lambda: peer.http.get("/metrics").raise_for_status(), 100),
        ("`deny`: Python", lambda: client.deny(anyone()), 100),
        ("`list`: command", lambda: command(peer, "list"), 3),
        ("`list --denied`: command", lambda: command(peer, "list", "--denied"), 1),
        ("`list --limit 0`: command", lambda: command(peer, "list", "--limit", "0"), 1),
        ("`export`: command", lambda: command(peer, "export", table), 1),
        ("`import`: command", lambda: command(empty, "import", table), 1),
        ("`backup`: command", lambda: command(peer, "backup", backup), 1),
        ("`forgive SUBJECT`: Python", lambda: client.forgive(anyone()), 100),
        ("`forgive --since`, all marks: command", lambda: command(peer, "forgive", "--since", "1h"), 1),
    ):
        yield work, timed(call, times)
    peer.kill()
    empty.kill()


def check_next(peer, names):
    peer.check(next(names))


def models(peers):
    """Each on a live peer that holds five witnesses' words about 2,000 subjects."""
    toml = f"admit = {[peers.id(model) for model in MODELS]}"
    witnesses = [peers.embed(f"witness-{number}", toml=toml) for number in range(5)]
    for witness in witnesses:
        fill(witness, 2000)
    for model in MODELS:
        settings = {"policy": PATIENT | {"model": model}, "limits": {"asks_per_second": 1e6}}
        with peers.embed(model, peer=[contact(witness) for witness in witnesses], **settings) as peer:
            names = [name(number) for number in range(0, 2000, 2)]
            peer.check_many(names)
            outcomes = [troth.Outcome(subject, rng.random() < 0.9) for subject in names]
            recording = timed(partial(peer.record_many, outcomes))
            peer.check_many(names)
            peer.record(names[0], "good")
            first, again = (timed(partial(check_next, peer, iter(names)), len(names)) for _ in range(2))
            yield model, first, again, recording


logging.disable(logging.WARNING)
usual = int(sys.argv[1]) if sys.argv[1:] else 20_000
with tempfile.TemporaryDirectory() as folder, Peers(Path(folder)) as started:
    small, large = (list(operations(started, size)) for size in (usual, 10 * usual))
    print(f"| Work | {usual:,} subjects | {10 * usual:,} subjects |\n|---|---|---|")
    for (work, first), (_, second) in zip(small, large, strict=True):
        print(f"| {work} | {first} | {second} |")
    print("\n| Model | first check since an outcome | the same again | 1,000 outcomes |\n|---|---|---|---|")
    for row in models(started):
        print(f"| {' | '.join(row)} |", flush=True)
