"""Partition, packet loss, registry down and a peer that crashes: deadlines, trust and healing.

python -m benchmarks.network_faults [--seconds 45]

Runs deploy/compose.yaml in network namespaces, so it needs root. The `gate` peer, which has no history of its
own, learns whose word holds. Under each fault it goes on checking strangers and recording what they do.
"""

import argparse
import time
from contextlib import ExitStack
from itertools import count
from statistics import quantiles
from typing import NamedTuple

import troth
from deploy.testnet.network import exit_on_signals, running
from troth.cli.common import print_table
from troth.engine.verdicts import ANSWERS_MISSING
from troth.errors import PeerUnavailable

_LESSONS = 120
_DEALS_A_WITNESS = 15
_PATIENCE = 120


class Fault(NamedTuple):
    name: str
    partition: bool = False
    loss: int = 0
    registry_down: bool = False


EVERYTHING = Fault("all at once", partition=True, loss=30, registry_down=True)
FAULTS = [
    Fault("none"),
    Fault("partition", partition=True),
    Fault("30% loss", loss=30),
    Fault("registry down", registry_down=True),
    EVERYTHING,
]


class Result(NamedTuple):
    check_seconds: list[float]
    unanswered: int
    """Checks that went without an answer that they wanted."""
    honest_denied: int
    reliability_lost: float
    """The most that any honest witness lost."""
    healed_after: float
    """From the end of the fault until every peer is joined, and connected to every other."""
    warned_after: float
    """From the end of the fault until the observer denies a subject that turned bad during it."""


def seconds_until(condition, began):
    while not condition():
        if time.monotonic() - began > _PATIENCE:
            raise TimeoutError(f"{condition.__name__} is still false after {_PATIENCE} s")
        time.sleep(0.1)
    return time.monotonic() - began


class Trial(ExitStack):
    def __init__(self, network):
        super().__init__()
        self.network = network
        self.honest, self.liars = network.containers["honest"], network.containers["liar"]
        [self.gate] = network.containers["gate"]
        everyone = [self.gate, *self.honest, *self.liars]
        self.peers = {container: self.enter_context(troth.Client(container.home)) for container in everyone}
        self.observer = self.peers[self.gate]
        self.honest_ids = {self.peers[container].status().id for container in self.honest}
        self.names = (f"stranger-{number}" for number in count())

    def whole(self):
        try:
            statuses = [peer.status() for peer in self.peers.values()]
        except PeerUnavailable:
            return False
        ids = {status.id for status in statuses}
        return all(
            status.registry == "joined"
            and ids - {status.id} <= {c.witness for c in status.connections if c.state == "connected"}
            for status in statuses
        )

    def witnessed(self, behaviour):
        """Every witness deals with these subjects; `behaviour` says which are good."""
        for container in (*self.honest, *self.liars):
            lies = container in self.liars
            self.peers[container].record_many(
                troth.Outcome(subject, good != lies)
                for subject, good in behaviour.items()
                for _ in range(_DEALS_A_WITNESS)
            )

    def learn(self):
        seconds_until(self.whole, time.monotonic())
        lessons = {next(self.names): number % 3 > 0 for number in range(_LESSONS)}
        self.witnessed(lessons)
        for subject, good in lessons.items():
            self.observer.check(subject)
            self.observer.record(subject, good)

    def reliabilities(self):
        return {
            w.witness: w.reliability
            for w in self.observer.witnesses().witnesses
            if w.witness in self.honest_ids
        }

    def suffer(self, fault, seconds):
        """Under any fault, one honest peer also crashes and starts again."""
        turncoat, *strangers = (next(self.names) for _ in range(1 + int(seconds * 10)))
        self.witnessed(dict.fromkeys([turncoat, *strangers], True))
        self.observer.check(turncoat)
        before, registries = self.reliabilities(), self.network.containers["registry"]

        # The observer keeps the liars for company, and loses every honest witness.
        cut_off = [container.host for container in (self.gate, *self.liars)] if fault.partition else []
        self.network.wiring.impair(cut_off=cut_off, loss=fault.loss)
        for registry in registries if fault.registry_down else ():
            registry.kill()
        self.witnessed({turncoat: False})
        if fault.partition or fault.loss or fault.registry_down:
            self.honest[0].kill()
            self.honest[0].start()

        times, decisions = [], []
        for subject in strangers:
            began = time.monotonic()
            decisions.append(self.observer.check(subject))
            times.append(time.monotonic() - began)
            if decisions[-1].allow:
                self.observer.record(subject, "good")
            time.sleep(max(0, began + 0.1 - time.monotonic()))

        self.network.wiring.impair()
        for registry in registries if fault.registry_down else ():
            registry.start()
        ended = time.monotonic()

        def warned():
            return not self.observer.check(turncoat).allow

        warned_after, healed_after = seconds_until(warned, ended), seconds_until(self.whole, ended)
        after = self.reliabilities()
        return Result(
            times,
            sum(ANSWERS_MISSING in decision.reason for decision in decisions),
            sum(not decision.allow for decision in decisions),
            max(0.0, *(before[witness] - after[witness] for witness in before)),
            healed_after,
            warned_after,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=45, help="how long each fault lasts")
    seconds = parser.parse_args().seconds

    exit_on_signals()
    rows = []
    with running(honest=4, liar=2) as network, Trial(network) as trial:
        trial.learn()
        for fault in FAULTS:
            times, *rest = trial.suffer(fault, seconds)
            percentiles = quantiles(times, n=100)
            milliseconds = (round(1000 * t) for t in (percentiles[49], percentiles[98], max(times)))
            rows.append([fault.name, len(times), *milliseconds, *rest])
    print_table(["fault", "checks", "p50 ms", "p99 ms", "most ms", *Result._fields[1:]], rows)


if __name__ == "__main__":
    main()
