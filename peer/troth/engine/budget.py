"""Rationing work by the second."""

import math


class Budget:
    """A token bucket, on whichever clock it is shown."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate = rate
        self._burst = self._tokens = burst
        self._at = -math.inf

    def left(self, now: float) -> int:
        if now > self._at and self._rate:
            tokens = self._tokens + (now - self._at) * self._rate
            self._tokens, self._at = tokens if tokens < self._burst else self._burst, now
        return int(self._tokens)

    def spend(self, tokens: int) -> None:
        self._tokens -= tokens

    def take(self, now: float, tokens: int = 1) -> bool:
        """Spends them only if they are there."""
        if enough := tokens <= self.left(now):
            self.spend(tokens)
        return enough
