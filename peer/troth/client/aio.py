"""The client for asyncio programs."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Self

from troth.client.wire import READ_SIZE, BaseClient, Reply, frame
from troth.operations import Awaiting, Operation
from troth.types import Request


@cache
def _connectors(_process: int) -> ThreadPoolExecutor:
    """Not the loop's own threads: the application may keep those busy for longer than a call can wait."""
    return ThreadPoolExecutor(thread_name_prefix="troth-connect")


class AsyncClient(BaseClient, Awaiting):
    """Talks to a running peer. One client may serve many tasks; each call in flight has a connection."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._close_idle()

    async def _call(self, operation: Operation, request: Request) -> Any:
        start, end = frame(operation, request)
        loop = asyncio.get_running_loop()
        reply = Reply()
        try:
            async with asyncio.timeout(self._timeout):
                connection = self._reuse() or await loop.run_in_executor(
                    _connectors(os.getpid()), self._connect
                )
                try:
                    await loop.sock_sendall(connection, start + self._headers + end)
                    while not reply.complete:
                        reply.feed(await loop.sock_recv(connection, READ_SIZE))
                finally:
                    self._release(connection, reply)
        except OSError as error:
            raise self._unavailable(error) from None
        return reply.result(operation)
