"""The files in deploy/, run by the real proxies as an ordinary user, before a service that echoes."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from tests.support import eventually, free_port, program

DEPLOY = Path(__file__).parents[2] / "deploy"
# Neither Debian nor conda-forge has Envoy, so its config is tested only where this holds the path of one.
ENVOY = os.environ.get("TROTH_TESTS_ENVOY")
PROXIES = ["nginx", "caddy", "traefik", *(["envoy"] if ENVOY else [])]
BALANCER = "127.9.9.9"
NOBODY = 65534

# The edits that docs/proxies.md tells an operator to make.
FAIL_OPEN = {
    "nginx": {"include troth/fail-closed.conf": "include troth/fail-open.conf"},
    "caddy": {"import fail-closed.caddy": "import fail-open.caddy"},
    "envoy": {"failure_mode_allow: false": "failure_mode_allow: true"},
}
BALANCED = {
    "nginx": {"# include troth/load-balancer.conf": "include troth/load-balancer.conf"},
    "caddy": {"# import load-balancer.caddy": "import load-balancer.caddy"},
    "traefik": {"# forwardedHeaders": "forwardedHeaders"},
    "envoy": {"xff_num_trusted_hops: 0": "xff_num_trusted_hops: 1"},
}
# The shipped waits are for idle machines. Past one, a proxy that fails open would let a denied client in.
PATIENT = {
    f"timeout{separator}{seconds}s": f"timeout{separator}30s"
    for separator in (" ", ": ")
    for seconds in (1, 2)
}
CONTEXT = {
    "nginx": ("context=default", "context={}", "&responses={}"),
    "caddy": ("import troth default", "import troth {}", "&responses={}"),
    "traefik": ("context=default", "context={}", "&responses={}"),
    "envoy": ("context: default", "context: {}", ", responses: {}"),
}


class _Echo(BaseHTTPRequestHandler):
    """Answers /status/N with N, and always with the request that it got."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = [(name.lower(), value) for name, value in self.headers.items()]
        echo = json.dumps({"path": self.path, "headers": headers, "size": len(body)}).encode()
        wanted = re.match(r"/status/(\d+)", self.path)
        self.send_response(int(wanted[1]) if wanted else 200)
        self.send_header("Content-Length", str(len(echo)))
        self.end_headers()
        self.wfile.write(echo)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def echo_service():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port
        server.shutdown()


class Reply(NamedTuple):
    status: int
    text: str
    """Headers and body."""
    body: bytes

    def seen(self, header):
        """What the service got under this name, read as CGI and WSGI would."""
        return [value for name, value in json.loads(self.body)["headers"] if name.replace("_", "-") == header]


class Proxy(NamedTuple):
    name: str
    port: int
    folder: Path
    process: subprocess.Popen

    @property
    def log(self):
        return self.folder / "access.log"

    def get(self, client, path="/", headers=None, body=None):
        """A request from the loopback address `client`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, 30, (client, 0))
        try:
            connection.request("POST" if body else "GET", path, body, headers or {})
            reply = connection.getresponse()
            content = reply.read()
            return Reply(reply.status, f"{reply.headers}{content}", content)
        finally:
            connection.close()


def _command(name, folder):
    if name == "envoy":
        flags = ["--disable-hot-restart", "--concurrency", "1", "--file-flush-interval-msec", "20"]
        return [ENVOY, "-c", folder / "envoy.yaml", *flags]
    flags = {
        "nginx": ["-c", folder / "nginx.conf", "-g", "daemon off;"],
        "caddy": ["run", "--config", folder / "Caddyfile"],
        "traefik": ["--configFile", folder / "traefik.yml"],
    }
    return [program(name), *flags[name]]


def _places(name, folder, port, service, peer):
    """Ports, paths and addresses."""
    door = peer.info["grpc" if name == "envoy" else "http"].rpartition(":")[2]
    scratch = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    return {
        "listen 8080": f"listen 127.0.0.1:{port}",
        ":8080 {": f":{port} {{\n\tbind 127.0.0.1",
        '":8080"': f'"127.0.0.1:{port}"',
        "0.0.0.0, port_value: 8080": f"127.0.0.1, port_value: {port}",
        "8000": str(service),
        "7401": door,
        "7402": door,
        "7409": str(free_port()),
        "192.0.2.10": BALANCER,
        f"/var/log/{name}": str(folder),
        "/etc/traefik": str(folder),
        "/run/": f"{folder}/",
        "include troth/http.conf;": f"include troth/http.conf; {scratch}",
    }


def _rewrite(folder, edits):
    pattern = re.compile("|".join(map(re.escape, edits)))
    for file in folder.rglob("*"):
        if file.is_file():
            file.write_text(pattern.sub(lambda match: edits[match[0]], file.read_text()))


@contextmanager
def running(
    name, peer, service, *, token=None, fail_open=False, balanced=False, context=None, responses=None
):
    token = token or peer.token
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="troth-proxy-") as scratch:
        folder, port = Path(scratch), free_port()
        command = _command(name, folder)
        shutil.copytree(DEPLOY / name, folder, dirs_exist_ok=True)
        edits = (
            _places(name, folder, port, service, peer) | PATIENT | {"Bearer TROTH_TOKEN": f"Bearer {token}"}
        )
        environment = {"HOME": scratch, "TROTH_TOKEN": token}
        if fail_open:
            edits |= FAIL_OPEN.get(name, {})
            environment["TROTH_FAIL_OPEN"] = "true"
        if balanced:
            edits |= BALANCED[name]
            environment["TROTH_PROXIES"] = BALANCER
        if context:
            old, new, listing = CONTEXT[name]
            edits[old] = new.format(context) + (listing.format(responses) if responses else "")
        _rewrite(folder, edits)

        user = {}
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        # Through a descriptor, since the program may lie where that user cannot look.
        with (folder / "output").open("w") as output, open(command[0], "rb") as binary:
            process = subprocess.Popen(
                command,
                executable=f"/proc/self/fd/{binary.fileno()}",
                pass_fds=[binary.fileno()],
                stdout=output,
                stderr=output,
                env=environment,
                cwd=folder,
                start_new_session=True,
                **user,
            )
        try:
            proxy = Proxy(name, port, folder, process)
            eventually(lambda: _ready(proxy))
            yield proxy
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _ready(proxy):
    assert proxy.process.poll() is None, (proxy.folder / "output").read_text()
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", proxy.port)):
            return False
    return proxy.get("127.0.0.2").status != 404  # Traefik listens before it has routes
