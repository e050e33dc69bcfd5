"""The one writer. It keeps the engine equal to the log: commit, then apply, then acknowledge.

Commits run on a thread of their own, so checks never wait for the disk. Entries that arrive
during one commit share the next.
"""

import asyncio
import logging
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from troth.engine.engine import Engine
from troth.engine.events import Event
from troth.errors import StoreError
from troth.home import Home
from troth.store import checkpoint
from troth.store.log import Log
from troth.store.rows import Entry
from troth.turns import in_steps

T = TypeVar("T")
E = TypeVar("E", bound=Event)

READER_PATIENCE = 300.0
_APPLIED_AT_ONCE = 100  # checks get a turn between slices of a large batch

logger = logging.getLogger("troth")


class Journal:
    def __init__(
        self, home: Home, new_engine: Callable[[], Engine], applied: Callable[[Sequence[Event]], None]
    ) -> None:
        """Open the store and load the engine from the checkpoint and the log's tail. Blocks.

        `applied` is told of each later event, with the lock held.
        """
        self._home = home
        self.log = Log(home.store)
        self.now = self.log.clock.now
        self.lock = threading.Lock()
        """Held around every call to the engine, and never across I/O."""
        self._applied = applied
        self.failure: str | None = None
        """Why the last write failed, until one succeeds."""
        self._thread = ThreadPoolExecutor(1, "troth-store")
        self._turn = asyncio.Lock()
        self._waiting: list[tuple[Sequence[Entry], asyncio.Future[int]]] = []
        self._commits: set[asyncio.Task[object]] = set()
        self.checkpointed = 0
        """The last row that the checkpoint covers."""
        self.unsaved = 0
        """How many events it lacks."""
        self.folding_waits_until = 0.0
        """Set by those who read the log in several goes."""
        self.last_write = self.now()
        try:
            self.engine = self._load(new_engine)
        except BaseException:
            self.log.close()
            raise

    def _load(self, new_engine: Callable[[], Engine]) -> Engine:
        engine, after = None, 0
        with (
            suppress(FileNotFoundError, checkpoint.DamagedCheckpoint),
            self._home.checkpoint.open("rb") as file,
        ):
            position, chunks = checkpoint.read(file)
            if self.log.continues(position) and (restored := new_engine()).restore(chunks):
                engine, after = restored, position.seq
        if engine is None and (rows := self.log.head().seq) > 100_000:
            logger.info(
                "no checkpoint fits these settings, so up to %d rows of the log are being replayed", rows
            )
        engine, self.checkpointed = engine or new_engine(), after
        self.unsaved = self._replay(engine, after)
        return engine

    def _replay(self, engine: Engine, after: int, through: int | None = None) -> int:
        count = 0
        for count, event in enumerate(self.log.events(after, through), 1):  # noqa: B007
            engine.apply(event)
        return count

    def append(self, entries: Sequence[Entry]) -> "asyncio.Future[int]":
        """Resolves, to the number of new entries, once they are durable and applied."""
        future: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append((entries, future))
        if len(self._waiting) == 1:
            self._detach(asyncio.ensure_future(self._commit_waiting()))
        return future

    async def amend(self, job: Callable[[Log], Sequence[E]]) -> Sequence[E]:
        """Run a job that reads and writes the log with no other write between, and apply its events."""

        async def run() -> Sequence[E]:
            async with self._turn:
                events = await self._write(lambda: job(self.log))
                await self._apply(events)
                return events

        return await asyncio.shield(self._detach(asyncio.ensure_future(run())))

    async def rebuild(self, engine: Engine, adopt: Callable[[Engine], None]) -> None:
        """Replace the engine by this empty one, filled from the log. Checks and writes go on meanwhile."""
        self.folding_waits_until = math.inf
        try:
            async with self._turn:
                seen = (await asyncio.to_thread(self.log.head)).seq
            await asyncio.to_thread(self._replay, engine, 0, seen)
            async with self._turn:
                await asyncio.to_thread(self._replay, engine, seen)
                with self.lock:
                    adopt(engine)
                    self.engine = engine
                self.checkpointed, self.unsaved = 0, max(self.unsaved, seen)
        finally:
            self.folding_waits_until = self.now() + READER_PATIENCE

    async def hold_folding(self) -> None:
        """No row leaves the log for a while after this returns."""
        self.folding_waits_until = max(self.folding_waits_until, self.now() + READER_PATIENCE)
        async with self._turn:
            pass

    async def save_checkpoint(self) -> None:
        try:
            async with self._turn:
                position, saved = await asyncio.to_thread(self.log.head), self.unsaved
                with self.lock:
                    chunks = self.engine.snapshot()
            await asyncio.to_thread(checkpoint.write, self._home.checkpoint, position, chunks)
            self.checkpointed, self.unsaved = position.seq, self.unsaved - saved
        except (OSError, StoreError) as error:
            logger.warning("cannot save a checkpoint, so the next start will be slower: %s", error)

    async def close(self) -> None:
        """Finish the writes under way and leave a checkpoint."""
        with suppress(StoreError):
            await self.append([])
        await asyncio.gather(*self._commits, return_exceptions=True)
        if self.unsaved:
            await self.save_checkpoint()
        self._thread.shutdown()
        self.log.close()

    def _detach(self, task: "asyncio.Task[T]") -> "asyncio.Task[T]":
        """A commit must be applied even if its caller has gone away."""
        self._commits.add(task)
        task.add_done_callback(self._commits.discard)
        return task

    async def _commit_waiting(self) -> None:
        async with self._turn:
            group, self._waiting = self._waiting, []
            entries = [entry for batch, _ in group for entry in batch]
            try:
                fresh = await self._write(lambda: self.log.append(entries))
                await self._apply([entry.event for entry, new in zip(entries, fresh, strict=True) if new])
            except Exception as error:
                for _, future in group:
                    if not future.done():
                        future.set_exception(error)
                return
        start = 0
        for batch, future in group:
            if not future.done():
                future.set_result(sum(fresh[start : start + len(batch)]))
            start += len(batch)

    async def _write(self, job: Callable[[], T]) -> T:
        self.last_write = self.now()
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, job)
        except StoreError as error:
            if self.failure is None:
                logger.error("%s", error)
            self.failure = str(error)
            raise
        self.failure = None
        return result

    async def _apply(self, events: Sequence[Event]) -> None:
        self.unsaved += len(events)
        async for some in in_steps(events, _APPLIED_AT_ONCE):
            with self.lock:
                for event in some:
                    self.engine.apply(event)
                self._applied(some)
