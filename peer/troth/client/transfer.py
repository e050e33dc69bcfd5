"""Moving own evidence between a table and a running peer."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import msgspec

from troth.client.batches import batches, summed
from troth.client.blocking import Client
from troth.errors import InvalidInput
from troth.files.history import Entry, read_history
from troth.types import FoldedOutcomes, Outcome, Recorded
from troth.values import DEFAULT_CONTEXT, quoted

COLUMNS = ("subject", "outcome", "time", "context", "weight", "id", "source", "totals")


def exported_rows(peer: Client) -> Iterator[tuple[object, ...]]:
    """Rows under COLUMNS. The first page is fetched at once, so that a failure comes before any output."""
    first = peer.export()

    def rows() -> Iterator[tuple[object, ...]]:
        page = first
        while True:
            for folded in page.totals:
                _, good, bad, *_ = msgspec.json.decode(folded.totals)
                yield (
                    folded.subject,
                    good / (good + bad),
                    None,
                    folded.context,
                    None,
                    folded.id,
                    None,
                    folded.totals,
                )
            for o in page.outcomes:
                moment = datetime.fromtimestamp(o.unix_time() or 0, UTC).isoformat(timespec="microseconds")
                yield o.subject, o.outcome, moment, o.context, o.weight, o.id, o.source, None
            if page.next is None:
                return
            page = peer.export(page.next)

    return rows()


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
    totals, outcomes = [], []
    for entry, outcome_id in zip(entries, _ids(entries), strict=True):
        with entry.row as row:
            if row.get("totals"):
                totals.append(FoldedOutcomes(entry.subject, entry.context, outcome_id, row.get("totals")))
            else:
                source = entry.source or "import"
                outcomes.append(
                    Outcome(
                        entry.subject,
                        entry.outcome,
                        entry.context,
                        entry.weight,
                        outcome_id,
                        entry.time,
                        source,
                    )
                )
    outcomes.sort(key=lambda outcome: float("inf") if outcome.time is None else outcome.time)

    for name in {entry.context for entry in entries}:
        peer.history("anyone", name, limit=1)  # raises for a context that the peer would refuse halfway
    answers = chain(map(peer.import_totals, batches(totals)), map(peer.record_many, batches(outcomes)))
    return summed(answers), history.reading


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
    said = [msgspec.msgpack.encode((e.subject, e.context, e.outcome, e.weight, e.time)) for e in entries]
    whole_file = hashlib.blake2b(b"".join(sorted(said))).digest()
    seen = Counter[bytes]()
    for entry, content in zip(entries, said, strict=True):
        seen[content] += 1
        known_by = b"%b%d%b" % (content, seen[content], whole_file if entry.time is None else b"")
        yield entry.id or hashlib.blake2b(known_by, digest_size=10).hexdigest()
