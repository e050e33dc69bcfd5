"""A disk that stops taking writes, and then recovers."""

import os
import resource
import subprocess
from contextlib import contextmanager

import pytest

import troth
from tests.support import Peers, eventually, needs, program, record


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


@contextmanager
def full(peer):
    ballast = peer.home.with_name("ballast")
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(4096))
    yield "disk is full"
    ballast.unlink()


@contextmanager
def read_only(peer):
    files = [peer.home / "store.db", peer.home / "store.db-wal"]
    needs(succeeds(program("chattr"), "+i", *files), "root, and a file system with immutable files")
    try:
        yield "SQLITE_IOERR_WRITE"
    finally:
        subprocess.run(["chattr", "-i", *files], check=True)


@contextmanager
def failing(peer):
    """Every write past a file's first kilobyte fails."""
    needs(hasattr(resource, "prlimit"), "Linux")
    limits = resource.prlimit(peer.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(peer.process.pid, resource.RLIMIT_FSIZE, (1024, limits[1]))
    yield "disk I/O error"
    resource.prlimit(peer.process.pid, resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def disk(tmp_path, fault):
    if fault is not full:
        yield tmp_path
        return
    needs(
        os.geteuid() == 0 and succeeds("mount", "-t", "tmpfs", "-o", "size=8m", "none", tmp_path),
        "root, to mount",
    )
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


@pytest.mark.parametrize("fault", [full, read_only, failing])
def test_writes_are_refused_with_the_cause_while_checks_answer_and_it_recovers(disk, fault):
    with Peers(disk) as peers:
        peer = peers.start()
        client = peer.client
        record(client, "cheat", "bad", 9)
        with fault(peer) as cause:
            for write in (lambda: record(client, "node", "bad", 500), lambda: client.forgive("cheat")):
                with pytest.raises(troth.StoreError, match=cause):
                    write()
            response = peer.http.post("/v1/overrides", json={"subject": "node", "allow": False})
            assert response.status_code == 507
            assert [d.allow for d in client.check_many(["cheat", "node"]).decisions] == [False, True]
            assert cause in client.status().problems[0]
        eventually(lambda: client.status().problems == [])
        record(client, "node", "good", 3)
        peer.kill()
        restarted = peers.embed()
        assert [d.outcomes for d in restarted.check_many(["cheat", "node"]).decisions] == [9, 3]
        assert restarted.overrides().overrides == []
