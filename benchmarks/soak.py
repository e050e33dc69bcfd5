"""Twenty peers trade while others stop, crash, leave and join. Do memory, descriptors and tasks stay flat?

python -m benchmarks.soak [--minutes 10] [--peers 20]

Runs deploy/compose.yaml in network namespaces, so it needs root. Half of the peers are never disturbed,
and those are measured, with one of the two registry replicas. Exits with 1 if anything grew.
"""

import argparse
import random
import sys
import time
from itertools import cycle
from statistics import median
from typing import NamedTuple

import httpx
from prometheus_client.parser import text_string_to_metric_families

import troth
from deploy.testnet.network import exit_on_signals, running
from troth.cli.common import print_table
from troth.home import Home


class Usage(NamedTuple):
    megabytes: float
    descriptors: float
    threads: float
    tasks: float


FLAT = Usage(megabytes=3, descriptors=3, threads=3, tasks=4)
"""The growth allowed from the second fifth of a run to the last."""


def usage(container):
    process, tasks = container.process, 0
    if (home := Home(container.home)).socket.exists():
        with home.socket_path() as path, httpx.Client(transport=httpx.HTTPTransport(uds=path)) as client:
            headers = {"Authorization": f"Bearer {home.read_token()}"}
            page = client.get("http://localhost/metrics", headers=headers, timeout=60).text
        [tasks] = (
            f.samples[0].value for f in text_string_to_metric_families(page) if f.name == "troth_tasks"
        )
    return Usage(process.memory_info().rss / 1e6, process.num_fds(), process.num_threads(), tasks)


def churn(network, restless, rng):
    """Each step disturbs one container, and names how."""
    for event in cycle(["stop", "crash", "replace", "stop", "crash", "replace", "registry"]):
        place = rng.randrange(len(restless))
        container = network.containers["registry"][-1] if event == "registry" else restless[place]
        container.await_condition("service_healthy")
        if event == "crash":
            container.kill()
        elif status := container.stop():
            raise RuntimeError(f"{container.name} exited with {status}:\n{container.log.read_text()[-2000:]}")
        if event == "replace":
            restless[place] = network.add(container.name.partition("-")[0])
        else:
            container.start()
        yield event


def soak(network, seconds, *, pause=10):
    """Samples of usage by container, and the events."""
    honest, liars = network.containers["honest"], network.containers["liar"]
    half = len(honest) * 3 // 5
    watched = [*network.containers["gate"], *honest[:half], network.containers["registry"][0]]
    steps = churn(network, [*honest[half:], *liars], random.Random(0))
    samples, events = {container.name: [] for container in watched}, []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        events.append(next(steps))
        time.sleep(pause)
        for container in watched:
            samples[container.name].append(usage(container))
    return samples, events


def fifth(samples, number):
    part = samples[len(samples) * number // 5 : len(samples) * (number + 1) // 5]
    return Usage(*map(median, zip(*part, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--peers", type=int, default=20)
    arguments = parser.parse_args()
    liars = arguments.peers // 5

    exit_on_signals()
    with running(honest=arguments.peers - liars - 1, liar=liars) as network:
        samples, events = soak(network, arguments.minutes * 60)
        with troth.Client(network.containers["honest"][0].home) as peer:
            status, witnesses = peer.status(), peer.witnesses().witnesses
        errors = [
            line
            for log in network.folder.glob("*.log")
            for line in log.read_text().splitlines()
            if "+00:00 error " in line or "Traceback" in line
        ]

    rows, grew = [], False
    for name, taken in samples.items():
        fifths = [fifth(taken, number) for number in range(5)]
        # Each restart of the other replica sends its members, one connection each, to this one.
        room = FLAT._replace(descriptors=arguments.peers) if name.startswith("registry") else FLAT
        grew |= any(late - early > most for early, late, most in zip(fifths[1], fifths[4], room, strict=True))
        rows.append(
            [name, *(" ".join(f"{value:.4g}" for value in series) for series in zip(*fifths, strict=True))]
        )
    print_table(["container", *Usage._fields], rows, "Medians over each fifth of the run")
    connected = sum(connection.state == "connected" for connection in status.connections)
    print(f"\n{len(events)} events, of which {events.count('replace')} brought a new identity.")
    asked = sum(witness.asked for witness in witnesses)
    print(f"At the end one peer had {connected} witnesses connected, and had asked {asked} questions.")
    print(f"{len(errors)} errors were logged.", *errors[:10], sep="\n")
    return int(grew or bool(errors))


if __name__ == "__main__":
    sys.exit(main())
