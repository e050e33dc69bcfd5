import json
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.hooks.servers import answering, listening

PROGRAM = [sys.executable, Path(__file__).parents[2] / "deploy/fileshare/fileshare.py"]
CHUNKS = 40


def fileshare(*arguments):
    return subprocess.run([*PROGRAM, *map(str, arguments)], capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    film = tmp_path_factory.mktemp("fileshare") / "film"
    film.write_bytes(random.Random(1).randbytes(CHUNKS * 65536 - 7))
    film.with_suffix(".json").write_text(fileshare("manifest", film).stdout)
    return film


@pytest.fixture(scope="module")
def providers(film):
    """An honest one and a corrupt one."""
    with ExitStack() as stack:
        started = []
        for share in "01":
            command = [*PROGRAM, "serve", film, "--listen", "127.0.0.1:0", "--corrupt", share]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
            started.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield [process.stdout.readline().split()[-1] for process in started]


@pytest.fixture
def download(film, peer, guard, tmp_path):
    def run(*providers, timeout=60):
        flags = [f"--provider={provider}" for provider in providers]
        flags += ["--home", peer.home, "--context", guard.context, "--timeout", timeout]
        return fileshare("download", film.with_suffix(".json"), tmp_path / "copy", *flags)

    return run


def test_a_corrupt_provider_spoils_nothing_and_is_soon_passed_over(
    film, providers, download, recorded, tmp_path
):
    honest, corrupt = providers
    tally = json.loads(download(honest, corrupt).stdout)
    assert (tmp_path / "copy").read_bytes() == film.read_bytes()
    assert recorded(honest) == ["good"] * CHUNKS
    assert recorded(corrupt) == ["bad"] * tally[corrupt].get("bad", 0)
    assert len(recorded(corrupt)) <= 8


def test_only_a_wrong_chunk_is_misconduct_and_a_failed_download_changes_nothing(
    providers, download, recorded, tmp_path
):
    behaviours = [
        (answering(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n"), set()),
        (answering(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"), {"unreachable"}),
        (answering(b"HTTP/1.1 200 OK\r\nContent-Length: 65536\r\n\r\ncut short"), {"unreachable"}),
        (answering(b"HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n" + bytes(70_000)), {"bad"}),
        (answering(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"), {"bad"}),
    ]
    (tmp_path / "copy").write_text("as it was")
    with ExitStack() as stack:
        expected = {stack.enter_context(listening(handle)): outcomes for handle, outcomes in behaviours}
        expected[providers[1]] = {"bad"}
        result = download(*expected)
    assert result.returncode == 2 and "nobody delivered chunk" in result.stderr
    assert {provider: set(recorded(provider)) for provider in expected} == expected
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("copy", "as it was")]


def test_a_provider_that_drips_is_cut_off(download, recorded):
    def drip(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        while True:
            connection.sendall(b"x")
            time.sleep(0.05)

    with listening(drip) as provider:
        assert download(provider, timeout=0.3).returncode == 2
    assert set(recorded(provider)) == {"unreachable"}
