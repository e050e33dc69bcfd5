"""The demo's plot. A newcomer joins six peers, half of them liars, and is told nothing of who is who.

A liar is an ordinary peer whose service records the opposite of what happened.
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from troth.client.blocking import Client
from troth.demo.processes import Service
from troth.errors import PeerUnavailable
from troth.home import Home
from troth.types import Decision, Outcome

WITNESSES = ("honest-1", "honest-2", "honest-3", "liar-1", "liar-2", "liar-3")
_LEARNING_SUBJECTS = 90
_STRANGERS = 60
_DEALS_A_WITNESS = 15
_DEALS_A_SUBJECT = 4
_SECONDS_TO_CONNECT = 60
_SECONDS_TO_WARN = 3
# Eight processes share one machine. If it is busy, witnesses would miss the default deadline.
_NEWCOMERS_SETTINGS = "[policy]\ndeadline = 5\n"

Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Wraps a stage's steps to show its progress."""


class Subject(NamedTuple):
    name: str
    cheats: bool

    def deal(self, rng: random.Random) -> bool:
        return rng.random() < (0.1 if self.cheats else 0.97)


class WitnessResult(Struct):
    name: str
    lies: bool
    reliability: float
    proven: bool


class Results(Struct):
    peers: int
    cheats: int
    cheats_refused_on_hearsay: int
    honest: int
    honest_admitted: int
    witnesses: list[WitnessResult]
    checks: int
    asks: int
    asks_saved: int
    """Against asking every witness at every check."""
    warning_seconds: float | None
    """From witnesses catching an admitted subject to the newcomer denying it; None if it never did."""
    seconds: float


def play(folder: Path, stack: ExitStack, seed: int, track: Track) -> Results:
    """Everything started is entered on `stack`."""
    began, rng = time.monotonic(), random.Random(seed)
    services = _start_network(folder, stack, track)
    peers = {name: stack.enter_context(Client(service.home)) for name, service in services.items()}
    newcomer = peers["newcomer"]
    _await_connections(newcomer, track)

    subjects = [
        Subject(f"node-{number}", number % 3 == 0) for number in range(_LEARNING_SUBJECTS + _STRANGERS)
    ]
    rng.shuffle(subjects)
    learning, strangers = subjects[:_LEARNING_SUBJECTS], subjects[_LEARNING_SUBJECTS:]
    for name in track(WITNESSES, "Six peers deal with the subjects; three record lies"):
        _gather_history(peers[name], name, subjects, rng)

    checks: list[Decision] = []
    for subject in track(learning, "The newcomer trades, and learns whose word holds"):
        for _ in range(_DEALS_A_SUBJECT):
            checks.append(newcomer.check(subject.name))
            if checks[-1].allow:
                newcomer.record(subject.name, subject.deal(rng))

    met = {s: newcomer.check(s.name) for s in track(strangers, "It judges subjects that it has never met")}
    checks += met.values()
    admitted = [subject for subject, decision in met.items() if decision.allow and not subject.cheats]
    warning = None
    for turncoat in track(admitted[:1], "An admitted subject turns bad elsewhere"):
        warning = _time_warning(Subject(turncoat.name, cheats=True), peers, rng)

    by_id = {summary.witness: summary for summary in newcomer.witnesses().witnesses}
    standing = {name: by_id[services[name].id] for name in WITNESSES}
    asks = sum(decision.asked for decision in checks)
    return Results(
        peers=len(peers),
        cheats=sum(subject.cheats for subject in strangers),
        cheats_refused_on_hearsay=sum(s.cheats and not d.allow and d.outcomes == 0 for s, d in met.items()),
        honest=sum(not subject.cheats for subject in strangers),
        honest_admitted=len(admitted),
        witnesses=[WitnessResult(name, _lies(name), w.reliability, w.proven) for name, w in standing.items()],
        checks=len(checks),
        asks=asks,
        asks_saved=len(checks) * len(WITNESSES) - asks,
        warning_seconds=warning,
        seconds=time.monotonic() - began,
    )


def _lies(name: str) -> bool:
    return name.startswith("liar")


def _start_network(folder: Path, stack: ExitStack, track: Track) -> dict[str, Service]:
    names, anywhere = (*WITNESSES, "newcomer"), ["--listen", "127.0.0.1:0"]
    for home in track([folder / "registry"], "A registry starts and issues a join token"):
        registry = stack.enter_context(Service(home, anywhere, program="troth_registry"))
        flags = [*anywhere, "--registry", registry.contact, "--join", _join_token(home, len(names))]
    newcomer = Home(folder / "newcomer")
    newcomer.create()
    newcomer.settings.write_text(_NEWCOMERS_SETTINGS)
    services = {name: stack.enter_context(Service(folder / name, flags)) for name in names}
    for name in track(names, "Seven peer processes start and join"):
        services[name].info  # noqa: B018 (reading it waits until the peer is ready)
    return services


def _join_token(registry: Path, uses: int) -> str:
    # The empty --database keeps the caller's environment from naming a real registry's.
    flags = ["--home", str(registry), "--uses", str(uses), "--database", ""]
    return subprocess.check_output(
        [sys.executable, "-m", "troth_registry", "token", *flags], text=True
    ).strip()


def _await_connections(newcomer: Client, track: Track) -> None:
    deadline = time.monotonic() + _SECONDS_TO_CONNECT
    for wanted in track(range(1, len(WITNESSES) + 1), "The newcomer connects to each, over TLS"):
        while sum(c.state == "connected" for c in newcomer.status().connections) < wanted:
            if time.monotonic() > deadline:
                raise PeerUnavailable(
                    f"the demo's peers did not connect: {'; '.join(newcomer.status().problems)}"
                )
            time.sleep(0.05)


def _gather_history(peer: Client, name: str, subjects: Sequence[Subject], rng: random.Random) -> None:
    deals = [subject for _ in range(_DEALS_A_WITNESS) for subject in subjects]
    peer.record_many(Outcome(subject.name, subject.deal(rng) != _lies(name)) for subject in deals)


def _time_warning(turncoat: Subject, peers: dict[str, Client], rng: random.Random) -> float | None:
    began = time.monotonic()
    for name in WITNESSES:
        _gather_history(peers[name], name, [turncoat], rng)
    while time.monotonic() - began < _SECONDS_TO_WARN:
        if not peers["newcomer"].check(turncoat.name).allow:
            return time.monotonic() - began
        time.sleep(0.005)
    return None
