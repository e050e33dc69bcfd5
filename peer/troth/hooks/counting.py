"""Which outcomes count: only so many successes a minute, and one failure for a burst."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

MAX_KEPT = 20_000

V = TypeVar("V")


class Latest(OrderedDict[Hashable, V], Generic[V]):
    """A table that forgets its oldest entry, because remote parties choose the keys."""

    def put(self, key: Hashable, value: V) -> None:
        self.pop(key, None)
        self[key] = value
        if len(self) > MAX_KEPT:
            self.popitem(last=False)


class Burst(NamedTuple):
    """A subject's failures with one `cause` count once, if they overlap or begin within `lasts` seconds."""

    cause: Hashable
    lasts: float = 0.0


class Counting:
    """Calls must not overlap."""

    def __init__(self, good_per_minute: int) -> None:
        self._good_per_minute = good_per_minute
        self._successes = Latest[tuple[int, int]]()
        self._bursts = Latest[float]()

    def success_id(self, subject: str, unix_now: float) -> str | None:
        """The id of a free place in this minute's allowance; None once it is spent.

        Every process names the places alike, so the peer holds the cap across workers and restarts.
        """
        minute = int(unix_now // 60)
        counted_in, used = self._successes.get(subject, (minute, 0))
        used = used if counted_in == minute else 0
        if used >= self._good_per_minute:
            return None
        self._successes.put(subject, (minute, used + 1))
        return f"good:{minute}:{used}"

    def opens(self, subject: str, burst: Burst, began: float, now: float) -> bool:
        """Whether a failure is the first of its burst."""
        key = (subject, hash(burst.cause))  # a cause may be long, or a secret
        if (ends := self._bursts.get(key)) is not None and began <= ends:
            return False
        self._bursts.put(key, now + burst.lasts)
        return True
