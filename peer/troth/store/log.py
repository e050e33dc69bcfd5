"""The one ordered log: the truth from which all decision state can be rebuilt. Every call blocks."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path

import sqlalchemy as sa

from troth.database import migrate, sqlite_engine, store_errors
from troth.engine.events import Event, Restated
from troth.errors import StoreError
from troth.store import files
from troth.store.checkpoint import Position
from troth.store.clock import Clock
from troth.store.rows import EVENT_COLUMNS, WRITTEN, Entry, to_event, to_row
from troth.store.tables import log, state, totals
from troth.store.totals import decode

_ROWS_A_STATEMENT = 500


@lru_cache(maxsize=_ROWS_A_STATEMENT)
def _insert(rows: int) -> str:
    """One statement for many rows: `executemany` gives up the GIL at each, and waits for it under load."""
    row = f"({','.join('?' * len(WRITTEN))})"
    return (
        f"INSERT INTO log ({','.join(column.name for column in WRITTEN)}) VALUES {','.join([row] * rows)} "
        "ON CONFLICT (outcome_id, subject, context) DO NOTHING"
    )


class Log:
    """Writes must come from one thread at a time. Reads may come from any, and never wait for a write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._run = secrets.token_hex(4) + "_"
        with store_errors(f"open the store {path}"):
            if not path.exists():
                files.create(path)
            elif cause := files.damage(path):
                raise StoreError(
                    f"the store {path} is damaged ({cause}), and was left untouched. "
                    "Bring back a backup with `troth restore FILE`, or move the file away to start afresh"
                )
            self._database = sqlite_engine(path)
            try:
                migrate(self._database, files.MIGRATIONS, f"the store {path}")
                with self.reading() as connection:
                    self._seq, stopped_at, stopped_time = connection.execute(
                        sa.select(state.c.seq, state.c.now, state.c.time)
                    ).one()
                self._writer = self._database.connect()
            except BaseException:
                self._database.dispose()
                raise
        self.clock = Clock(stopped_at, stopped_time)

    def close(self) -> None:
        self._writer.close()
        self._database.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A consistent view of the store."""
        with (
            store_errors(f"read the store {self.path}"),
            self._database.execution_options(reading=True).connect() as connection,
        ):
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is on the disk when the block ends, or leaves no trace."""
        with store_errors(f"write to the store {self.path}"), self._writer.begin():
            yield self._writer
            self._writer.exec_driver_sql(
                "UPDATE state SET seq = ?, now = ?, time = ?", (self._seq, self.clock.now(), time.time())
            )

    def append(self, entries: Sequence[Entry]) -> list[bool]:
        """Commit entries, all or none. Says of each whether it was new, rather than a repeated id."""
        with self.writing() as connection:
            return self.insert(connection, entries)

    def insert(self, connection: sa.Connection, entries: Sequence[Entry]) -> list[bool]:
        first, self._seq = self._seq + 1, self._seq + len(entries)
        now = self.clock.now()
        rows = [to_row(seq, now, self._run, entry) for seq, entry in enumerate(entries, first)]
        inserted = 0
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            inserted += connection.exec_driver_sql(
                _insert(len(some)), tuple(chain.from_iterable(some))
            ).rowcount
        if inserted == len(rows):
            return [True] * inserted
        kept = set(connection.scalars(sa.select(log.c.seq).where(log.c.seq >= first)))
        return [row[0] in kept for row in rows]

    def events(self, after: int = 0, through: int | None = None) -> Iterator[Event]:
        """From the very start, the totals come first."""
        query = sa.select(*EVENT_COLUMNS).where(log.c.seq > after).order_by(log.c.seq)
        if through is not None:
            query = query.where(log.c.seq <= through)
        with self.reading() as connection:
            if not after:
                for context, subject, _, packed in connection.execute(sa.select(totals)):
                    evidence = decode(packed)
                    yield Restated(evidence.last, context, subject, evidence)
            for rows in connection.execute(query).partitions(2000):
                yield from map(to_event, rows)

    def head(self) -> Position:
        """The newest row."""
        with self.reading() as connection:
            row = connection.execute(
                sa.select(log.c.seq, log.c.time).order_by(log.c.seq.desc()).limit(1)
            ).first()
        return Position(*row) if row else Position(0, 0.0)

    def folded(self) -> int:
        """The last row that has been folded."""
        with self.reading() as connection:
            return connection.scalar(sa.select(state.c.folded)) or 0

    def continues(self, position: Position) -> bool:
        """Whether this log has that very row, and every row after it."""
        with self.reading() as connection:
            time = connection.scalar(sa.select(log.c.time).where(log.c.seq == position.seq))
        return time == position.time and position.seq > self.folded()
