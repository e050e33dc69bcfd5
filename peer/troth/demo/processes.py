"""Starting and stopping peers and registries as child processes."""

import os
import select
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from troth.errors import PeerUnavailable

_START_TIMEOUT = 120.0
_STOP_TIMEOUT = 20.0


class Service:
    """`troth serve` or `troth-registry serve`. Its log is in a file beside its home."""

    def __init__(
        self,
        home: Path,
        flags: Sequence[str] = (),
        *,
        program: str = "troth",
        prefix: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """Returns at once, so that several can start together; `info` waits. `prefix` wraps the command."""
        self.home = home
        self.log = home.with_name(f"{home.name}.log")
        command = [*prefix, sys.executable, "-m", program, "serve", "--json", "--home", str(home), *flags]
        # The caller's own TROTH_ settings could point the child at a real network.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TROTH_")}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=inherited | dict(environment or {}),
            )

    @cached_property
    def info(self) -> dict[str, str]:
        """What the service printed once it was ready: `id`, and where it listens."""
        output = self.process.stdout
        assert output is not None
        poller = select.poll()
        poller.register(output, select.POLLIN)
        line = output.readline() if poller.poll(_START_TIMEOUT * 1000) else b""
        if not line:
            raise PeerUnavailable(f"{self.home.name} did not start: {self.log.read_text()[-2000:].strip()}")
        return msgspec.json.decode(line, type=dict[str, str])

    @property
    def id(self) -> str:
        return self.info["id"]

    @property
    def contact(self) -> str:
        return f"{self.id}@{self.info['listen']}"

    def stop(self) -> int:
        """Ask it to finish, and return its exit status."""
        self.process.terminate()
        try:
            return self.process.wait(_STOP_TIMEOUT)
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        if self.process.stdout:
            self.process.stdout.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
