"""Detectors turn readings, event streams, links and logs into outcomes or priors."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from troth.client.batches import batches, summed
from troth.errors import InvalidInput
from troth.types import Outcome, Recorded

if TYPE_CHECKING:
    from troth.client.blocking import Client
    from troth.files.table import Row

T = TypeVar("T")
OnBadRow = Callable[[InvalidInput], None]


def parse_rows(
    rows: Iterable["Row"], parse: Callable[["Row"], T], on_bad_row: OnBadRow | None
) -> Iterator[T]:
    """Each row, parsed. With `on_bad_row`, a bad value is passed to it and does not end a live stream."""
    for row in rows:
        try:
            with row:
                parsed = parse(row)
        except InvalidInput as error:
            if on_bad_row is None:
                raise
            on_bad_row(error)
        else:
            yield parsed


def record_all(peer: "Client", outcomes: Iterable[Outcome]) -> Recorded:
    """Record any number of outcomes, in batches. Give them an `id`, so that a broken run can be repeated."""
    return summed(map(peer.record_many, batches(outcomes)))
