"""Detectors turn readings, event streams, links and logs into outcomes or priors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from troth.client.batches import batches, summed
from troth.errors import InvalidInput
from troth.files.table import Column, OnBadRow, Row, read_table
from troth.types import Outcome, Recorded

if TYPE_CHECKING:
    from troth.client.blocking import Client

T = TypeVar("T")


def read_parsed(
    path: str | Path, columns: Sequence[Column], parse: Callable[[Row], T], on_bad_row: OnBadRow | None
) -> Iterator[T]:
    """Each row of a table, parsed. Without `on_bad_row`, a bad row raises InvalidInput."""
    for row in read_table(path, columns, on_bad_row=on_bad_row):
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
