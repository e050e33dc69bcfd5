"""`troth watch` on a real log: whom its defaults deny, and how long a million lines take.

Run: python benchmarks/watch.py DATA_FOLDER. The folder holds access.log, from Elastic's examples.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import troth
from troth.demo.processes import Service
from troth.detectors.access_log import GOOD_PER_MINUTE
from troth.detectors.access_log.lines import read_line
from troth.detectors.access_log.rules import Rater, parse_rules


def denied(log: Path, home: Path) -> None:
    """Checks after every bad outcome, since a later success or second chance would hide a denial."""
    rater, subjects, refused = Rater(parse_rules(()), GOOD_PER_MINUTE, {}), set(), set()
    with troth.Peer(home) as peer:
        for line in log.read_bytes().splitlines():
            hit = read_line(line, [])
            subjects.add(hit.subject)
            if rating := rater.rate(hit, hit.time):
                peer.record(hit.subject, rating[0], weight=rating[1])
                if rating[0] == "bad" and not peer.check(hit.subject):
                    refused.add(hit.subject)
        print(f"ever denied, of {len(subjects):,} addresses: {sorted(refused)}")

        for number, (name, status) in enumerate((("failed logins", 401), ("missing pages", 404)), 1):
            for successes in (0, 1000):
                subject, tries = f"192.0.{successes % 7}.{number}", 0
                base = hit._replace(subject=subject)
                while peer.check(subject) and tries < 1000:
                    tries += 1
                    failure = base._replace(status=status, request=str(tries))
                    for each in [base._replace(status=200)] * successes + [failure]:
                        if rating := rater.rate(each, each.time):
                            peer.record(subject, rating[0], weight=rating[1])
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
