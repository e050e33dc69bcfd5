"""Histories of outcomes, as `troth replay` and `troth import` read them."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from troth.errors import InvalidInput
from troth.files.cells import parse_number
from troth.files.table import Column, Row, read_table
from troth.types import MAX_ID_BYTES, MAX_WEIGHT, Kind, read_outcome
from troth.values import (
    DEFAULT_CONTEXT,
    MAX_CONTEXT_BYTES,
    MAX_SUBJECT_BYTES,
    check_name,
    check_range,
    quoted,
)

_OBSERVER = Column("observer", ("rater", "reviewer", "truster", "trustor", "buyer", "from", "source", "src"))
_SUBJECT = Column(
    "subject", ("rated", "ratee", "trustee", "target", "seller", "to", "dst", "peer", "node", "address", "ip")
)
_OUTCOME = Column("outcome", ("rating", "result", "score", "stars", "value"))
_TIME = Column("time", ("timestamp", "datetime", "date", "when", "ts", "unix time", "created at"))
_OPTIONAL = tuple(Column(name, required=False) for name in ("context", "weight", "id"))

_SHARED_COLUMNS = (_OBSERVER, _SUBJECT, _OUTCOME, _TIME, *_OPTIONAL)
_OWN_COLUMNS = (
    _SUBJECT,
    _OUTCOME,
    replace(_TIME, required=False),
    *_OPTIONAL,
    Column("source", required=False),
    Column("totals", required=False),
    Column("observer", required=False),
)
_WORDS = {
    **dict.fromkeys(("good", "true", "yes", "ok", "success", "pass", "positive"), "good"),
    **dict.fromkeys(("bad", "false", "no", "failure", "fail", "failed", "negative"), "bad"),
    **dict.fromkeys(("own_fault", "own fault", "own-fault"), "own_fault"),
    "unreachable": "unreachable",
}
_RANGE = re.compile(r"([+-]?[\d.]+?)\s*(?:\.\.|to|[-:,])\s*([+-]?[\d.]+)")
_DAYS_AS_NUMBERS = {"a spreadsheet's count of days": (32_874, 55_153), "YYYYMMDD": (1990_01_01, 2050_12_31)}
"""The years 1990 to 2050, in two spellings that are also Unix seconds in 1970."""


class Entry(Struct, gc=False):
    """One outcome in a history."""

    row: Row
    observer: str
    """Empty in a history of one's own."""
    subject: str
    context: str
    kind: Kind
    value: float
    """From 0 (bad) to 1 (good)."""
    time: float | None
    """Unix seconds. Only a history of one's own may leave it out."""
    weight: float
    id: str | None
    source: str | None

    @property
    def outcome(self) -> str | float:
        """As `troth.types.Outcome` takes it."""
        return self.value if self.kind == "rated" else self.kind


@dataclass(frozen=True)
class History:
    entries: list[Entry]
    """In the file's order."""
    reading: str
    """How the outcome column was read, to be shown after "Read outcomes as"."""


@dataclass(frozen=True)
class _Scale:
    worst: float = 0.0
    best: float = 1.0
    signed: bool = False

    def __str__(self) -> str:
        if self.signed:
            return "signed ratings: above 0 is good, and the rest are bad"
        return f"numbers from {self.worst:g} (bad) to {self.best:g} (good)"


def read_history(path: str | Path, scale: str | None = None, *, observers: bool = True) -> History:
    """Read `observer,subject,outcome,time[,context,weight,id]`, with or without a header.

    With `observers` false the history is one's own: `subject,outcome[,time,context,weight,id,source]`,
    and it may have no rows. `scale` is `signed`, or the worst and best ratings, such as `1:5`.
    """
    chosen = None if scale is None else _parse_scale(scale)
    columns = _SHARED_COLUMNS if observers else _OWN_COLUMNS
    entries, numbers = [], []
    for row in read_table(path, columns, header_optional=True, allow_empty=not observers):
        with row:
            known = _word(row.text("outcome"))
            kind, value = known or ("rated", row.number("outcome"))
            entries.append(_entry(row, kind, value, observers))
        if not known:
            numbers.append(entries[-1])
    _refuse_days_as_seconds([entry for entry in entries if entry.time is not None])
    if not numbers:
        return History(entries, "words")
    chosen = chosen or _evident_scale(numbers)
    for entry in numbers:
        _rescale(entry, chosen)
    return History(entries, str(chosen) if len(numbers) == len(entries) else f"words and {chosen}")


