"""Members and join tokens, in SQLite or PostgreSQL. All state is here, so replicas can share it."""

import hashlib
import os
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import NamedTuple, Self

import sqlalchemy as sa

from troth.database import migrate, sqlite_engine, store_errors
from troth.errors import InvalidInput, Unauthorized

metadata = sa.MetaData()

members = sa.Table(
    "members",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False, doc="The record's."),
    # Drawn by the registry, so that no choice of key makes a member likelier to be sampled.
    sa.Column("position", sa.Double, doc="A random place on a ring; NULL keeps it out of samples."),
    sa.Column("lease_ends", sa.Double, nullable=False),
    sa.Column("removed", sa.Double, doc="When. Only a token issued later lets it back in."),
    sa.Index("members_by_position", "position"),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("digest", sa.LargeBinary, primary_key=True, doc="Reading the database yields no usable token."),
    sa.Column("issued", sa.Double, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
    sa.Column("uses", sa.Integer, nullable=False),
)

_ENTRIES = sa.select(members.c.id, members.c.record, members.c.sequence, members.c.lease_ends).where(
    members.c.removed.is_(None)
)
_LOOKUP = _ENTRIES.where(members.c.id.in_(sa.bindparam("ids", expanding=True)))
_RING = (
    _ENTRIES.where(members.c.position >= sa.bindparam("start"))
    .order_by(members.c.position)
    .limit(sa.bindparam("size"))
)
_UPDATE = sa.update(members).where(members.c.id == sa.bindparam("member"), members.c.removed.is_(None))
_RENEW = _UPDATE.where(members.c.sequence <= sa.bindparam("offered"))

# Without them, a database that is cut off would hold every thread for a quarter of an hour.
_TIMEOUTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}


class Entry(NamedTuple):
    id: str
    record: bytes
    sequence: int
    lease_ends: float


