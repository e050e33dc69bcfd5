import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import psycopg
import pytest

from deploy.testnet.container import POSTGRES, search_path
from tests.support import eventually, free_port, needs


class Postgres:
    """A server of the tests' own, on loopback."""

    password = "correct-horse"

    def __init__(self, folder):
        self.address = f"127.0.0.1:{free_port()}"
        self._environment = {"PATH": search_path(), "PGDATA": folder, "POSTGRES_PASSWORD": self.password}

    def url(self, name="postgres"):
        return f"postgresql://postgres:{self.password}@{self.address}/{name}"

    def start(self):
        host, port = self.address.split(":")
        self._process = subprocess.Popen([*POSTGRES, "-F", "-h", host, "-p", port], env=self._environment)
        eventually(self._answers, timeout=120)

    def _answers(self):
        assert self._process.poll() is None
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        name = f"test_{os.urandom(6).hex()}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@pytest.fixture(scope="session")
def postgres():
    needs(shutil.which("initdb", path=search_path()), "PostgreSQL")
    with TemporaryDirectory() as folder:  # not pytest's, which the server's user could not enter
        server = Postgres(folder)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """An empty database of each kind, as `Roster` takes it."""
    if request.param == "sqlite":
        return tmp_path / "registry.db"
    return request.getfixturevalue("postgres").new_database()
