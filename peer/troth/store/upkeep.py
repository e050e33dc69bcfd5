"""The store's chores, and when each is due: checkpoints, folding, and saving the clock."""

import asyncio
from contextlib import suppress
from functools import partial

from troth.errors import StoreError
from troth.store import folding
from troth.store.journal import Journal
from troth.store.retention import Retention
from troth.store.totals import Key

_CHECKPOINT_TAIL = 20_000
_CHECKPOINT_SHARE_OF_TIME = 0.1
_CLOCK_SAVED_EVERY = 30.0
_FOLDING_TURN = 2.0


class Upkeep:
    def __init__(self, journal: Journal, retention: Retention) -> None:
        self._journal = journal
        self._retention = retention
        self._next_checkpoint = 0.0
        self._folded_since_sweep = journal.engine.limits.subjects

    async def run(self) -> None:
        journal = self._journal
        while True:
            await asyncio.sleep(1)
            with journal.lock:
                subjects, _ = journal.engine.size()
            with suppress(StoreError):  # the journal has reported it, and the next round tries again
                if journal.unsaved >= max(_CHECKPOINT_TAIL, subjects // 10):
                    await self._checkpoint()
                await self._fold()
                if journal.failure or journal.now() - journal.last_write >= _CLOCK_SAVED_EVERY:
                    await journal.append([])

    async def _checkpoint(self) -> None:
        if (began := self._journal.now()) >= self._next_checkpoint:
            await self._journal.save_checkpoint()
            self._next_checkpoint = began + (self._journal.now() - began) / _CHECKPOINT_SHARE_OF_TIME

    async def _fold(self) -> None:
        journal, ends = self._journal, self._journal.now() + _FOLDING_TURN
        while journal.now() < ends and (
            due := await asyncio.to_thread(folding.due_through, journal.log, self._retention)
        ):
            # Folding keeps no witness scores, so it stays behind a checkpoint that does.
            if due >= journal.checkpointed and journal.unsaved:
                await self._checkpoint()
            through = min(due, journal.checkpointed - 1)
            folded = await asyncio.to_thread(journal.log.folded)
            if through <= folded or journal.now() < journal.folding_waits_until:
                return
            self._folded_since_sweep += through - folded
            await journal.amend(partial(folding.fold, through=through))
            if self._folded_since_sweep >= journal.engine.limits.subjects:
                self._folded_since_sweep = 0
                await self._sweep()

    async def _sweep(self) -> None:
        journal = self._journal

        def forgotten(key: Key) -> bool:
            with journal.lock:
                return not journal.engine.evidence(key[1], key[0]).count

        if await asyncio.to_thread(folding.count_totals, journal.log) > 2 * journal.engine.limits.subjects:
            keys = [("", "")]
            while keys := await asyncio.to_thread(folding.totals_after, journal.log, keys[-1]):
                await journal.amend(partial(folding.sweep, keys=keys, forgotten=forgotten))
