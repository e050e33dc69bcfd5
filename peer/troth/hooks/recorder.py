"""Sends outcomes to the peer from a thread, so that no request waits for a commit or fails with one."""

import atexit
import os
import threading
import time
from collections import deque
from itertools import islice

from troth.client.blocking import Client
from troth.errors import InvalidInput, TrothError
from troth.hooks.complaints import Complaints
from troth.types import Outcome

MAX_WAITING = 10_000

_BATCH = 500
# In seconds.
_PAUSE = 0.02  # lets a batch gather, so that a busy service costs the peer few commits
_LONGEST_PAUSE = 1.0
_LINGER = 5.0  # an idle thread ends, so that a guard which is dropped leaves nothing behind


class Recorder:
    """An outcome stays queued until the peer acknowledges it. Each has an id, so a retry counts once."""

    def __init__(self, client: Client, exit_timeout: float) -> None:
        self._client = client
        self._exit_timeout = exit_timeout
        self._complain = Complaints()
        self.dropped = 0
        self._reset()

    def _reset(self) -> None:
        self._waiting: deque[Outcome] = deque()
        self._changed = threading.Condition()
        self._sending = False
        self._process = os.getpid()

    def _after_any_fork(self) -> None:
        """The thread, and the duty to send what was queued, stay with the parent."""
        if self._process != os.getpid():
            self._reset()

    def add(self, outcome: Outcome, *, urgent: bool) -> None:
        """Half the queue is kept for `urgent` outcomes, so that successes cannot crowd failures out."""
        self._after_any_fork()
        with self._changed:
            if len(self._waiting) < (MAX_WAITING if urgent else MAX_WAITING // 2):
                self._waiting.append(outcome)
                if not self._sending:
                    threading.Thread(target=self._send, name="troth-recorder", daemon=True).start()
                    self._sending = True
                    atexit.register(self._flush_at_exit)
                self._changed.notify_all()
                return
            self.dropped += 1
        self._complain("is dropping outcomes", f"the queue is full, and {self.dropped} are lost so far")

    def flush(self, timeout: float) -> bool:
        self._after_any_fork()
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout)

    def _flush_at_exit(self) -> None:
        if not self.flush(self._exit_timeout):
            self._complain("lost outcomes at exit", f"the peer has not acknowledged {len(self._waiting)}")

    def _send(self) -> None:
        pause = _PAUSE
        while batch := self._next_batch():
            if self._settle(batch):
                pause = _PAUSE
                with self._changed:
                    for _ in batch:
                        self._waiting.popleft()
                    self._changed.notify_all()
                if len(batch) == _BATCH:
                    continue
            else:
                pause = min(2 * pause, _LONGEST_PAUSE)
            time.sleep(pause)

    def _next_batch(self) -> list[Outcome]:
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, _LINGER):
                self._sending = False
                atexit.unregister(self._flush_at_exit)
            return list(islice(self._waiting, _BATCH))

    def _settle(self, batch: list[Outcome]) -> bool:
        """False if the batch should be sent again."""
        try:
            self._client.record_many(batch)
        except InvalidInput as error:
            # Each outcome was validated when it was made, so the fault is in the context that all share.
            with self._changed:
                self.dropped += len(batch)
            self._complain("refused outcomes", error)
        except TrothError as error:
            self._complain("cannot record yet, and will retry", error)
            return False
        return True
