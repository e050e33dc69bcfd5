"""Holding a remote party to a rate."""

import asyncio
import time


class Pace:
    """A token bucket that waits instead of refusing. While we do not read, flow control stops the sender."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second = per_second
        self._burst = burst
        self._tokens = burst
        self._counted = time.monotonic()

    async def spend(self, tokens: float) -> bool:
        """Returns whether it had to wait."""
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._counted) * self._per_second) - tokens
        self._counted = now
        if self._tokens >= 0:
            return False
        await asyncio.sleep(-self._tokens / self._per_second)
        return True
