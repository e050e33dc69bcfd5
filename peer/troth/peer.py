"""A peer, as its doors see it: each operation once, under the name that `troth.operations` gives it."""

import asyncio
from typing import Any

from troth.core.deciding import Deciding
from troth.core.recording import Recording
from troth.core.reporting import Reporting
from troth.core.steering import Steering
from troth.types import Request


class PeerCore(Deciding, Recording, Steering, Reporting):
    """Start one with `async with PeerCore.running(home, settings)`.

    An operation returns its answer, or a coroutine where it has to wait.
    """

    async def perform(self, name: str, request: Request) -> Any:
        result = getattr(self, name)(request)
        return await result if asyncio.iscoroutine(result) else result
