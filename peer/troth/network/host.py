"""What the network needs of the peer that it serves."""

import threading
from collections.abc import Callable
from typing import Protocol

from troth.engine.engine import Engine
from troth.engine.events import Referred


class Host(Protocol):
    @property
    def engine(self) -> Engine:
        """Call it only with `lock` held."""

    @property
    def lock(self) -> threading.Lock: ...

    @property
    def now(self) -> Callable[[], float]: ...

    def keep(self, referral: Referred) -> None:
        """Log a referral, which counts once it is durable. Nothing waits for that."""

    def reconsider(self, subject: str, context: str) -> None:
        """A warning has changed what is held about this subject. Call it with `lock` held."""
