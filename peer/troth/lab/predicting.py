"""Predicting a history: one engine for each observer, with every other observer as an unproven witness.

A witness tells only its first-hand evidence, which no model affects. So observers do not depend on each
other's engines, and a long history is split among processes by observer.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec import msgpack

from troth.engine.engine import Engine
from troth.engine.events import Observed
from troth.engine.policy import Policies, Policy
from troth.files.history import Entry
from troth.lab.parallel import spread
from troth.lab.scores import Floats
from troth.models.evidence import NOTHING, Recommendation
from troth.types import Kind
from troth.values import canonical_subject

_ROWS_WORTH_A_PROCESS = 5_000
_PARTS_PER_PROCESS = 2
_ROWS_PER_ADVANCE = 200


class Step(NamedTuple):
    """A row, as the engine takes it."""

    time: float
    observer: str
    context: str
    subject: str
    kind: Kind | None
    """None if the row repeats an earlier id, and so counts for nothing."""
    value: float
    weight: float
    place: int
    """In the file's order."""


def in_time_order(entries: Sequence[Entry]) -> list[Step]:
    """Rows of one time keep the file's order."""
    steps, ids = [], set()
    for place, entry in sorted(enumerate(entries), key=lambda pair: pair[1].time or 0.0):
        key = (entry.observer, entry.context, canonical_subject(entry.subject))
        kind = None if (key, entry.id) in ids else entry.kind
        steps.append(Step(entry.time or 0.0, *key, kind, entry.value, entry.weight, place))
        if entry.id is not None:
            ids.add((key, entry.id))
    return steps


def predict(
    steps: list[Step], model: str, jobs: int, advance: Callable[[int], object]
) -> tuple[Floats, float]:
    """Each row's trust, in the file's order, and the processor seconds taken. `advance` counts rows."""
    rows = Counter(step.observer for step in steps)
    jobs = min(jobs, len(steps) // _ROWS_WORTH_A_PROCESS)
    if jobs <= 1:
        return predict_for(steps, model, rows, advance)
    count = jobs * _PARTS_PER_PROCESS
    parts = [dict(rows.most_common()[start::count]) for start in range(count)]
    trust, seconds = np.zeros(len(steps)), 0.0
    work = partial(_predict_packed, msgpack.encode(steps), model)
    for part, (its_trust, its_seconds) in zip(parts, spread(work, parts, jobs), strict=True):
        trust += its_trust
        seconds += its_seconds
        advance(sum(part.values()))
    return trust, seconds


def _predict_packed(steps: bytes, model: str, rows: dict[str, int]) -> tuple[Floats, float]:
    return predict_for(msgpack.decode(steps, type=list[Step]), model, rows, lambda done: None)


def predict_for(
    steps: list[Step], model: str, rows: dict[str, int], advance: Callable[[int], object]
) -> tuple[Floats, float]:
    """Predict for the observers whose `rows` are counted, leaving 0 for the others."""
    started = time.process_time()
    policies = Policies(Policy(model=model))
    engines: dict[str, Engine] = {}
    rows_left = dict(rows)
    # Who has something to say of each subject, so that a row costs nothing for the observers who do not.
    known: dict[tuple[str, str], dict[str, Recommendation]] = {}
    trust = np.zeros(len(steps))
    done = 0
    for now, group in groupby(steps, key=lambda step: step.time):
        together = [(step, _heard(known, step) if step.observer in rows else ()) for step in group]
        for (_, observer, context, subject, _, _, _, place), heard in together:
            if observer in rows:
                engine = engines.get(observer) or engines.setdefault(observer, Engine(policies))
                trust[place] = engine.estimate_from(subject, context, heard, now).trust
                done += 1
                if done % _ROWS_PER_ADVANCE == 0:
                    advance(_ROWS_PER_ADVANCE)
        for (_, observer, context, subject, kind, value, weight, _), heard in together:
            if kind == "rated":
                words = known.setdefault((context, subject), {})
                before = words[observer].evidence if observer in words else NOTHING
                words[observer] = Recommendation(observer, before.add(value, weight, now))
            if observer in rows:
                rows_left[observer] -= 1
                if not rows_left[observer]:
                    del engines[observer]
                elif kind:
                    engines[observer].apply(Observed(now, context, subject, value, weight, kind, heard))
    advance(done % _ROWS_PER_ADVANCE)
    return trust, time.process_time() - started


def _heard(known: dict[tuple[str, str], dict[str, Recommendation]], step: Step) -> tuple[Recommendation, ...]:
    """As on a live peer, a witness's word about itself counts for nothing."""
    words = known.get((step.context, step.subject), {})
    return tuple(
        word for witness, word in words.items() if witness != step.observer and witness != step.subject
    )
