"""Single cells of a table: numbers, times, and text that a spreadsheet must not run."""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime

from troth.errors import InvalidInput
from troth.values import quoted

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_RISKY_START = re.compile(r"'*[=+\-@\s]")
_GROUPED_BY_COMMAS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,})")
_SPACE_BETWEEN_GROUPS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_COMPACT_TIME = re.compile(r"(19|20)\d{12}")
_DOTTED_DATE = re.compile(r"\d{1,2}\.\s?\d{1,2}\.\s?\d{2,4}")
_LATEST_SECONDS = 1e11


def guard(text: str) -> str:
    """Text as a cell that no spreadsheet takes for a formula, and that `unguard` gives back exactly.

    An apostrophe also keeps white space at either end, which readers would trim.
    """
    start = "'" if _RISKY_START.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else ""
    end = "'" if text.rstrip("'")[-1:].isspace() else ""
    return start + text + end


def unguard(cell: str) -> str:
    """The text of a cell, trimmed, without the apostrophes that `guard` adds."""
    text = cell.strip()
    if text.startswith("'") and _RISKY_START.match(text):
        text = text[1:]
    if text.endswith("'") and text.rstrip("'")[-1:].isspace():
        text = text[:-1]
    return text


def parse_number(text: str, what: str = "number", *, decimal_comma: bool = False) -> float:
    """A finite number. `decimal_comma` settles what `1,234` means; `0,5` and `1,234.5` need no help."""
    plain = text
    if not text.isascii() or "," in text or " " in text or "'" in text or text.count(".") > 1:
        plain = _SPACE_BETWEEN_GROUPS.sub(
            "", unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-")
        )
        if _GROUPED_BY_POINTS.fullmatch(plain):
            plain = plain.replace(".", "")
        elif _GROUPED_BY_COMMAS.fullmatch(plain):
            if "." in plain or plain.count(",") > 1:
                plain = plain.replace(",", "")
            elif not decimal_comma:
                raise InvalidInput(
                    f"{what} {quoted(text)} is ambiguous: "
                    f"write {plain.replace(',', '')} or {plain.replace(',', '.')}"
                )
    try:
        number = float(plain.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or "_" in text:
        raise InvalidInput(f"{what} {quoted(text)} is not a number")
    return number


def parse_time(text: str, what: str = "time") -> float:
    """Unix seconds, from a number or a date. A date without an offset is in UTC.

    A number too large for seconds is in milliseconds, microseconds or nanoseconds.
    """
    text = text.strip()
    if not _COMPACT_TIME.fullmatch(text) and ":" not in text:
        with suppress(InvalidInput):
            seconds = parse_number(text, decimal_comma=True)
            for unit in (1, 1e3, 1e6, 1e9):
                if abs(seconds) < _LATEST_SECONDS * unit:
                    return seconds / unit
    try:
        moment = _spelled_time(text, what) if text.isdigit() else datetime.fromisoformat(text)
    except InvalidInput:
        raise
    except ValueError:
        moment = _spelled_time(text, what)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _spelled_time(text: str, what: str) -> datetime:
    from dateutil import parser

    def known_offset(zone: str | None, offset: int | None) -> int | None:
        if zone and offset is None:
            raise InvalidInput(f"time zone {quoted(zone)} is ambiguous: write an offset, such as -05:00")
        return offset

    def read(dayfirst: bool, default: datetime) -> datetime:
        # dateutil reads GMT+2 the POSIX way, as two hours behind; people mean ahead.
        plain = re.sub(r"(GMT|UTC)(?=[+-]\d)", "", text)
        return parser.parse(plain, default=default, dayfirst=dayfirst, tzinfos=known_offset)

    dotted = bool(_DOTTED_DATE.match(text))
    early, late = datetime(2000, 1, 1), datetime(2004, 3, 3)
    try:
        moment = read(dotted, early)
        moment.utcoffset()
        # Whatever the text leaves out comes from the default, so two defaults show the gap.
        complete = moment == read(dotted, late)
        swapped = moment if dotted or text[:4].isdigit() else read(True, early)
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError):
        complete = False
    if not complete:
        raise InvalidInput(
            f"{what} {quoted(text)} is not Unix seconds or a date such as 2025-01-31T09:30:00Z"
        )
    if swapped != moment:
        raise InvalidInput(
            f"{what} {quoted(text)} is ambiguous: write {moment:%Y-%m-%d} or {swapped:%Y-%m-%d}"
        )
    return moment
