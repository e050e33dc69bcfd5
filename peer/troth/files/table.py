"""The one table reader: it finds the separator and the wanted columns, then streams rows."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from types import TracebackType

from troth.errors import InvalidInput
from troth.files.cells import parse_number, parse_time, unguard
from troth.values import printable, quoted

STANDARD_INPUT = "-"
MAX_CELL_CHARACTERS = 64_000_000
_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50


@dataclass(frozen=True)
class Column:
    """A wanted column. Letter case, spaces, punctuation and a unit in brackets do not matter in a header."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True


@dataclass(frozen=True)
class Layout:
    """How one file is arranged."""

    file: str
    separator: str
    header: list[str]
    """The file's own column names; without a header, the wanted names in order."""
    positions: dict[str, int]
    """Where each wanted column is. An optional column that the file lacks is left out."""
    lines_before_rows: int
    has_header: bool = True


@dataclass(slots=True)
class Row:
    """One row. Inside `with row:`, any InvalidInput is raised again with the file and line."""

    layout: Layout
    line: int
    cells: list[str]

    def get(self, column: str) -> str:
        """The cell's text; empty if the cell or the whole column is missing."""
        position = self.layout.positions.get(column)
        return self.cells[position] if position is not None and position < len(self.cells) else ""

    def text(self, column: str) -> str:
        if text := self.get(column):
            return text
        raise self.error(f"{column} is empty")

    def number(self, column: str) -> float:
        with self:
            return parse_number(self.text(column), column, decimal_comma=self.layout.separator == ";")

    def time(self, column: str) -> float:
        with self:
            return parse_time(self.text(column), column)

    def error(self, cause: str) -> InvalidInput:
        return BadRow(self.layout.file, self.line, cause)

    def __enter__(self) -> "Row":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, InvalidInput) and not isinstance(error, BadRow):
            raise self.error(str(error)) from None


class BadRow(InvalidInput):
    """A fault whose message already names the file and line."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(f"{file}, line {line}: {cause}")


def read_table(
    path: str | Path, columns: Sequence[Column], *, header_optional: bool = False, allow_empty: bool = False
) -> Iterator[Row]:
    """The rows of a UTF-8 table at `path`, or on standard input for `-`. Empty rows are skipped.

    Without a header, the file's columns are taken to be `columns`, in order.
    A header with no rows under it is an error unless `allow_empty`.
    """
    piped = str(path) == STANDARD_INPUT
    file = "standard input" if piped else printable(str(path))
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    try:
        with open(
            sys.stdin.fileno() if piped else path, encoding="utf-8-sig", newline="", closefd=not piped
        ) as lines:
            head = _head(lines, columns)
            layout = _find_layout(file, head, columns, header_optional)
            rows = _rows(layout, chain(head[layout.lines_before_rows :], lines))
            if first := next(rows, None):
                yield first
                yield from rows
            elif not allow_empty:
                raise InvalidInput(f"{file} has a header but no rows")
    except UnicodeDecodeError:
        raise InvalidInput(f"{file} is not UTF-8 text: save it as CSV in UTF-8") from None
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror or error}") from None


def _head(lines: Iterable[str], columns: Sequence[Column]) -> list[str]:
    """The lines in which to look for the layout. They end at the header, so a slow stream is not held up."""
    required = {column.name for column in columns if column.required}
    head = []
    for line in islice(lines, _LINES_SEARCHED_FOR_HEADER):
        head.append(line)
        splits = (cells for separator in _SEPARATORS for _, cells in _sample([line], separator))
        if any(required <= _positions(cells, columns).keys() for cells in splits):
            break
    return head


def _rows(layout: Layout, lines: Iterable[str]) -> Iterator[Row]:
    # Strict, because an unclosed quote would otherwise swallow the rest of the file in silence.
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    width = len(layout.header)
    line = layout.lines_before_rows + 1
    try:
        for raw in reader:
            cells = [unguard(cell) for cell in raw]
            if any(cells[width:]):
                raise BadRow(
                    layout.file,
                    line,
                    f"the row has more than {width} cells: put quotes round a value that contains "
                    f"{quoted(layout.separator)}",
                )
            # Files joined end to end repeat their header, and one pasted from Markdown ends in a fence.
            if any(cells) and cells != layout.header and cells != ["```"]:
                yield Row(layout, line, cells[:width])
            line = layout.lines_before_rows + reader.line_num + 1
    except csv.Error as error:
        raise BadRow(layout.file, line, f"a quote is unclosed or misplaced ({error})") from None


def _find_layout(file: str, head: list[str], columns: Sequence[Column], header_optional: bool) -> Layout:
    required = [column.name for column in columns if column.required]
    candidates = [
        Layout(file, separator, cells, _positions(cells, columns), line)
        for separator in _SEPARATORS
        for line, cells in _sample(head, separator)
    ]
    if not candidates:
        raise InvalidInput(f"{file} is empty")
    candidates.sort(key=lambda layout: layout.lines_before_rows)

    def missing(layout: Layout) -> list[str]:
        return [name for name in required if name not in layout.positions]

    best = min(candidates, key=lambda layout: (len(missing(layout)), -len(layout.positions)))
    if not missing(best):
        keys = [_key(name) for name in best.header]
        for name, position in best.positions.items():
            if keys.count(keys[position]) > 1:
                raise BadRow(file, best.lines_before_rows, f"the header has two {name} columns")
        return best

    wanted = ", ".join(required)
    if len(best.positions) > 1 or (best.positions and not header_optional):
        found = quoted(", ".join(best.header))
        cause = f"the header {found} has no {' or '.join(missing(best))} column; it needs {wanted}"
        raise BadRow(file, best.lines_before_rows, cause)
    if not header_optional:
        raise InvalidInput(f"{file} has no header that names the columns {wanted}")
    return _layout_without_header(candidates, columns, required)


def _layout_without_header(
    candidates: list[Layout], columns: Sequence[Column], required: list[str]
) -> Layout:
    def filled(layout: Layout) -> int:
        return sum(map(bool, layout.header))

    full = [layout.separator for layout in candidates if filled(layout) >= len(required)]
    if not full:
        raise InvalidInput(f"{candidates[0].file} has no row with the columns {', '.join(required)}")
    # Commas come last in a tie, since decimal commas can make a row of another separator look full.
    separator = max(reversed(_SEPARATORS), key=full.count)
    # Only lines of one cell are titles: anything wider is a row, and is judged as one.
    first = next(
        layout
        for layout in candidates
        if layout.separator == separator and filled(layout) >= min(2, len(required))
    )
    names = [column.name for column in columns]
    positions = {name: position for position, name in enumerate(names)}
    return Layout(first.file, separator, names, positions, first.lines_before_rows - 1, has_header=False)


def _sample(head: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells. Lines are read apart, so a stray quote in a title spoils nothing."""
    for number, line in enumerate(head, 1):
        with suppress(csv.Error):
            cells = [
                unguard(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells


def _positions(header: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """Each column's own name wins over any alias, and no cell serves two columns."""
    free = {_key(name): position for position, name in enumerate(header) if len(name) < 100}
    positions = {column.name: free.pop(_key(column.name)) for column in columns if _key(column.name) in free}
    for column in columns:
        for alias in map(_key, column.aliases):
            if column.name not in positions and alias in free:
                positions[column.name] = free.pop(alias)
    return positions


def _key(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name[:100]).casefold()
