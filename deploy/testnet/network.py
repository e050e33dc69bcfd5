"""The services of deploy/compose.yaml, started in their order."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from deploy.testnet.container import Container, search_path
from deploy.testnet.wiring import Wiring

COMPOSE_FILE = Path(__file__).parents[1] / "compose.yaml"
_PROGRAMS = ("docker-compose", "initdb", "ip", "nft", "nginx", "nsenter", "setpriv", "unshare")


def lacking() -> list[str]:
    """What this machine would need to run the test network."""
    missing = [name for name in _PROGRAMS if not shutil.which(name, path=search_path())]
    may_unshare = "unshare" not in missing and not subprocess.call(
        ["unshare", "--net", "--mount", "true"], stderr=subprocess.DEVNULL
    )
    return missing if os.geteuid() == 0 and may_unshare else ["root", *missing]


def read_services() -> dict[str, Any]:
    """As Compose itself reads them, with anchors, variables and short forms spelt out."""
    command = ["docker-compose", "--file", str(COMPOSE_FILE), "config", "--format", "json"]
    return dict(json.loads(subprocess.check_output(command))["services"])


class Network:
    def __init__(self, folder: Path, wiring: Wiring) -> None:
        self.folder = folder
        self.wiring = wiring
        self.services = read_services()
        self.containers: dict[str, list[Container]] = {service: [] for service in self.services}
        self._made = 0
        (folder / "etc").mkdir()
        (folder / "etc/nsswitch.conf").write_text("hosts: files\n")

    def up(self, scale: Mapping[str, int]) -> None:
        order = TopologicalSorter({name: s.get("depends_on", {}) for name, s in self.services.items()})
        for name in order.static_order():
            service = self.services[name]
            for needed, how in service.get("depends_on", {}).items():
                for container in self.containers[needed]:
                    container.await_condition(how["condition"])
            for _ in range(scale.get(name, service.get("deploy", {}).get("replicas", 1))):
                self.add(name)
        for name, containers in self.containers.items():
            if not self.services[name].get("healthcheck", {}).get("disable"):
                for container in containers:
                    container.await_condition("service_healthy")

    def add(self, name: str) -> Container:
        """Start one more replica of a service, at an address of its own."""
        service = self.services[name]
        sharing = service.get("network_mode", "").removeprefix("service:")
        host = self.containers[sharing][0].host if sharing else self.wiring.add_host()
        self._made += 1
        container = Container(f"{name}-{self._made}", service, host, self.folder)
        self.containers[name].append(container)
        # Only ever appended to, since running containers have this very file mounted.
        with (self.folder / "etc/hosts").open("a") as hosts:
            hosts.write(f"{host.address} {container.name} {name}\n")
        self.wiring.callback(container.kill)
        container.start()
        return container


@contextmanager
def running(**scale: int) -> Iterator[Network]:
    """The network, ready. `scale` gives replicas by service. On leaving, nothing of it remains."""
    if missing := lacking():
        raise SystemExit(f"The test network needs {', '.join(missing)}.")
    with TemporaryDirectory(prefix="troth-testnet-") as folder, Wiring() as wiring:
        network = Network(Path(folder), wiring)
        if unknown := scale.keys() - network.services.keys():
            raise SystemExit(f"There is no service {unknown.pop()}; there are {', '.join(network.services)}.")
        network.up(scale)
        yield network


def exit_on_signals() -> None:
    """Let SIGTERM and a closed terminal unwind the stack, as Ctrl-C does, so that the namespaces go."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
