"""A whole peer inside the calling program."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from functools import cache
from typing import Any, Self, TypeVar

import uvloop

from troth.api.doors import open_doors
from troth.errors import PeerUnavailable
from troth.home import Home
from troth.operations import Blocking, Operation, Operations, checked
from troth.peer import PeerCore
from troth.types import Decision, Request
from troth.values import DEFAULT_CONTEXT

T = TypeVar("T")


@cache
def _background_loop(_process: int) -> asyncio.AbstractEventLoop:
    """One for all the peers of a process, because gRPC does not share its poller well between loops."""
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="troth", daemon=True).start()
    return loop


class Peer(Operations, Blocking):
    """A running peer, with the methods of `troth.Client`. Any thread may call it.

    Keyword arguments are the keys of troth.toml, and take precedence over the file:
    `Peer("state", listen="0.0.0.0:7400", peer=["ID@host:7400"], policy={"loss": 9})`.
    The `troth` command works on its home too.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self._loop = _background_loop(os.getpid())
        self._process = os.getpid()
        self._stack = AsyncExitStack()
        self._core: PeerCore | None = None
        self._core = core = self._wait(self._start(Home(home), settings))
        self.id = core.identity.id
        self.address = str(core.network.address) if core.network.address else None
        """Where other peers reach this one, with a port of 0 filled in; None without `listen`."""

    async def _start(self, home: Home, settings: dict[str, Any]) -> PeerCore:
        async with AsyncExitStack() as stack:
            core = await stack.enter_async_context(PeerCore.running(home, settings))
            await stack.enter_async_context(open_doors(core))
            self._stack = stack.pop_all()
        return core

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the writes under way, and free the home."""
        if self._core is not None:
            self._core = None
            self._wait(self._stack.aclose())

    def check(self, subject: str, context: str = DEFAULT_CONTEXT) -> Decision:
        """Should I deal with this subject? Unless witnesses must be asked, it runs on the caller's thread."""
        result = (self._core or self._closed()).decide(subject, context)
        return result if isinstance(result, Decision) else self._wait(result)

    def _call(self, operation: Operation, request: Request) -> Any:
        return self._wait((self._core or self._closed()).perform(operation.name, checked(operation, request)))

    def _wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if os.getpid() != self._process:
            coroutine.close()
            raise PeerUnavailable(
                "a Peer does not survive a fork: in the child, use troth.Client on its home"
            )
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _closed(self) -> PeerCore:
        raise PeerUnavailable("this Peer is closed")
