"""Columns of names from a table with millions of rows, read as numbers that stand for the names."""

import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from troth.files.cells import unguard
from troth.files.layout import Column, Layout
from troth.files.table import STANDARD_INPUT, open_text, read_table

# Few enough rows that they are freed before the garbage collector looks at them.
_BLOCK_CHARACTERS = 8_192


class _Irregular(Exception):
    """The table has a row that only `read_table` can judge."""


class _Numbering(dict[str, int]):
    """From a raw cell to its name's number. Each distinct cell is cleaned once."""

    def __init__(self) -> None:
        self.names: dict[str, int] = {}

    def __missing__(self, cell: str) -> int:
        number = self[cell] = self.names.setdefault(unguard(cell), len(self.names))
        return number


def read_names(
    path: str | Path, columns: Sequence[Column], *, header_optional: bool = False
) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct names in two or more required columns, and a row of their numbers for each row.

    The result and the errors are those of `read_table`, which takes over whenever a row is unusual.
    """
    rows = read_table(path, columns, header_optional=header_optional)
    first = next(rows)
    # A pipe cannot be read twice.
    if str(path) != STANDARD_INPUT and Path(path).is_file():
        with suppress(_Irregular, csv.Error, IndexError):
            return _read_regular(path, first.layout, columns)
    names: dict[str, int] = {}
    cells = (row.text(column.name) for row in chain([first], rows) for column in columns)
    numbers = np.fromiter((names.setdefault(cell, len(names)) for cell in cells), np.int32)
    return list(names), numbers.reshape(-1, len(columns))


def _read_regular(
    path: str | Path, layout: Layout, columns: Sequence[Column]
) -> tuple[list[str], NDArray[np.int32]]:
    positions = [layout.positions[column.name] for column in columns]
    numbering = _Numbering()
    with open_text(path) as file:
        for _ in range(layout.lines_before_rows):
            file.readline()
        blocks = iter(lambda: file.read(_BLOCK_CHARACTERS) + file.readline(), "")
        cells = chain.from_iterable(_cells(block, layout, positions) for block in blocks)
        numbers = np.fromiter(map(numbering.__getitem__, cells), np.int32)
    header_may_repeat = all(layout.header[position] in numbering.names for position in positions)
    if header_may_repeat or "" in numbering.names:
        raise _Irregular
    return list(numbering.names), numbers.reshape(-1, len(columns))


def _cells(block: str, layout: Layout, positions: list[int]) -> Iterable[str]:
    """The wanted cells of some whole lines, row by row."""
    width, separator = len(layout.header), layout.separator
    plain = block.replace("\r\n", "\n")
    if plain.endswith("\n") and '"' not in plain and "\r" not in plain:
        # Splitting is three times as fast as the csv module. Each line end becomes a cell, which shows
        # whether every row has the header's width.
        cells, lines = plain.replace("\n", f"{separator}\n{separator}").split(separator), plain.count("\n")
        if len(cells) == lines * (width + 1) + 1 and cells[width :: width + 1].count("\n") == lines:
            return chain.from_iterable(zip(*(cells[at : -1 : width + 1] for at in positions), strict=True))
    reader = csv.reader(
        io.StringIO(block, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    rows = list(filter(any, reader))
    if max(map(len, rows), default=0) > width:
        raise _Irregular
    return chain.from_iterable(map(itemgetter(*positions), rows))
