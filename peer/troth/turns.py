"""Long work on the event loop, in steps of about a millisecond so that checks get their turn between.

A thread would not do: it holds the interpreter for 5 ms at a time, and a check would wait that out.
"""

import asyncio
import random
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from types import CoroutineType
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_CHECKS_AT_ONCE = 100
_NAMES_AT_ONCE = 2000


async def in_steps(items: Sequence[T], size: int = _NAMES_AT_ONCE) -> AsyncIterator[Sequence[T]]:
    for start in range(0, len(items), size):
        if start:
            await asyncio.sleep(0)
        yield items[start : start + size]


async def side_by_side(start: Callable[[T], R | Coroutine[Any, Any, R]], items: Sequence[T]) -> list[R]:
    """Each item's result. Those that must wait do so together, so that their waits do not add up."""
    results: list[Any] = []
    waiting = {}
    async for step in in_steps(items, _CHECKS_AT_ONCE):
        for item in step:
            if isinstance(result := start(item), CoroutineType):
                waiting[len(results)] = asyncio.ensure_future(result)
            results.append(result)
    for place, task in waiting.items():
        results[place] = await task
    return results


async def containing(names: list[str], text: str) -> list[str]:
    text = text.lower()
    return [name async for step in in_steps(names) for name in step if text in name.lower()]


async def sorted_slice(names: list[str], start: int, stop: int) -> list[str]:
    """`sorted(names)[start:stop]` of distinct names, where a bound below 0 counts as 0.

    It is a quicksort that leaves the parts outside the slice unsorted.
    """
    if stop <= 0 or start >= len(names):
        return []
    await asyncio.sleep(0)
    if len(names) <= _NAMES_AT_ONCE:
        return sorted(names)[max(start, 0) : stop]
    pivot = sorted(random.sample(names, 15))[7]
    lower: list[str] = []
    upper: list[str] = []
    async for step in in_steps(names):
        lower += [name for name in step if name < pivot]
        upper += [name for name in step if name >= pivot]
    skipped = len(lower)
    return await sorted_slice(lower, start, stop) + await sorted_slice(upper, start - skipped, stop - skipped)
