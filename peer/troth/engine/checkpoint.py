"""The engine's logged state as a run of chunks: a header, then rows, then an end mark."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, msgpack

from troth.engine.events import Overridden
from troth.engine.records import Generation

FORMAT = 2
"""Raise it when the layout changes, or what a model learns from a log does."""

_ROWS_PER_CHUNK = 16_384


class Header(Struct, tag=True):
    format: int
    subjects: int
    named: list[str]
    models: dict[str, tuple[str, bytes]]
    """By context: the spec and the model's snapshot."""
    overrides: list[Overridden]
    blocked: list[str]
    denials: list[Generation]


class Rows(Struct, tag=True):
    context: str
    table: int
    subjects: list[str]
    values: list[Any]


class End(Struct, tag=True):
    chunks: int


_decode = msgpack.Decoder(Header | Rows | End).decode


def write(header: Header, tables: dict[str, list[dict[str, Any]]]) -> Iterator[bytes]:
    """Copy now and encode later. Rows are immutable, so copying their references is enough."""
    first = msgpack.encode(header)
    copies = [
        Rows(context, number, list(table), list(table.values()))
        for context, each in tables.items()
        for number, table in enumerate(each)
    ]

    def chunks() -> Iterator[bytes]:
        yield first
        count = 1
        for rows in copies:
            for start in range(0, len(rows.subjects), _ROWS_PER_CHUNK):
                part = slice(start, start + _ROWS_PER_CHUNK)
                yield msgpack.encode(Rows(rows.context, rows.table, rows.subjects[part], rows.values[part]))
                count += 1
        yield msgpack.encode(End(count))

    return chunks()


def read(chunks: Iterable[bytes]) -> Iterator[Header | Rows]:
    """Raises ValueError, as msgspec does for a damaged chunk, if any chunk is missing."""
    for count, chunk in enumerate(chunks):
        part = _decode(chunk)
        if isinstance(part, End) and part.chunks == count:
            return
        if isinstance(part, End) or isinstance(part, Header) != (count == 0):
            break
        yield part
    raise ValueError("the checkpoint is incomplete")
