"""Sending more than one call can take."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from troth.types import MAX_BATCH, Recorded

T = TypeVar("T")


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, MAX_BATCH)):
        yield batch


def summed(answers: Iterable[Recorded]) -> Recorded:
    recorded = duplicates = 0
    for answer in answers:
        recorded += answer.recorded
        duplicates += answer.duplicates
    return Recorded(recorded, duplicates)
