"""What the console's listings cost a large peer, and how long checks wait meanwhile.

python -m benchmarks.console [SUBJECTS]
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import troth
from troth.demo.processes import Service
from troth.types import MAX_BATCH

REPEATS = 7


def timed(call, *arguments, **options):
    began = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - began)


def main(size):
    rng = random.Random(1)
    names = [f"node-{rng.getrandbits(48):012x}" for _ in range(size)]
    listings = {
        "first page": {},
        "last page": {"offset": size - 50},
        "search": {"search": "abc"},
        "denied": {"denied": True},
        "search, denied": {"search": "abc", "denied": True},
    }
    with TemporaryDirectory() as folder, Service(Path(folder) / "peer") as service:
        service.info  # noqa: B018
        with troth.Client(service.home, timeout=300) as peer, ThreadPoolExecutor(1) as pool:
            for start in range(0, size, MAX_BATCH):
                batch = names[start : start + MAX_BATCH]
                peer.record_many(troth.Outcome(name, rng.random() > 0.05, weight=5) for name in batch)

            def listing(filters):
                return [timed(peer.subjects, limit=50, **filters) for _ in range(REPEATS)]

            def report(name, work):
                checks = []
                while not work.done():
                    checks.append(timed(peer.check, names[0]))
                    time.sleep(0.001)
                took = median(work.result() or [0])
                p99 = quantiles(checks, n=100, method="inclusive")[98]
                print(f"{name:15} {took:7.0f} ms   checks: median {median(checks):.2f} ms, p99 {p99:.2f} ms")

            report("no listing", pool.submit(time.sleep, 2))
            for name, filters in listings.items():
                report(name, pool.submit(listing, filters))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
