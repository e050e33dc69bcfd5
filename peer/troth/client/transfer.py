"""Moving own evidence between a table and a running peer."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import TypeVar

import msgspec

from troth.client.batches import batches, summed
from troth.client.blocking import Client
from troth.errors import InvalidInput
from troth.files.history import Entry, read_history
from troth.types import Exported, FoldedOutcomes, Outcome, Recorded, read_time
from troth.values import DEFAULT_CONTEXT, quoted

COLUMNS = ("subject", "outcome", "time", "context", "weight", "id", "source", "totals")

T = TypeVar("T")


def exported_rows(peer: Client) -> Iterator[tuple[object, ...]]:
    """Rows under COLUMNS. The first page is fetched at once, so that a failure comes before any output."""
    return chain.from_iterable(map(_rows, _one_ahead(_pages(peer, peer.export()))))


def _pages(peer: Client, page: Exported) -> Iterator[Exported]:
    yield page
    while page.next is not None:
        page = peer.export(page.next)
        yield page


def _rows(page: Exported) -> Iterator[tuple[object, ...]]:
    for folded in page.totals:
        _, good, bad, *_ = msgspec.json.decode(folded.totals)
        yield folded.subject, good / (good + bad), None, folded.context, None, folded.id, None, folded.totals
    for o in page.outcomes:
        moment = datetime.fromtimestamp(read_time(o.time or 0), UTC).isoformat(timespec="microseconds")
        yield o.subject, o.outcome, moment, o.context, o.weight, o.id, o.source, None


def import_history(
    peer: Client,
    path: str | Path,
    *,
    scale: str | None = None,
    context: str = DEFAULT_CONTEXT,
    observer: str | None = None,
) -> tuple[Recorded, str]:
    """Returns what was stored, and how the outcome column was read. A bad row stores nothing of the file."""
    history = read_history(path, scale, observers=False)
    entries = _of_one_observer(history.entries, observer)
    for entry in entries:
        entry.context = entry.context if entry.row.get("context") else context
    entries.sort(key=lambda entry: math.inf if entry.time is None else entry.time)
    folded = [entry for entry in entries if entry.row.get("totals")]
    single = [entry for entry in entries if not entry.row.get("totals")] if folded else entries
    _refuse_early(peer, entries)

    totals = (
        FoldedOutcomes(entry.subject, entry.context, outcome_id, entry.row.get("totals"))
        for entry, outcome_id in zip(folded, _ids(folded), strict=True)
    )
    outcomes = map(_outcome, single, _ids(single))
    answers = chain(
        map(peer.import_totals, batches(totals)), map(peer.record_many, _one_ahead(batches(outcomes)))
    )
    return summed(answers), history.reading


def _outcome(entry: Entry, outcome_id: str | None = None) -> Outcome:
    source = entry.source or "import"
    return Outcome(entry.subject, entry.outcome, entry.context, entry.weight, outcome_id, entry.time, source)


def _refuse_early(peer: Client, by_time: Sequence[Entry]) -> None:
    """Raise now for what reading lets through and would be refused halfway: a time or a context."""
    dated = [entry for entry in by_time if entry.time is not None]
    for extreme in dated[:1] + dated[-1:]:
        with extreme.row:
            _outcome(extreme)
    for context in {entry.context for entry in by_time}:
        peer.history("anyone", context, limit=1)


def _of_one_observer(entries: list[Entry], observer: str | None) -> list[Entry]:
    """Others' outcomes must not pass for first-hand ones."""
    observers = {entry.observer for entry in entries}
    if observer is None and len(observers) > 1:
        raise InvalidInput(
            f"the file holds the outcomes of {len(observers)} observers: pick one with --observer"
        )
    if observer is not None and observer not in observers:
        raise InvalidInput(f"no row has the observer {quoted(observer)}")
    return [entry for entry in entries if observer in (None, entry.observer)]


def _ids(entries: Sequence[Entry]) -> Iterator[str]:
    """A row without an id is known by what it says, and by how many rows before it said the same.

    Without a time that is too little, since the next file may truly say it again, so the whole file counts.
    """
    whole_file = b""
    if any(entry.time is None and not entry.id for entry in entries):
        whole_file = hashlib.blake2b(b"".join(sorted(map(_said, entries)))).digest()
    seen: dict[bytes, int] = {}
    for entry in entries:
        if entry.id:
            yield entry.id
            continue
        said = _said(entry)
        repeat = seen[said] = seen.get(said, 0) + 1
        known_by = b"%b%d%b" % (said, repeat, whole_file if entry.time is None else b"")
        # The time comes first because the peer stores ids fastest when they count up.
        yield f"{int(entry.time or 0):x}-{hashlib.blake2b(known_by, digest_size=10).hexdigest()}"


def _said(entry: Entry) -> bytes:
    return msgspec.msgpack.encode((entry.subject, entry.context, entry.outcome, entry.weight, entry.time))


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The items, each made while the one before is in use, so that the peer and this process both work."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