class Roster:
    def __init__(self, database: str | Path) -> None:
        """`database` is a PostgreSQL URL or the path of a SQLite file."""
        with store_errors("open the registry's database"):
            self._database = (
                sqlite_engine(database) if isinstance(database, Path) else _postgres_engine(database)
            )
            migrate(self._database, Path(__file__).with_name("migrations"), "the registry's database")
        self._reader = self._database.execution_options(reading=True)
        self.writers = 1 if isinstance(database, Path) else 4
        """How many threads it pays to call from."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.dispose()

    @contextmanager
    def _transaction(self, *, reading: bool = False) -> Iterator[sa.Connection]:
        database = self._reader if reading else self._database
        with store_errors("use the registry's database"), database.begin() as connection:
            yield connection

    def issue_token(self, now: float, lifetime: float, uses: int) -> str:
        token = os.urandom(20).hex()
        with self._transaction() as connection:
            connection.execute(sa.delete(tokens).where((tokens.c.expires <= now) | (tokens.c.uses == 0)))
            connection.execute(
                sa.insert(tokens).values(digest=_digest(token), issued=now, expires=now + lifetime, uses=uses)
            )
        return token

    def renew(
        self, entry: Entry, now: float, *, reachable: bool, token: str, open_to_all: bool
    ) -> bytes | None:
        """Extend a member's lease, or admit a new one. Raises Unauthorized, saying why.

        If the member has a newer record than this, nothing changes and that record is returned.
        """
        values = {
            "record": entry.record,
            "sequence": entry.sequence,
            "lease_ends": entry.lease_ends,
            "position": random.random() if reachable else None,
        }
        renewal = {"member": entry.id, "offered": entry.sequence} | values
        with self._transaction() as connection:
            if connection.execute(_RENEW, renewal).rowcount:
                return None
            if connection.dialect.name == "postgresql":
                # Another replica may be admitting it at this moment. SQLite has one writer anyway.
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(entry.id))))
                if connection.execute(_RENEW, renewal).rowcount:
                    return None
            if known := connection.execute(sa.select(members).where(members.c.id == entry.id)).first():
                if known.removed is None:
                    return bytes(known.record)
                if not _spend(connection, token, now, issued_after=known.removed):
                    raise Unauthorized("it was removed; a join token issued since then lets it back in")
                connection.execute(sa.delete(members).where(members.c.id == entry.id))
            elif not open_to_all and not _spend(connection, token, now, issued_after=0):
                cause = "its join token is unknown, expired or used up" if token else "it needs a join token"
                raise Unauthorized(f"{cause}; `troth-registry token` issues one for --join")
            connection.execute(sa.insert(members), {"id": entry.id} | values)
        return None

    def find(self, ids: Sequence[str], sample: int, now: float) -> list[Entry]:
        """The members among `ids`, and up to `sample` live ones picked at random."""
        with self._transaction(reading=True) as connection:
            found = [Entry(*row) for row in connection.execute(_LOOKUP, {"ids": ids})] if ids else []
            ring: list[Entry] = []
            for start in (random.random(), 0.0):  # from a random place, and then round the end of the ring
                if wanted := sample - len(ring):
                    ring += starmap(Entry, connection.execute(_RING, {"start": start, "size": wanted}))
        if lapsed := [entry.id for entry in ring if entry.lease_ends <= now]:
            self._take_off_ring(lapsed, now)
        live = [entry for entry in ring if entry.lease_ends > now]
        return list({entry.id: entry for entry in found + live}.values())

    def _take_off_ring(self, lapsed: Sequence[str], now: float) -> None:
        """So that the dead cannot crowd out the living. Waiting for locked rows could deadlock."""
        gone = sa.select(members.c.id).where(members.c.id.in_(lapsed), members.c.lease_ends <= now)
        unlocked = members.c.id.in_(gone.with_for_update(skip_locked=True))
        with self._transaction() as connection:
            connection.execute(sa.update(members).where(unlocked).values(position=None))

    def everyone(self) -> list[Entry]:
        with self._transaction(reading=True) as connection:
            return [Entry(*row) for row in connection.execute(_ENTRIES.order_by(members.c.id))]

    def remove(self, peer_id: str, now: float) -> None:
        with self._transaction() as connection:
            removal = {"member": peer_id, "removed": now, "position": None}
            if not connection.execute(_UPDATE, removal).rowcount:
                raise InvalidInput(f"{peer_id} is not a member")


def _spend(connection: sa.Connection, token: str, now: float, issued_after: float) -> bool:
    """One statement, so that two replicas cannot both take a token's last use."""
    usable = (tokens.c.uses > 0) & (tokens.c.expires > now) & (tokens.c.issued > issued_after)
    spend = sa.update(tokens).where(tokens.c.digest == _digest(token), usable).values(uses=tokens.c.uses - 1)
    return connection.execute(spend).rowcount == 1


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.strip().encode()).digest()


def _postgres_engine(url: str) -> sa.Engine:
    """No message quotes the URL: a part of a password that is misread would pass for a host or a port."""
    scheme, _, rest = url.strip().partition("://")
    try:
        if scheme not in ("postgres", "postgresql", "postgresql+psycopg") or rest.count("@") > 1:
            raise ValueError
        parsed = sa.make_url(f"postgresql+psycopg://{rest}")
    except (ValueError, sa.exc.ArgumentError):
        raise InvalidInput(
            "--database must be a URL such as postgresql://user:password@host/name, "
            "with any @ in the user or password written as %40"
        ) from None
    try:
        return sa.create_engine(
            parsed.set(query=_TIMEOUTS | dict(parsed.query)),
            pool_pre_ping=True,
            client_encoding="utf8",  # a database made in the C locale would return text as bytes
        )
    except ImportError:
        raise InvalidInput(
            "PostgreSQL needs the `postgres` extra: pip install '.[postgres]' in a clone"
        ) from None
