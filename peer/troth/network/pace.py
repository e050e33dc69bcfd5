"""Holding a remote party to a rate."""

import asyncio
import time

from troth.engine.budget import Budget


class Pace(Budget):
    """A budget on the real clock, for which one can wait."""

    def affords(self, tokens: int) -> bool:
        return self.take(time.monotonic(), tokens)

    async def wait_for(self, tokens: int) -> None:
        """While we do not read, flow control stops the sender."""
        self.left(time.monotonic())
        self.spend(tokens)
        if self._tokens < 0:
            try:
                await asyncio.sleep(-self._tokens / self._rate)
            except asyncio.CancelledError:
                self.spend(-tokens)  # or callers who hang up could run up a debt for everyone else
                raise
