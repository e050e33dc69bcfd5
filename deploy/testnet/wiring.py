"""Network namespaces on one bridge, and faults between them. Nothing here has a route to anywhere else."""

import os
import subprocess
from collections.abc import Collection
from contextlib import ExitStack
from ipaddress import ip_network
from typing import NamedTuple

SUBNET = ip_network("10.74.0.0/16")


class Host(NamedTuple):
    namespace: str
    address: str


def _ip(*arguments: str) -> None:
    subprocess.run(["ip", *arguments], check=True)


class Wiring(ExitStack):
    """The bridge has a namespace of its own, so the machine's interfaces and rules are never touched."""

    def __init__(self) -> None:
        super().__init__()
        self.hosts: list[Host] = []
        self._prefix = f"troth-{os.urandom(4).hex()}"
        self._addresses = SUBNET.hosts()
        self._switch = ""

    def _namespace(self, name: str) -> str:
        _ip("netns", "add", namespace := f"{self._prefix}-{name}")
        self.callback(_ip, "netns", "delete", namespace)
        return namespace

    def add_host(self) -> Host:
        if not self._switch:
            self._switch = self._namespace("switch")
            _ip("-n", self._switch, "link", "add", "bridge", "up", "type", "bridge")
        port = f"host{len(self.hosts)}"
        host = Host(self._namespace(port), str(next(self._addresses)))
        far_end = ("peer", "name", "eth0", "netns", host.namespace)
        _ip("-n", self._switch, "link", "add", port, "up", "master", "bridge", "type", "veth", *far_end)
        _ip("-n", host.namespace, "address", "add", f"{host.address}/{SUBNET.prefixlen}", "dev", "eth0")
        for link in ("lo", "eth0"):
            _ip("-n", host.namespace, "link", "set", link, "up")
        self.hosts.append(host)
        return host

    def impair(self, *, cut_off: Collection[Host] = (), loss: int = 0) -> None:
        """Replace the faults in force: `cut_off` reach only each other, and `loss` percent of packets vanish.

        Packets are dropped as they arrive, so the sender is told nothing. With no arguments, it heals.
        """
        for host in self.hosts:
            across = [other.address for other in self.hosts if (other in cut_off) != (host in cut_off)]
            rules = [f"ip saddr {{ {', '.join(across)} }} drop"] if across else []
            rules += [f"numgen random mod 100 < {loss} drop"] if loss else []
            chain = "; ".join(["type filter hook input priority 0", "iifname lo accept", *rules])
            script = f"flush ruleset\ntable ip faults {{ chain input {{ {chain}; }}; }}\n"
            command = ["ip", "netns", "exec", host.namespace, "nft", "--file", "-"]
            subprocess.run(command, input=script, text=True, check=True)
