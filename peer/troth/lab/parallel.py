"""Spreading independent pieces of work over processes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

Piece = TypeVar("Piece")
Done = TypeVar("Done")


def spread(work: Callable[[Piece], Done], pieces: Sequence[Piece], jobs: int) -> Iterator[Done]:
    """`map`, in order, on up to `jobs` processes."""
    if min(jobs, len(pieces)) <= 1:
        yield from map(work, pieces)
        return
    # Not forked, because the progress bar's thread may hold a lock.
    pool = ProcessPoolExecutor(min(jobs, len(pieces)), get_context("spawn"))
    try:
        yield from pool.map(work, pieces)
    finally:
        pool.shutdown(cancel_futures=True)
