"""Killing a peer at random moments while writers retry. The long form is benchmarks/crashes.py."""

import itertools
import random
import threading
import time
from collections import Counter
from typing import NamedTuple

import troth
from tests.support import PATIENT_TOML, contact, record
from troth.home import Home

SUBJECTS = [f"node-{number}" for number in range(200)]


class Tally(NamedTuple):
    acknowledged: int
    retried: int
    lost: int
    doubled: int
    decisions_that_differ: int
    """Between the checkpoint with the log's tail, and the log alone."""


def crash_repeatedly(peers, kills, seed=1):
    rng = random.Random(seed)
    witness = peers.embed("witness", admit=[peers.id("peer")])
    for subject in SUBJECTS:
        record(witness, subject, quality(subject), 8)
    toml = f'admit = ["{contact(witness)}"]\n{PATIENT_TOML}'
    home, numbers, stop = peers.home("peer", toml), itertools.count(), threading.Event()
    acknowledged, retried = [], []

    def write(rng):
        with troth.Client(home) as client:
            while not stop.is_set():
                batch = [
                    troth.Outcome(subject, rng.random() < quality(subject), id=str(next(numbers)))
                    for subject in rng.choices(SUBJECTS, k=rng.choice([1, 1, 10, 100]))
                ]
                while True:
                    try:
                        client.check(batch[0].subject)
                        retried.append(client.record_many(batch).duplicates)
                        break
                    except troth.PeerUnavailable:
                        time.sleep(0.02)
                acknowledged.extend((outcome.subject, outcome.id) for outcome in batch)

    writers = [threading.Thread(target=write, args=(random.Random(n),), daemon=True) for n in range(3)]
    for writer in writers:
        writer.start()
    for kill in range(kills):
        peer = peers.start(wait=False)
        if kill % 5 == 4:  # during start-up
            time.sleep(rng.uniform(0, 1))
        else:
            peer.info  # noqa: B018
            time.sleep(rng.uniform(0, 0.3))
        if kill % 5 == 1:  # a clean stop first, so that there is a checkpoint for the tail to follow
            peer.stop()
            peer = peers.start()
            time.sleep(rng.uniform(0, 0.3))
        peer.kill()
    peer = peers.start()
    stop.set()
    for writer in writers:
        writer.join()
    peer.kill()

    assert Home(home).checkpoint.exists()
    witness.close()
    from_checkpoint, stored = read_back(peers)
    Home(home).checkpoint.unlink()
    from_log, _ = read_back(peers)
    expected = Counter(acknowledged)
    counted = sum(decision[-1] for decision in from_checkpoint[: len(SUBJECTS)])
    return Tally(
        len(acknowledged),
        sum(retried),
        max((expected - stored).total(), len(acknowledged) - counted),
        max((stored - expected).total(), counted - len(acknowledged)),
        sum(not same(*pair) for pair in zip(from_checkpoint, from_log, strict=True)),
    )


def quality(subject):
    return 0.1 if subject.endswith("3") else 0.75 if subject.endswith("7") else 0.97


def read_back(peers):
    with peers.embed() as peer:
        decisions = [
            (d.allow, d.trust, d.outcomes) for d in peer.check_many([*SUBJECTS, "stranger"]).decisions
        ]
        decisions += [(w.proven, w.reliability, 0) for w in peer.witnesses().witnesses]
        stored, cursor = Counter(), ""
        while cursor is not None:
            page = peer.export(cursor)
            stored.update((outcome.subject, outcome.id) for outcome in page.outcomes)
            cursor = page.next
    return decisions, stored


def same(one, other):
    """Trust fades a little in the seconds between the two readings."""
    return (one[0], one[2]) == (other[0], other[2]) and abs(one[1] - other[1]) < 1e-3
