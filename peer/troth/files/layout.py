"""Finding how a table is arranged: its separator, its header, and where the wanted columns are."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from troth.errors import InvalidInput
from troth.files.cells import unguard
from troth.values import quoted

_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50
_LONGEST_COLUMN_NAME = 100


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


class BadRow(InvalidInput):
    """A fault whose message already names the file and line."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(f"{file}, line {line}: {cause}")


def read_head(lines: Iterable[str], columns: Sequence[Column]) -> list[str]:
    """The lines in which to look for the layout. They end at the header, so a slow stream is not held up."""
    required = {column.name for column in columns if column.required}
    head = []
    for line in islice(lines, _LINES_SEARCHED_FOR_HEADER):
        head.append(line)
        splits = (cells for separator in _SEPARATORS for _, cells in _sample([line], separator))
        if any(required <= _positions(cells, columns).keys() for cells in splits):
            break
    return head


def find_layout(file: str, head: list[str], columns: Sequence[Column], header_optional: bool) -> Layout:
    """Each line of `head`, split at each separator, is tried as the header. The best match wins."""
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
    free = {_key(name): position for position, name in enumerate(header) if len(name) < _LONGEST_COLUMN_NAME}
    positions = {column.name: free.pop(_key(column.name)) for column in columns if _key(column.name) in free}
    for column in columns:
        for alias in map(_key, column.aliases):
            if column.name not in positions and alias in free:
                positions[column.name] = free.pop(alias)
    return positions


def _key(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name[:_LONGEST_COLUMN_NAME]).casefold()
