"""Room for calls from parties that are not yet identified."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from troth.addresses import host_of_caller
from troth.values import canonical_subject


class Crowded(Exception):
    """There is no room for another call."""


class Slots:
    """So many calls from one address, and so many in all."""

    def __init__(self, an_address: int, in_all: int) -> None:
        self._an_address = an_address
        self._free = in_all
        self._taken: Counter[str] = Counter()

    @contextmanager
    def held_by(self, caller: str) -> Iterator[None]:
        """`caller` is gRPC's name for the other end. Raises Crowded."""
        # One party usually holds a whole IPv6 /64.
        source = canonical_subject(host_of_caller(caller) or "unknown")
        if not self._free or self._taken[source] >= self._an_address:
            raise Crowded
        self._free -= 1
        self._taken[source] += 1
        try:
            yield
        finally:
            self._free += 1
            self._taken[source] -= 1
            if not self._taken[source]:
                del self._taken[source]
