"""Holding a remote party to a rate."""

import asyncio
import time


class Pace:
    """A token bucket."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second = per_second
        self._burst = burst
        self._tokens = burst
        self._counted = time.monotonic()

    def take(self, tokens: float) -> bool:
        """Takes them only if they are there."""
        self._refill()
        if enough := tokens <= self._tokens:
            self._tokens -= tokens
        return enough

    async def spend(self, tokens: float) -> None:
        """Waits for them. While we do not read, flow control stops the sender."""
        self._refill()
        self._tokens -= tokens
        if self._tokens < 0:
            try:
                await asyncio.sleep(-self._tokens / self._per_second)
            except asyncio.CancelledError:
                self._tokens += tokens  # or callers who hang up could run up a debt for everyone else
                raise

    def _refill(self) -> None:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._counted) * self._per_second)
        self._counted = now
