"""A flood of one-off subjects, ten times the memory cap's worth. The long form is benchmarks/flood.py."""

import re
import time
from pathlib import Path
from typing import NamedTuple

import troth
from tests.support import await_connection, contact, record

REGULARS = [f"regular-{number}" for number in range(50)]
CHEATS = [f"cheat-{number}" for number in range(50)]


class Aftermath(NamedTuple):
    most_subjects: int
    megabytes: list[float]
    """Resident memory after each cap's worth."""
    asks_a_second: float
    regulars_kept: int
    cheats_still_denied: int
    override_kept: bool
    newcomers_admitted: float


def resident_megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def flood(peers, cap, toml=""):
    witness = peers.embed("witness", admit=[peers.id("peer")])
    peer = peers.start("peer", "--peer", contact(witness), toml=toml)
    client = peer.client
    await_connection(client, witness.id)
    for regular, cheat in zip(REGULARS, CHEATS, strict=True):
        record(client, regular, "good", 20)
        record(client, cheat, "bad", 9)
    client.deny("banned")

    began, asks, subjects, megabytes = time.monotonic(), 0, [], []
    for wave in range(10):
        for start in range(0, cap, 1000):
            names = [f"one-off-{wave}-{number}" for number in range(start, start + 1000)]
            asks += sum(decision.asked for decision in client.check_many(names[::4]).decisions)
            client.record_many(troth.Outcome(name, number % 4 == 0) for number, name in enumerate(names))
        subjects.append(client.status().subjects)
        megabytes.append(resident_megabytes(peer.process.pid))
    seconds = time.monotonic() - began

    newcomers = client.check_many(f"newcomer-{number}" for number in range(1000)).decisions
    return Aftermath(
        max(subjects),
        megabytes,
        asks / seconds,
        sum(decision.allow and decision.outcomes == 20 for decision in client.check_many(REGULARS).decisions),
        sum(not decision.allow for decision in client.check_many(CHEATS).decisions),
        not client.check("banned").allow,
        sum(map(bool, newcomers)) / len(newcomers),
    )
