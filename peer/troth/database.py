"""Opening and migrating a database: shared by the peer's store and the registry."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from msgspec import DecodeError

from troth.errors import StoreError

_MIGRATION_LOCK = int.from_bytes(b"troth")
"""PostgreSQL names its advisory locks by number."""


@contextmanager
def store_errors(doing: str) -> Iterator[None]:
    """Report the driver's cause alone: SQLAlchemy's own text would quote the statement and its data."""
    try:
        yield
    except (sa.exc.SQLAlchemyError, sqlite3.Error, OSError, DecodeError) as error:
        original = getattr(error, "orig", None) or error
        cause = str(original).strip().partition("\n")[0]
        if code := getattr(original, "sqlite_errorname", None):
            cause += f" ({code})"
        raise StoreError(f"cannot {doing}: {cause}") from error


def sqlite_engine(path: Path) -> sa.Engine:
    """An engine on a file private to its owner, whose commits are on the disk when they return."""
    if not path.exists():  # closing a descriptor of a database in use would drop this process's locks on it
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": 10})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver would leave schema changes outside transactions
        connection.execute("PRAGMA synchronous = FULL")
        # Each outcome dirties a page of the index; a longer journal writes each page back less often.
        connection.execute("PRAGMA wal_autocheckpoint = 8000")
        connection.execute("PRAGMA cache_size = -8000")
        connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        reading = connection.get_execution_options().get("reading")
        connection.exec_driver_sql("BEGIN" if reading else "BEGIN IMMEDIATE")

    return engine


def migrate(engine: sa.Engine, migrations: Path, name: str) -> None:
    """Bring the schema up to date in one transaction. A database that is not ours is left untouched."""
    config = Config()
    config.set_main_option("script_location", str(migrations).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    with engine.execution_options(reading=True).connect() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
        tables = sa.inspect(connection).get_table_names()
    if current is None and tables:
        raise StoreError(f"{name} holds tables that are not Troth's; it was left untouched")
    if current is not None and current not in known:
        raise StoreError(
            f"{name} was written by a newer version of Troth (schema {current}, and this one knows "
            f"up to {known[0]}); it was left untouched. Upgrade Troth to open it"
        )
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.connection.cursor().execute("PRAGMA journal_mode = WAL")
    if current != known[0]:
        with engine.begin() as connection:
            if engine.dialect.name == "postgresql":  # replicas may start at the same moment
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def run_migrations() -> None:
    """The body of each Alembic `env.py`."""
    from alembic import context

    context.configure(connection=context.config.attributes["connection"])
    context.run_migrations()
