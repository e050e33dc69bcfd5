"""From a log's new lines to outcomes at the peer, each counted once.

The place is saved only after the peer has acknowledged what lies before it. After a crash some lines are
read again, and the peer knows them by their IDs.
"""

import logging
import time
from contextlib import closing, suppress
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec import Struct, field

from troth.client.blocking import Client
from troth.detectors import record_all
from troth.detectors.access_log.files import Line, LogFiles, Place
from troth.detectors.access_log.lines import read_line
from troth.errors import InvalidInput, PeerUnavailable, StoreError
from troth.files.drafts import drafted
from troth.home import Home
from troth.traffic.allowance import Allowance
from troth.traffic.forwarded import Networks
from troth.traffic.statuses import Rater, Rule, Tally
from troth.types import Outcome

# In seconds.
_POLLED_EVERY = 0.1
_RETRIED_EVERY = 0.5
_SAVED_EVERY = 5.0

logger = logging.getLogger("troth")


class Progress(Struct):
    lines: int = 0
    recorded: int = 0
    duplicates: int = 0
    unreadable: int = 0
    problem: str | None = None
    """What was wrong with the first unreadable line."""


class _Saved(Struct):
    place: Place = field(default_factory=Place)
    tallies: dict[str, Tally] = {}
    successes: dict[str, tuple[int, int]] = {}


class Watcher:
    def __init__(
        self,
        log: Path,
        home: Home,
        context: str,
        rules: dict[int, Rule],
        good_per_minute: int,
        proxies: Networks,
    ) -> None:
        self._log, self._context, self._proxies = log.absolute(), context, proxies
        self._peer = Client(home.path)
        key = blake2b(ascii((str(self._log), context)).encode(), digest_size=8).hexdigest()
        self._state = home.path / f"watch-{key}"
        try:
            saved = msgspec.msgpack.decode(self._state.read_bytes(), type=_Saved)
        except (FileNotFoundError, msgspec.DecodeError):
            saved = _Saved()
        self._files = LogFiles(self._log, saved.place)
        self._rater = Rater(rules, saved.tallies)
        self._allowance = Allowance(good_per_minute, saved.successes)
        self.progress = Progress()
        self._following = False
        self._caught_up = 0.0
        """When the log last had nothing more. No later line is older, whatever the proxy's clock says."""
        self._saved_at, self._saved_lines = time.monotonic(), 0

    def once(self) -> Progress:
        """Record what the log holds now."""
        with self._peer, closing(self._files):
            self._deliver([])
            for lines in self._files.unread(last=True):
                self._record(lines)
        progress = self.progress
        ever_readable = progress.unreadable < progress.lines or self._allowance.used or self._rater.tallies
        if progress.problem and not ever_readable:
            raise InvalidInput(f"{self._log} is not an access log that Troth can read: {progress.problem}")
        self._save()
        return progress

    def follow(self) -> None:
        """Record lines as they come until `stop`, waiting out the peer's absences."""
        self._following = True
        with self._peer, closing(self._files), suppress(PeerUnavailable):
            self._deliver([])
            self._save()
            logger.info("watching %s for context %r", self._log, self._context)
            while self._following:
                began = time.time()
                for lines in self._files.unread():
                    self._record(lines)
                    if not self._following:
                        break
                self._caught_up = began
                self._save_if_due()
                time.sleep(_POLLED_EVERY)
            self._save()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._following = False

    def _record(self, lines: list[Line]) -> None:
        outcomes, now, progress = [], time.time(), self.progress
        for line_id, text in lines:
            if not text or text.isspace():
                continue
            progress.lines += 1
            try:
                hit = read_line(text, self._proxies, now)
            except InvalidInput as error:
                self._unreadable(str(error))
                continue
            if hit and (rating := self._rater.rate(hit)):
                word, weight = rating
                if word != "good" or self._allowance.take(hit.subject, hit.time):
                    when = max(hit.time, self._caught_up)
                    outcomes.append(Outcome(hit.subject, word, self._context, weight, line_id, when, "watch"))
        if outcomes:
            self._deliver(outcomes)
        self._save_if_due()

    def _unreadable(self, problem: str) -> None:
        problem = problem[:300]
        self.progress.unreadable += 1
        self.progress.problem = self.progress.problem or problem
        if self._following and self.progress.unreadable.bit_count() == 1:  # the 1st, 2nd, 4th, 8th...
            logger.warning("skipped a line (%d so far): %s", self.progress.unreadable, problem)

    def _deliver(self, outcomes: list[Outcome]) -> None:
        """With no outcomes, only makes sure that the peer is there and knows the context."""
        waiting = False
        while True:
            try:
                if not outcomes:
                    self._peer.history("-", self._context, limit=1)
                answer = record_all(self._peer, outcomes)
                break
            except (PeerUnavailable, StoreError) as error:
                if not self._following:
                    raise
                if not waiting:
                    logger.warning("waiting for the peer: %s", error)
                waiting = True
                time.sleep(_RETRIED_EVERY)
        if waiting:
            logger.info("the peer answers again")
        self.progress.recorded += answer.recorded
        self.progress.duplicates += answer.duplicates

    def _save_if_due(self) -> None:
        if self.progress.lines > self._saved_lines and time.monotonic() - self._saved_at >= _SAVED_EVERY:
            self._save()

    def _save(self) -> None:
        saved = _Saved(self._files.place, dict(self._rater.tallies), dict(self._allowance.used))
        with drafted(self._state) as draft:
            draft.write_bytes(msgspec.msgpack.encode(saved))
        self._saved_at, self._saved_lines = time.monotonic(), self.progress.lines
