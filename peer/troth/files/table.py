"""The one table reader: it streams rows, whose cells are asked for by the name of their column."""

import csv
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from types import TracebackType
from typing import TextIO

from msgspec import Struct

from troth.errors import InvalidInput
from troth.files.cells import parse_number, parse_time, unguard
from troth.files.layout import BadRow, Layout, find_layout, read_head
from troth.files.layout import Column as Column
from troth.values import printable, quoted

STANDARD_INPUT = "-"
MAX_CELL_CHARACTERS = 64_000_000
_MARKDOWN_FENCE = ("```",)

OnBadRow = Callable[[InvalidInput], None]
"""Is told of a bad row, which is then skipped, so that one row does not end a live stream."""


class Row(Struct, gc=False):
    """One row. Inside `with row:`, any InvalidInput is raised again with the file and line."""

    layout: Layout
    line: int
    cells: tuple[str, ...]

    def get(self, column: str) -> str:
        """The cell's text; empty if the cell or the whole column is missing."""
        position = self.layout.positions.get(column)
        return self.cells[position] if position is not None and position < len(self.cells) else ""

    def text(self, column: str) -> str:
        if text := self.get(column):
            return text
        raise self.error(f"{column} is empty")

    def number(self, column: str) -> float:
        text = self.text(column)
        try:
            return parse_number(text, column, decimal_comma=self.layout.separator == ";")
        except InvalidInput as error:
            raise self.error(str(error)) from None

    def time(self, column: str) -> float:
        text = self.text(column)
        try:
            return parse_time(text, column)
        except InvalidInput as error:
            raise self.error(str(error)) from None

    def error(self, cause: str) -> InvalidInput:
        return BadRow(self.layout.file, self.line, cause)

    def __enter__(self) -> "Row":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, InvalidInput) and not isinstance(error, BadRow):
            raise self.error(str(error)) from None


def read_table(
    path: str | Path,
    columns: Sequence[Column],
    *,
    header_optional: bool = False,
    allow_empty: bool = False,
    on_bad_row: OnBadRow | None = None,
) -> Iterator[Row]:
    """The rows of a UTF-8 table at `path`, or on standard input for `-`. Empty rows are skipped.

    Without a header, the file's columns are taken to be `columns`, in order.
    A header with no rows under it is an error unless `allow_empty`.
    """
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with open_text(path) as lines:
        head = read_head(lines, columns)
        layout = find_layout(_shown(path), head, columns, header_optional)
        rows = _rows(layout, chain(head[layout.lines_before_rows :], lines), on_bad_row)
        if first := next(rows, None):
            yield first
            yield from rows
        elif not allow_empty:
            raise InvalidInput(f"{layout.file} has a header but no rows")


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """A UTF-8 file, or standard input for `-`. Any failure to read it is raised as InvalidInput."""
    piped = str(path) == STANDARD_INPUT
    try:
        with open(
            sys.stdin.fileno() if piped else path, encoding="utf-8-sig", newline="", closefd=not piped
        ) as file:
            yield file
    except UnicodeDecodeError:
        raise InvalidInput(f"{_shown(path)} is not UTF-8 text: save it as CSV in UTF-8") from None
    except OSError as error:
        raise InvalidInput(f"cannot read {_shown(path)}: {error.strerror or error}") from None


def _shown(path: str | Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else printable(str(path))


def _rows(layout: Layout, lines: Iterable[str], on_bad_row: OnBadRow | None) -> Iterator[Row]:
    # Strict, because an unclosed quote would otherwise swallow the rest of the file in silence.
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    width = len(layout.header)
    # Files joined end to end repeat their header, and one pasted from Markdown ends in a fence.
    not_rows = (tuple(layout.header), _MARKDOWN_FENCE)
    line = layout.lines_before_rows + 1
    try:
        for raw in reader:
            # Without an apostrophe, `unguard` only trims, which `strip` does several times as fast.
            cells = tuple(map(unguard if "'" in "".join(raw) else str.strip, raw))
            if len(cells) > width and any(cells[width:]):
                advice = f"put quotes round a value that contains {quoted(layout.separator)}"
                too_wide = BadRow(layout.file, line, f"the row has more than {width} cells: {advice}")
                if on_bad_row is None:
                    raise too_wide
                on_bad_row(too_wide)
            elif any(cells) and cells not in not_rows:
                yield Row(layout, line, cells[:width])
            line = layout.lines_before_rows + reader.line_num + 1
    except csv.Error as error:
        raise BadRow(layout.file, line, f"a quote is unclosed or misplaced ({error})") from None
