"""Run deploy/compose.yaml in network namespaces until Ctrl-C. Needs root."""

import argparse
import time
from contextlib import suppress

from deploy.testnet.network import exit_on_signals, running
from troth.cli.common import print_table


def replicas(text: str) -> tuple[str, int]:
    service, _, number = text.partition("=")
    return service, int(number)


parser = argparse.ArgumentParser("python -m deploy.testnet", description=__doc__)
parser.add_argument("--scale", type=replicas, action="append", default=[], metavar="SERVICE=N")
parser.add_argument("--minutes", type=float, default=60, help="stop after this long (default: 60)")
arguments = parser.parse_args()

exit_on_signals()
with suppress(KeyboardInterrupt), running(**dict(arguments.scale)) as network:
    everyone = [container for containers in network.containers.values() for container in containers]
    print_table(
        ["container", "address", "namespace", "home"],
        [(c.name, c.host.address, c.host.namespace, c.home if c.home.exists() else "") for c in everyone],
    )
    print(
        f"\nLogs are in {network.folder}. Try: troth witnesses --home {network.containers['gate'][0].home}",
        flush=True,
    )
    time.sleep(arguments.minutes * 60)
