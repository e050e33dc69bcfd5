"""Held recommendations: packed, expiring, and capped apart from own evidence. None of it is logged."""

import math
import struct
from collections import OrderedDict
from itertools import starmap
from typing import Any

from msgspec import Struct

from troth.engine.roster import Witness
from troth.models.evidence import GRADES, NOTHING, RECENT, Evidence

WAITING, MISSED, ANSWERED = range(3)

_HEAD = struct.Struct("<IB?d")
_BODY = struct.Struct(f"<Q2f{GRADES}f{RECENT + 1}pd8f")
_COUNT = struct.Struct("<Q")
_SIZE = _HEAD.size + _BODY.size
_HEADS = struct.Struct(f"{_HEAD.format}{_BODY.size}x")
_WORDS_PER_FILE = 10
"""An empty file costs about as much memory as several words, so files have a cap of their own."""


class Head(Struct, gc=False):
    session: int
    state: int
    scored: bool
    asked_at: float


class File:
    """What was asked and heard about one subject, with what was last worked out from it."""

    __slots__ = (
        *("_words", "asked_at", "witnesses", "until", "roster_revision"),
        *("digest", "waiting", "missing", "named_warning", "disputed"),
        *("lineup", "exhausted", "quiet", "quiet_at"),
    )

    def __init__(self) -> None:
        self.witnesses: list[Witness] = []
        self._words = bytearray()
        self.asked_at = -math.inf

        self.until = -math.inf
        self.roster_revision = 0
        """With `until`, how long the fields below hold."""
        self.digest: Any = None
        """The model's."""
        self.waiting: tuple[str, ...] = ()
        """The witnesses whose answers are due."""
        self.missing = self.named_warning = False
        self.disputed = False
        """One named witness has found the subject mostly bad, and another mostly good."""

        self.lineup = -1
        """The roster's, when the plan last was to ask nobody more."""
        self.exhausted = False
        """There was nobody left to ask."""
        self.quiet: object = None
        self.quiet_at: object = None
        """With `quiet`, the candidates and the situation of that plan."""

    def place(self, witness: Witness) -> int | None:
        return self.witnesses.index(witness) if witness in self.witnesses else None

    def append(self, witness: Witness) -> int:
        self.witnesses.append(witness)
        self._words += bytes(_SIZE)
        return len(self.witnesses) - 1

    def remove(self, place: int) -> None:
        del self.witnesses[place]
        del self._words[place * _SIZE : (place + 1) * _SIZE]

    def head(self, place: int) -> Head:
        return Head(*_HEAD.unpack_from(self._words, place * _SIZE))

    def heads(self) -> list[Head]:
        return list(starmap(Head, _HEADS.iter_unpack(self._words)))

    def mark(self, place: int, session: int, state: int, scored: bool, asked_at: float) -> None:
        _HEAD.pack_into(self._words, place * _SIZE, session, state, scored, asked_at)
        self.until = -math.inf

    def mark_scored(self, place: int, head: Head) -> None:
        """Unlike `mark`, this leaves what was worked out from the file standing."""
        _HEAD.pack_into(self._words, place * _SIZE, head.session, head.state, True, head.asked_at)

    def count(self, place: int) -> int:
        count: int = _COUNT.unpack_from(self._words, place * _SIZE + _HEAD.size)[0]
        return count

    def evidence(self, place: int) -> Evidence:
        # fmt: off
        (
            count, good, bad, worst, worse, middling, better, best, recent, last, first, last_bad,
            fast_good, fast_bad, slow_good, slow_bad, lapses, last_lapse,
        ) = _BODY.unpack_from(self._words, place * _SIZE + _HEAD.size)
        return Evidence(
            count, good, bad, (worst, worse, middling, better, best), recent, last, last + first,
            last + last_bad, fast_good, fast_bad, slow_good, slow_bad, lapses, last + last_lapse,
        )
        # fmt: on

    def write(self, place: int, e: Evidence) -> None:
        # Other times are kept as offsets from `last`, which single precision can hold.
        _BODY.pack_into(
            self._words, place * _SIZE + _HEAD.size,
            e.count, e.good, e.bad, *e.grades, e.recent, e.last, e.first - e.last, e.last_bad - e.last,
            e.fast_good, e.fast_bad, e.slow_good, e.slow_bad, e.lapses, e.last_lapse - e.last,
        )  # fmt: skip


class Held:
    """Files by context and subject, the longest unasked about first."""

    def __init__(self, cap: int, ttl: float) -> None:
        self.files: OrderedDict[tuple[str, str], File] = OrderedDict()
        self.words = 0
        self.ttl = ttl
        self._cap = cap

    def ask(self, context: str, subject: str, witness: Witness, now: float) -> None:
        """Note a question. What the witness said before stands until it answers."""
        key = (context, subject)
        if (file := self.files.get(key)) is None:
            file = self.files[key] = File()
        self.files.move_to_end(key)
        file.asked_at = now
        scored = False
        if (place := file.place(witness)) is None:
            place = file.append(witness)
            self.words += 1
            if not place or self.words > self._cap:
                self._make_room(now)
        elif self.stands(witness, head := file.head(place), now):
            scored = head.scored
        else:
            file.write(place, NOTHING)
        file.mark(place, witness.session, WAITING, scored, now)

    def stands(self, witness: Witness, head: Head, now: float) -> bool:
        return head.session >= witness.believed_from and now < head.asked_at + self.ttl

    def standing(self, file: File, now: float) -> list[Head]:
        """Drop the words that expired or were disowned, and return the heads of the rest."""
        heads = file.heads()
        for place in reversed(range(len(heads))):
            if not self.stands(file.witnesses[place], heads[place], now):
                file.remove(place)
                del heads[place]
                self.words -= 1
        return heads

    def drop(self, context: str, subject: str) -> None:
        if file := self.files.pop((context, subject), None):
            self.words -= len(file.witnesses)

    def _make_room(self, now: float) -> None:
        # A few expired files at a time, so that no check pays for an idle hour.
        for _ in range(3):
            key, oldest = next(iter(self.files.items()))
            crowded = self.words > self._cap or len(self.files) > self._cap / _WORDS_PER_FILE
            if len(self.files) == 1 or not (crowded or now >= oldest.asked_at + self.ttl):
                return
            self.drop(*key)
