"""Work over very many subjects, in steps of under a millisecond so that checks get their turn between.

A thread would not do: it holds the interpreter for 5 ms at a time, and a check would wait that out.
"""

import asyncio
import heapq
from collections.abc import AsyncIterator, Iterable
from itertools import islice

_NAMES_AT_ONCE = 1000


async def in_steps(names: Iterable[str], size: int = _NAMES_AT_ONCE) -> AsyncIterator[list[str]]:
    rest = iter(names)
    while step := list(islice(rest, size)):
        await asyncio.sleep(0)
        yield step


async def containing(names: list[str], text: str) -> list[str]:
    text = text.lower()
    return [name async for step in in_steps(names) for name in step if text in name.lower()]


async def sorted_slice(names: list[str], start: int, stop: int) -> list[str]:
    """`sorted(names)[start:stop]`, where a bound below 0 counts as 0."""
    if stop <= 0 or start >= len(names):
        return []
    runs = [sorted(step) async for step in in_steps(names)]
    first: list[str] = []
    async for step in in_steps(islice(heapq.merge(*runs), stop)):
        first += step
    return first[max(start, 0) :]
