"""`troth watch` on a real log: whom its defaults deny, and how long a million lines take.

Run: python -m benchmarks.watch DATA_FOLDER. The folder holds access.log, from Elastic's examples.
"""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import troth
from troth.demo.processes import Service
from troth.detectors.access_log.lines import read_line
from troth.traffic.allowance import GOOD_PER_MINUTE, Allowance
from troth.traffic.statuses import Hit, Rater, parse_rules


def denied(log: Path, home: Path) -> None:
    """Checks after every bad outcome, since a later success or second chance would hide a denial."""
    rater, allowance = Rater(parse_rules()), Allowance(GOOD_PER_MINUTE)
    lines = log.read_bytes().splitlines()
    with troth.Peer(home) as peer:

        def gets_denied(hit: Hit) -> bool:
            outcome, weight = rater.rate(hit) or (None, 0)
            if outcome == "bad" or (outcome == "good" and allowance.take(hit.subject, hit.time)):
                peer.record(hit.subject, outcome, weight=weight)
            return outcome == "bad" and not peer.check(hit.subject)

        refused = {hit.subject for line in lines if (hit := read_line(line, [], now=0)) and gets_denied(hit)}
        print(f"ever denied, of {len({line.split()[0] for line in lines}):,} addresses: {sorted(refused)}")

        strangers = (f"192.0.2.{number}" for number in count())
        for name, status in (("failed logins", 401), ("missing pages", 404)):
            for successes in (0, 1000):
                subject = next(strangers)
                for tries in range(1, 1000):
                    for _ in range(successes):
                        gets_denied(Hit(subject, 0, 200, "GET /"))
                    if gets_denied(Hit(subject, 0, status, f"GET /{tries}")):
                        break
                print(f"{name} in a minute until denied, with {successes} successes before each: {tries}")


def timed(log: Path, scratch: Path) -> None:
    content, big = log.read_bytes(), scratch / "big.log"
    with big.open("wb") as file:
        for year in range(1971, 2021):
            for month in (b"May", b"Oct"):
                file.write(content.replace(b"/May/2015:", b"/%b/%d:" % (month, year)))
    with Service(scratch / "timed") as peer:
        peer.info  # noqa: B018
        began = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "troth", "watch", big, "--once", "--home", peer.home], check=True
        )
        wall, watcher = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    both = resource.getrusage(resource.RUSAGE_CHILDREN)
    own = watcher.ru_utime + watcher.ru_stime
    print(f"{wall:.0f} s; CPU: watcher {own:.1f} s, peer {both.ru_utime + both.ru_stime - own:.1f} s")
    print(f"the watcher's peak memory: {watcher.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        timed(Path(sys.argv[1], "access.log"), Path(folder))
        denied(Path(sys.argv[1], "access.log"), Path(folder, "denied"))
