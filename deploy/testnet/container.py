"""One replica of a Compose service, run from this machine's programs in namespaces of its own."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from deploy.testnet.wiring import Host

POSTGRES = ["sh", str(Path(__file__).with_name("postgres.sh"))]
_PRIVATE = ("var", "run")
"""The folders that a container has to itself. Volumes must be mounted below them."""
_TIMEOUT = 180  # seconds


def search_path() -> str:
    """This environment's programs come first, and Debian keeps PostgreSQL's off the PATH."""
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return os.pathsep.join(map(str, [Path(sys.executable).parent, *postgres, os.environ["PATH"]]))


def _unescaped(text: str) -> str:
    """`docker-compose config` leaves a literal dollar doubled."""
    return text.replace("$$", "$")


class Container:
    def __init__(self, name: str, service: Mapping[str, Any], host: Host, folder: Path) -> None:
        """`folder` holds what all containers share: `volumes`, and the files that go into /etc."""
        self.name = name
        self.host = host
        self.log = folder / f"{name}.log"
        self._service = service
        self._folder = folder
        self._root = folder / name
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._mounts = {
            mount["target"]: folder / "volumes" / mount["source"] for mount in service.get("volumes", ())
        }
        self.home = self._mounts.get("/var/lib/troth", self._root / "var/lib/troth")
        """Where this machine sees the peer's home. `troth.Client` works on it."""
        self._environment = {
            "PATH": search_path(),
            "TROTH_HOME": "/var/lib/troth",
            **{key: _unescaped(value) for key, value in service.get("environment", {}).items()},
        }

    def start(self) -> None:
        is_postgres = self._service.get("image", "").startswith("postgres:")
        command = POSTGRES if is_postgres else map(_unescaped, self._service["command"])
        script = "\n".join([*self._furnish(), f"exec {shlex.join(command)}"])
        # Each link of this chain dies with the one before, and a PID namespace dies with its first process.
        chain = ["ip", "netns", "exec", self.host.namespace, "setpriv", "--pdeathsig", "KILL"]
        chain += ["unshare", "--mount", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]
        with self.log.open("ab") as log:
            self._supervisor = subprocess.Popen(
                [*chain, "sh", "-ec", script],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._environment,
                start_new_session=True,
            )

    def _furnish(self) -> list[str]:
        for path in ("run", "var/lib/nginx", "var/log/nginx"):
            (self._root / path).mkdir(parents=True, exist_ok=True)
        steps = [["hostname", self.name]]
        for mount in self._service.get("volumes", ()):
            source, target = self._mounts[mount["target"]], self._root / mount["target"].lstrip("/")
            for path in (source, target):
                path.mkdir(parents=True, exist_ok=True)
            mode = "bind,ro" if mount.get("read_only") else "bind"
            steps.append(["mount", "-o", mode, str(source), str(target)])
        steps += [["mount", "--bind", str(f), f"/etc/{f.name}"] for f in (self._folder / "etc").iterdir()]
        steps += [["mount", "--no-mtab", "--rbind", str(self._root / name), f"/{name}"] for name in _PRIVATE]
        return [shlex.join(step) for step in steps]

    @property
    def process(self) -> psutil.Process | None:
        """The container's first process, while it runs."""
        if self._supervisor and self._supervisor.poll() is None:
            return next(iter(psutil.Process(self._supervisor.pid).children()), None)
        return None

    def run(self, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        """As `docker exec`."""
        if (process := self.process) is None:
            return subprocess.CompletedProcess(command, 1, "", f"{self.name} is not running")
        enter = ["nsenter", "--target", str(process.pid), "--net", "--mount", "--uts", "--pid"]
        return subprocess.run(
            [*enter, *command], env=self._environment, capture_output=True, text=True, timeout=_TIMEOUT
        )

    def await_condition(self, condition: str) -> None:
        """One of the conditions of `depends_on`."""
        assert self._supervisor is not None
        deadline = time.monotonic() + _TIMEOUT
        while condition != "service_started":
            status = self._supervisor.poll()
            met = (status == 0) if condition == "service_completed_successfully" else self._healthy()
            if met:
                return
            if status is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} never reached {condition}:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.3)

    def _healthy(self) -> bool:
        # Before then, the check would see this machine's files, or run beside a half-made container.
        with suppress(psutil.Error, OSError):
            if (process := self.process) and Path(f"/proc/{process.pid}/root/run").samefile(
                self._root / "run"
            ):
                _, *command = self._service.get("healthcheck", {}).get("test", ["CMD", "troth", "status"])
                return self.run(command).returncode == 0
        return False

    def stop(self) -> int:
        """SIGTERM. Returns the exit status."""
        assert self._supervisor is not None
        if process := self.process:
            process.terminate()
        return self._supervisor.wait(_TIMEOUT)

    def kill(self) -> None:
        if self._supervisor:
            with suppress(psutil.NoSuchProcess):
                (self.process or self._supervisor).kill()
            self._supervisor.wait()
