"""Troth's speed targets, beside Cerbos and an empty handler, in one run: python -m benchmarks.speed

Needs Linux, two idle cores, and wrk, h2load, npm and uv on the PATH.
"""

import argparse
import logging
import os
import tempfile
from pathlib import Path

from benchmarks.speed import doors, load, peers
from tests.support import Peers

PARTS = {
    part.__name__: part
    for part in (
        doors.beside_cerbos,
        peers.embedded,
        peers.first_check,
        peers.writes,
        peers.a_million,
        peers.commands,
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", action="append", choices=PARTS)
parser.add_argument("--subjects", type=int, default=100_000)
parser.add_argument("--seconds", type=int, default=8, help="how long each load runs")
options = parser.parse_args()

logging.disable(logging.WARNING)
os.sched_setaffinity(0, {load.LOAD_CORE})
print("| Work | Measured | Target | |\n|---|---|---|---|")
with tempfile.TemporaryDirectory() as folder, Peers(Path(folder)) as started:
    for name in options.only or PARTS:
        for work, figure, target, met in PARTS[name](started, options.subjects, options.seconds):
            print(
                f"| {work} | {figure} | {target} | {'' if met is None else 'met' if met else '**missed**'} |",
                flush=True,
            )
