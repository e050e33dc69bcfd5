"""Writing a command's output files, and tables that are safe to open in a spreadsheet."""

import csv
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

from troth.errors import InvalidInput
from troth.files.cells import guard
from troth.files.drafts import drafted
from troth.values import printable

STANDARD_OUTPUT = "-"
# Unquoted, these would start a new cell or row in some spreadsheets, and so perhaps a formula.
_BREAK = re.compile("[;\t\r]")


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Raise InvalidInput if `path` cannot be written or is one of `inputs`. Call it before long work."""
    if str(path) == STANDARD_OUTPUT:
        return
    target, shown = Path(path), printable(str(path))
    if target.is_dir():
        raise InvalidInput(f"cannot write {shown}: it is a folder")
    if not target.parent.is_dir():
        raise InvalidInput(f"cannot write {shown}: its folder does not exist")
    for other in map(Path, inputs):
        if target.resolve() == other.resolve() or (
            target.is_file() and other.is_file() and target.samefile(other)
        ):
            raise InvalidInput(f"cannot write {shown}: this command also uses that file; choose another name")


@contextmanager
def replacing(path: str | Path, inputs: Iterable[str | Path] = ()) -> Iterator[TextIO]:
    """A text file that takes the place of `path` only once the block ends well. `-` is standard output."""
    check_output(path, inputs)
    if str(path) == STANDARD_OUTPUT:
        yield sys.stdout
        return
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or device, such as /dev/stdout, must be written to and not replaced.
        with open(path, "w", encoding="utf-8", newline="") as file:
            yield file
        return
    target = Path(path).resolve()
    # Until it has the mode of the file that it replaces, the draft must be private.
    old_mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        with (
            drafted(target, mode=0o666 if old_mode is None else 0o600) as draft,
            open(draft, "w", encoding="utf-8", newline="") as file,
        ):
            if old_mode is not None:
                draft.chmod(old_mode)
            yield file
    except OSError as error:
        raise InvalidInput(f"cannot write {printable(str(path))}: {error.strerror or error}") from None


def write_table(
    path: str | Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    inputs: Iterable[str | Path] = (),
) -> None:
    """Write CSV that `read_table` reads back exactly. None is an empty cell; booleans are true and false."""
    with replacing(path, inputs) as file:
        plain = csv.writer(file, lineterminator="\n")
        careful = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row in chain([header], rows):
            cells = ["" if value is None else _cell(value) for value in row]
            (careful if _BREAK.search("".join(cells)) else plain).writerow(cells)


def _cell(value: object) -> str:
    return str(value).lower() if value is True or value is False else guard(str(value))