def _entry(row: Row, kind: Kind, value: float, observers: bool) -> Entry:
    weight = row.number("weight") if row.get("weight") else 1.0
    check_range("weight", weight, 0, MAX_WEIGHT, above=True)
    observer = row.text("observer") if observers else row.get("observer")
    context, outcome_id, source = row.get("context"), row.get("id"), row.get("source")
    return Entry(
        row,
        observer and _name("observer", observer, MAX_SUBJECT_BYTES),
        _name("subject", row.text("subject"), MAX_SUBJECT_BYTES),
        _name("context", context, MAX_CONTEXT_BYTES) if context else DEFAULT_CONTEXT,
        kind,
        value,
        row.time("time") if observers or row.get("time") else None,
        weight,
        check_name("id", outcome_id, MAX_ID_BYTES) if outcome_id else None,
        _name("source", source, MAX_ID_BYTES) if source else None,
    )


def _refuse_days_as_seconds(dated: list[Entry]) -> None:
    for spelling, (first, last) in _DAYS_AS_NUMBERS.items():
        if dated and all(first <= (entry.time or 0) <= last for entry in dated):
            row = dated[0].row
            if ":" not in row.get("time"):
                raise row.error(
                    f"time {quoted(row.get('time'))} is ambiguous: it looks like {spelling}, and as Unix "
                    "seconds it is in 1970. Write dates such as 2025-01-31T09:30:00Z"
                )


# Names repeat from row to row, so each is checked once, and its rows share one string.
_name = lru_cache(maxsize=16_384)(check_name)


@lru_cache(maxsize=1_024)
def _word(text: str) -> tuple[Kind, float] | None:
    """What an outcome means if it is a word; None if it is a rating."""
    if word := _WORDS.get(text.casefold()):
        return read_outcome(word)
    if not any(map(str.isdigit, text)):
        raise InvalidInput(f"outcome {quoted(text)} is not good, bad, unreachable, own_fault or a number")
    return None


def _parse_scale(text: str) -> _Scale:
    plain = text.strip().casefold()
    if plain == "signed":
        return _Scale(signed=True)
    if match := _RANGE.fullmatch("1:5" if plain == "stars" else plain):
        worst, best = (parse_number(end, "--scale") for end in match.groups())
        if worst != best:
            return _Scale(worst, best)
    raise InvalidInput(f"--scale {quoted(text)} is not `signed`, or the worst and best ratings, such as 1:5")


def _evident_scale(entries: list[Entry]) -> _Scale:
    low, high = min(entry.value for entry in entries), max(entry.value for entry in entries)
    if low < 0:
        return _Scale(signed=True)
    if high <= 1:
        return _Scale()
    row = next(entry.row for entry in entries if entry.value > 1)
    raise row.error(
        f"outcome {quoted(row.get('outcome'))} is above 1, and the column runs from {low:g} to {high:g}. "
        "Give its worst and best ratings, such as --scale 1:5 for stars, "
        "or --scale signed if all above 0 are good"
    )


def _rescale(entry: Entry, scale: _Scale) -> None:
    value = (
        float(entry.value > 0) if scale.signed else (entry.value - scale.worst) / (scale.best - scale.worst)
    )
    if not 0 <= value <= 1:
        raise entry.row.error(f"outcome {entry.value:g} is outside --scale {scale.worst:g}:{scale.best:g}")
    entry.value = value
