"""What the detectors' commands share: options, recording from a file or a live stream, and output."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from troth.cli.common import print_table, say
from troth.errors import InvalidInput
from troth.types import Outcome
from troth.values import printable

if TYPE_CHECKING:
    from troth.client.blocking import Client

Scores = Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write every result; - prints them.")]
Record = Annotated[
    bool, typer.Option("--record", help="Send outcomes to the peer; from standard input, as rows arrive.")
]

ROWS_SHOWN = 20


class Recorder:
    """Sends a live stream's outcomes at once, and a file's only when all of it has proved good."""

    def __init__(self, peer: "Client | None", live: bool) -> None:
        self._peer, self._live = peer, live
        self._unsent: list[Iterable[Outcome]] = []
        self.counts = {"recorded": 0, "duplicates": 0} if peer else {}

    def add(self, outcomes: Iterable[Outcome]) -> None:
        if self._peer:
            self._unsent.append(outcomes)
            if self._live:
                self.send()

    def send(self) -> None:
        from troth.detectors import record_all

        if self._peer:
            answer = record_all(self._peer, chain.from_iterable(self._unsent))
            self._unsent.clear()
            self.counts["recorded"] += answer.recorded
            self.counts["duplicates"] += answer.duplicates


@contextmanager
def recording(record: bool, live: bool, home: Path | None, context: str) -> Iterator[Recorder]:
    """Without `record`, the recorder drops what it is given."""
    from troth.client.blocking import Client

    with Client(home) if record else nullcontext() as peer:
        if peer:
            # Finds a missing peer or a bad context before the long work.
            peer.history("anyone", context, limit=1)
        recorder = Recorder(peer, live)
        yield recorder
        recorder.send()


def report_skipped(error: InvalidInput) -> None:
    print(f"troth: skipped {printable(str(error))}", file=sys.stderr)


def show_results(
    summary: str, columns: Sequence[str], rows: Sequence[Sequence[object]], recorder: Recorder
) -> None:
    say(summary)
    if rows:
        print_table(columns, rows[:ROWS_SHOWN])
    if len(rows) > ROWS_SHOWN:
        say(f"These are {ROWS_SHOWN} of them. --scores and --json list them all.")
    if recorder.counts:
        say("Outcomes recorded: {recorded:,}; counted before: {duplicates:,}.".format_map(recorder.counts))


def until_interrupted(live: bool) -> AbstractContextManager[None]:
    """Ctrl-C is how a live stream usually ends, so its results are still written."""
    return suppress(KeyboardInterrupt) if live else nullcontext()
