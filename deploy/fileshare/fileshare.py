"""A small peer-to-peer file-sharing service, in which Troth picks the provider of each chunk.

A manifest lists the hashes of a file's chunks. Like a torrent, it must come from someone you trust.
The providers need not be trusted: each chunk is checked against its hash, and that check is the outcome.
"""

import random
import socket
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Annotated

import msgspec
import typer
from typer import Option

import troth
from troth.addresses import Address, parse_address

CHUNK_BYTES = 64 * 1024
IN_PARALLEL = 4

app = typer.Typer(help=__doc__, add_completion=False, no_args_is_help=True)


class Manifest(msgspec.Struct):
    chunks: list[Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]]


def hashes(file: Path) -> Iterator[str]:
    with file.open("rb") as source:
        while chunk := source.read(CHUNK_BYTES):
            yield sha256(chunk).hexdigest()


@app.command()
def manifest(file: Path) -> None:
    """Print a file's manifest."""
    print(msgspec.json.encode(Manifest(list(hashes(file)))).decode())


@app.command()
def serve(
    files: Annotated[list[Path], typer.Argument(envvar="FILESHARE_FILES")],
    listen: Annotated[str, Option(envvar="FILESHARE_LISTEN", help="HOST:PORT")] = "127.0.0.1:8000",
    corrupt: Annotated[
        float,
        Option(envvar="FILESHARE_CORRUPT", min=0, max=1, help="For tests: the share of chunks to spoil"),
    ] = 0.0,
) -> None:
    """Serve the files' chunks at /chunks/HASH, and /healthz."""
    places = {
        f"/chunks/{digest}": (file, offset)
        for file in files
        for digest, offset in zip(hashes(file), count(0, CHUNK_BYTES))
    }

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            body = b""
            if place := places.get(self.path):
                with place[0].open("rb") as source:
                    source.seek(place[1])
                    body = source.read(CHUNK_BYTES)
                if random.random() < corrupt:
                    body = bytes([body[0] ^ 1]) + body[1:]
            self.send_response(200 if place or self.path == "/healthz" else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    address = parse_address(listen, "--listen")

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        request_queue_size = 128

    with Server(address, Handler) as server:
        print(f"Serving {len(places)} chunks on {Address(address.host, server.server_port)}", flush=True)
        server.serve_forever()


def fetch(provider: Address, digest: str, timeout: float) -> tuple[str, bytes]:
    """One attempt at a chunk: `good`, `bad`, `unreachable` or `refused`, and what came."""
    try:
        with closing(HTTPConnection(*provider, timeout=timeout)) as connection:
            connection.request("GET", f"/chunks/{digest}")
            # A socket's timeout starts again with each byte, so a provider could drip for ever.
            cutoff = Timer(timeout, hang_up, [connection.sock])
            cutoff.start()
            try:
                with connection.getresponse() as response:
                    if response.status != 200:
                        return "unreachable" if response.status >= 500 else "refused", b""
                    chunk = response.read(CHUNK_BYTES + 1)
                    # `length` is what Content-Length still promises. A broken chunked body raises instead.
                    cut_short = len(chunk) <= CHUNK_BYTES and response.length != 0 and not response.chunked
            finally:
                cutoff.cancel()
    except (OSError, HTTPException):
        return "unreachable", b""
    if sha256(chunk).hexdigest() == digest:
        return "good", chunk
    return "unreachable" if cut_short else "bad", b""


def hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def obtain(
    peer: troth.Client, context: str, providers: dict[str, Address], timeout: float, digest: str
) -> tuple[bytes, list[tuple[str, str]]]:
    """A chunk, from the best provider that delivers it, and how each attempt went."""
    candidates, attempts = list(providers), []
    while candidates and (provider := peer.choose(candidates, context).subject):
        outcome, chunk = fetch(providers[provider], digest, timeout)
        attempts.append((provider, outcome))
        if outcome != "refused":  # lacking a chunk, or denying us, is no misconduct
            peer.record(provider, outcome, context)
        if outcome == "good":
            return chunk, attempts
        candidates.remove(provider)
    failures = [*attempts, *((provider, "denied by Troth") for provider in candidates)]
    raise ConnectionError(f"nobody delivered chunk {digest[:12]}: {', '.join(map(' '.join, failures))}")


@app.command()
def download(
    manifest: Path,
    output: Path,
    provider: Annotated[list[str], Option(envvar="FILESHARE_PROVIDERS", help="HOST:PORT; repeat for each")],
    context: Annotated[str, Option(envvar="FILESHARE_CONTEXT")] = "download",
    timeout: Annotated[float, Option(envvar="FILESHARE_TIMEOUT", min=0.01, help="Seconds a chunk")] = 10.0,
    home: Annotated[Path | None, Option(envvar="TROTH_HOME", help="The Troth peer's home")] = None,
    address: Annotated[str | None, Option(envvar="FILESHARE_TROTH", help="Or its --http address")] = None,
    token: Annotated[str | None, Option(envvar="FILESHARE_TOKEN", help="And its token")] = None,
) -> None:
    """Download a file, and print as JSON what each provider delivered."""
    wanted = msgspec.json.decode(manifest.read_bytes(), type=Manifest)
    providers = {name: parse_address(name, "--provider") for name in provider}
    tally: dict[str, Counter[str]] = {name: Counter() for name in providers}
    with (
        troth.Client(home, address=address, token=token) as peer,
        TemporaryDirectory(dir=output.parent) as scratch,  # a failed download leaves `output` as it was
        ThreadPoolExecutor(IN_PARALLEL) as pool,
    ):
        with Path(scratch, "part").open("wb") as part:
            for chunk, attempts in pool.map(
                partial(obtain, peer, context, providers, timeout), wanted.chunks
            ):
                part.write(chunk)
                for name, outcome in attempts:
                    tally[name][outcome] += 1
        Path(scratch, "part").replace(output)
    print(msgspec.json.encode(tally).decode())


if __name__ == "__main__":
    try:
        app()
    except (troth.TrothError, OSError, msgspec.DecodeError) as error:
        print(f"fileshare: {error}", file=sys.stderr)
        sys.exit(2)
