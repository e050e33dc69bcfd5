"""Single cells of a table: numbers, times, and text that a spreadsheet must not run."""

import math
import re
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache

from troth.errors import InvalidInput
from troth.values import LATEST_SECONDS, quoted

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_RISKY_START = re.compile(r"'*[=+\-@\s]")
_GROUPED_BY_COMMAS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,})")
_SPACE_BETWEEN_GROUPS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_COMPACT_TIME = re.compile(r"(19|20)\d{12}")
_DOTTED_DATE = re.compile(r"\d{1,2}\.\s?\d{1,2}\.\s?\d{2,4}")
_CLOCK = re.compile(
    r"(?<![\d:+-])(?P<hour>\d\d?):(?P<minute>[0-5]\d)(:(?P<second>[0-5]\d(\.\d+)?))?(?![\d:.,])"
)


def guard(text: str) -> str:
    """Text as a cell that no spreadsheet takes for a formula, and that `unguard` gives back exactly.

    An apostrophe also keeps white space at either end, which readers would trim.
    """
    if text[:1].isalnum() and text[-1].isalnum():
        return text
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
    try:
        number = float(text)
    except ValueError:
        number = _typeset_number(text, what, decimal_comma)
    if not math.isfinite(number) or "_" in text:
        raise InvalidInput(f"{what} {quoted(text)} is not a number")
    return number


def _typeset_number(text: str, what: str, decimal_comma: bool) -> float:
    """A number with grouped digits, a decimal comma or a typographic minus; NaN if it is none."""
    plain = unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-")
    plain = _SPACE_BETWEEN_GROUPS.sub("", plain)
    if _GROUPED_BY_POINTS.fullmatch(plain):
        plain = plain.replace(".", "")
    elif _GROUPED_BY_COMMAS.fullmatch(plain):
        if "." in plain or plain.count(",") > 1:
            plain = plain.replace(",", "")
        elif not decimal_comma:
            meanings = f"{plain.replace(',', '')} or {plain.replace(',', '.')}"
            raise InvalidInput(f"{what} {quoted(text)} is ambiguous: write {meanings}")
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        return math.nan


def parse_time(text: str, what: str = "time") -> float:
    """Unix seconds, from a number or a date. A date without an offset is in UTC.

    A number too large for seconds is in milliseconds, microseconds or nanoseconds.
    """
    text = spelled = text.strip()
    if _COMPACT_TIME.fullmatch(text):
        spelled = f"{text[:8]}T{text[8:]}"
    elif ":" not in text and (seconds := _numeric_time(text)) is not None:
        return seconds
    try:
        return _unix_seconds(datetime.fromisoformat(spelled))
    except ValueError:
        pass

    # dateutil is slow, so it reads each hour once, and the minutes and seconds are added here.
    past_the_hour = 0.0
    if clock := _CLOCK.search(text):
        past_the_hour = 60 * int(clock["minute"]) + float(clock["second"] or 0)
        spelled = f"{text[: clock.end('hour')]}:00{text[clock.end() :]}"
    meanings = _meanings_of_date(spelled)
    if not meanings:
        raise InvalidInput(
            f"{what} {quoted(text)} is not Unix seconds or a date such as 2025-01-31T09:30:00Z"
        )
    if len(meanings) > 1:
        dates = " or ".join(f"{moment:%Y-%m-%d}" for moment in meanings)
        raise InvalidInput(f"{what} {quoted(text)} is ambiguous: write {dates}")
    return _unix_seconds(meanings[0]) + past_the_hour


def _numeric_time(text: str) -> float | None:
    try:
        number = parse_number(text, decimal_comma=True)
    except InvalidInput:
        return None
    for per_second in (1, 1e3, 1e6, 1e9):
        if abs(number) < LATEST_SECONDS * per_second:
            return number / per_second
    return None


def _unix_seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


@lru_cache(maxsize=16_384)
def _meanings_of_date(text: str) -> tuple[datetime, ...]:
    """Empty if the text is no whole date, and two dates if its day and month could be swapped."""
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
        moment.utcoffset()  # raises for an offset of a day or more
        # Whatever the text leaves out comes from the default, so two defaults show the gap.
        if moment != read(dotted, late):
            return ()
        swapped = moment if dotted or text[:4].isdigit() else read(True, early)
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError):
        return ()
    return (moment,) if swapped == moment else (moment, swapped)
