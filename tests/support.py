"""Real peers and registries for tests, and ways to talk to them as users do."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cached_property

import grpc
import httpx
import pytest

import troth
from troth.demo.processes import Service
from troth.home import Home
from troth.network.identity import Identity
from troth.v1.local_pb2_grpc import LocalStub

ANYWHERE = "127.0.0.1:0"

# The default deadline is for idle machines. Tests that are not about it must pass on a loaded one.
PATIENT = {"deadline": 5}
PATIENT_TOML = "[policy]\ndeadline = 5\n"

_reserved = []


def run(*arguments, program="troth", **options):
    """Run a command to its end."""
    command = [sys.executable, "-m", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=180, **options)


def eventually(condition, timeout=30):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(0.02)
    return result


def free_port():
    """For programs that cannot be told to pick their own.

    It stays bound, so the system gives it to nobody else. A server sets SO_REUSEADDR, and can still listen.
    """
    _reserved.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def needs(available, what):
    """Skip by name on a machine that lacks something. Under .ci/run, which installs it all, fail instead."""
    if not available:
        (pytest.fail if os.environ.get("TROTH_TESTS_SKIP_NOTHING") else pytest.skip)(f"needs {what}")
    return available


def program(name):
    """The path of an outside program."""
    return needs(shutil.which(name), f"{name} on the PATH")


def record(peer, subject, outcome, times=1, **fields):
    return peer.record_many(troth.Outcome(subject, outcome, **fields) for _ in range(times))


def states(peer):
    return {connection.witness: connection.state for connection in peer.status().connections}


def await_connection(peer, *witness_ids):
    eventually(lambda: all(states(peer).get(witness) == "connected" for witness in witness_ids))


class PeerProcess(Service):
    """`troth serve`, with each of its doors at hand."""

    @cached_property
    def client(self):
        self.info  # noqa: B018
        return troth.Client(self.home)

    @property
    def token(self):
        self.info  # noqa: B018
        return Home(self.home).read_token()

    @cached_property
    def http(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(
            base_url=f"http://{self.info['http']}", headers=headers, timeout=60, trust_env=False
        )

    @cached_property
    def channel(self):
        return grpc.insecure_channel(self.info["grpc"], [("grpc.enable_http_proxy", 0)])

    def rpc(self, method, request):
        return getattr(LocalStub(self.channel), method)(
            request, metadata=[("authorization", f"Bearer {self.token}")]
        )

    def cli(self, *arguments, **options):
        self.info  # noqa: B018
        return run(*arguments, "--home", self.home, **options)

    def json(self, *arguments):
        result = self.cli(*arguments, "--json")
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def kill(self):
        super().kill()
        for door in ("client", "http", "channel"):
            if door in vars(self):
                vars(self).pop(door).close()


class Peers(ExitStack):
    """Starts things under one folder, and ends them all. A name is a home, so reusing it is a restart."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def home(self, name, toml=None):
        home = Home(self.folder / name)
        home.create()
        if toml is not None:
            home.settings.write_text(toml)
        return home.path

    def id(self, name):
        return Identity.of(Home(self.home(name))).id

    def start(self, name="peer", *flags, toml=None, wait=True, **options):
        """A peer process on free ports; `flags` come last, so they win."""
        doors = ["--listen", ANYWHERE, "--http", ANYWHERE, "--grpc", ANYWHERE]
        process = self.enter_context(
            PeerProcess(self.home(name, toml), [*doors, *map(str, flags)], **options)
        )
        if wait:
            process.info  # noqa: B018
        return process

    def embed(self, name="peer", *, toml=None, **settings):
        """A peer in this process: the same sockets and store, and much quicker to start."""
        return self.enter_context(troth.Peer(self.home(name, toml), **{"listen": ANYWHERE} | settings))

    def registry(self, name="registry", *flags):
        flags = ["--listen", ANYWHERE, *map(str, flags)]
        service = self.enter_context(Service(self.home(name), flags, program="troth_registry"))
        service.info  # noqa: B018
        return service


def contact(peer):
    """How to name an embedded peer."""
    return f"{peer.id}@{peer.address}"
