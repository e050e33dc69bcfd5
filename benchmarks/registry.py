"""What a join and a refresh cost the registry, as its membership grows.

python -m benchmarks.registry [--postgres URL]

URL must name an empty database. Requests go through the whole handler, signatures and commit included, but
not through TLS. A refresh is a settled peer's: it looks up 128 members and samples 2. A join samples 64.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from troth.cli.common import print_table
from troth.network.identity import Identity
from troth.network.records import MAX_SAMPLE
from troth.v1 import registry_pb2 as pb
from troth_registry.roster import Roster
from troth_registry.service import Registry

SIZES = (200, 1_000, 10_000)
TIMED = 200
LOOKUPS = 128


def measure(database):
    rng, key, members = random.Random(0), Identity(), []

    def call(member, **fields):
        """Milliseconds that passed, and those that this process computed."""
        record = member.sign(pb.PeerRecord(id=member.id, addresses=["peer.example:7400"]))
        signed = member.sign(pb.RefreshRequest(registry=key.id, record=record, **fields))
        wall, cpu = time.perf_counter(), time.process_time()
        registry.refresh(signed)
        return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)

    def join(sample):
        members.append(Identity())
        return call(members[-1], join_token=token, sample=sample)

    with Roster(database) as roster:
        if roster.everyone():
            raise SystemExit("That database has members already. Give an empty one.")
        registry = Registry(key, roster, lease=3600, open_to_all=False)
        token = roster.issue_token(time.time(), 3600, uses=max(SIZES) + TIMED)
        for size in SIZES:
            while len(members) < size:
                join(sample=0)
            refreshes = [
                call(rng.choice(members), lookup=[m.id for m in rng.sample(members, LOOKUPS)], sample=2)
                for _ in range(TIMED)
            ]
            joins = [join(MAX_SAMPLE) for _ in range(TIMED)]
            yield size, *map(median, zip(*joins, strict=True)), *map(median, zip(*refreshes, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--postgres", metavar="URL")
    url = parser.parse_args().postgres
    with tempfile.TemporaryDirectory() as folder:
        databases = {"SQLite": Path(folder, "registry.db")} | ({"PostgreSQL": url} if url else {})
        rows = [(name, *row) for name, database in databases.items() for row in measure(database)]
    columns = ["database", "members", "join ms", "join CPU ms", "refresh ms", "refresh CPU ms"]
    print_table(columns, rows, "Medians")


if __name__ == "__main__":
    main()
