"""A peer's parts, wired together, and their start and stop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Self

from troth.core.monitor import Monitor
from troth.core.reloading import Reloader
from troth.engine.engine import Engine
from troth.engine.events import Blocked, Event, Observed, Referred
from troth.engine.policy import Policies
from troth.errors import InvalidInput
from troth.home import Home
from troth.network.identity import Identity
from troth.network.network import Network
from troth.store.journal import Journal
from troth.store.rows import Entry
from troth.store.upkeep import Upkeep

logger = logging.getLogger("troth")


class Parts:
    """Lives on one event loop. The engine and the monitor may be used from any thread, with `lock` held."""

    def __init__(self, home: Home, given: Mapping[str, Any]) -> None:
        """Blocks while the store loads. Use `running`, which also holds the home."""
        self.home = home
        self.reloader = Reloader(home.settings, given, self._adopt)
        self.settings = self.reloader.settings
        self.identity = Identity.of(home)
        self.monitor = Monitor()
        self.journal = Journal(home, lambda: self._new_engine(self.settings.policies()), self._applied)
        self.engine = self.journal.engine
        self.lock = self.journal.lock
        self.now = self.journal.now
        self.started = self.now()
        self.doors: dict[str, str] = {}
        """Where `http` and `grpc` are bound, once they are."""
        self.stopping = False
        """Set by the doors as they close, so that calls which are only waiting for news return."""
        self.network = Network(self.identity, self, self.settings, home.members)

    @classmethod
    @asynccontextmanager
    async def running(cls, home: Home, given: Mapping[str, Any]) -> AsyncIterator[Self]:
        """`given` are settings that take precedence over troth.toml."""
        async with AsyncExitStack() as stack:
            stack.enter_context(home.locked())
            parts = await asyncio.to_thread(cls, home, given)
            stack.push_async_callback(parts.journal.close)
            stack.push_async_callback(parts.network.close)
            await parts.network.start()
            for chore in (parts.reloader.follow, Upkeep(parts.journal, parts.settings.log).run):
                stack.push_async_callback(_end, asyncio.create_task(_persistently(chore)))
            yield parts

    def keep(self, referral: Referred) -> None:
        # The journal reports a failed write, and the referral is asked for again.
        written = self.journal.append([Entry(referral, time.time())])
        written.add_done_callback(lambda future: future.cancelled() or future.exception())

    def reconsider(self, subject: str, context: str) -> None:
        """Tell the monitor how a subject stands, so that a change is announced without awaiting a check."""
        now = self.now()
        with suppress(InvalidInput):  # the context was unlisted while the event was being committed
            self.monitor.reconsidered(
                self.engine.decide(subject, context, now, counted=False), self.engine, now
            )

    def _new_engine(self, policies: Policies) -> Engine:
        return Engine(policies, self.settings.limits, named=self.settings.named())

    def _applied(self, events: Sequence[Event]) -> None:
        monitor, now = self.monitor, self.now()
        changed: dict[tuple[str, str], bool] = {}
        for event in events:
            if isinstance(event, Observed):
                monitor.outcomes[event.kind] += 1
                monitor.alarm.saw_outcome(event.subject, now)
                key = event.context, event.subject
                changed[key] = event.value < 1 or key in monitor.denied or key in changed
            elif not isinstance(event, Blocked | Referred):
                for context in [event.context] if event.context else self.engine.contexts():
                    changed[context, event.subject] = True
        for (context, subject), may_have_flipped in changed.items():
            if may_have_flipped:
                self.reconsider(subject, context)
        self.network.changed((context, subject, "subject") for context, subject in changed)

    async def _adopt(self, policies: Policies) -> None:
        def models(given: Policies) -> dict[str, str]:
            return {context: given.of_stored(context).model for context in contexts}

        def hand_over(engine: Engine) -> None:
            self.engine = engine
            for witness in self.network.links:
                engine.add_witness(witness)

        before = self.engine.policies
        contexts = ["", *before.contexts, *policies.contexts]
        if models(before) == models(policies):
            with self.lock:
                self.engine.configure(policies)
        else:
            logger.info("a model changed, so it is being rebuilt from the log")
            await self.journal.rebuild(self._new_engine(policies), hand_over)


async def _persistently(chore: Callable[[], Awaitable[None]]) -> None:
    """A chore that died would fail silently for ever after."""
    while True:
        try:
            await chore()
        except Exception:
            logger.exception("a background task failed, and starts again")
            await asyncio.sleep(1)


async def _end(task: "asyncio.Task[None]") -> None:
    task.cancel()
    await asyncio.wait([task])
