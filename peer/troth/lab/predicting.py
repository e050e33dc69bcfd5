"""Predicting a history: one engine for each observer, with every other observer as an unproven witness.

A witness tells only its first-hand evidence, which no model affects. So observers do not depend on each
other's engines: they are taken one at a time, and a long history is split among processes by observer.
"""

import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from msgspec import msgpack

from troth.engine.engine import Engine
from troth.engine.events import Observed
from troth.engine.policy import Policies, Policy
from troth.files.history import Entry
from troth.lab.parallel import spread
from troth.lab.scores import Floats
from troth.models.evidence import NOTHING, Evidence, Recommendation
from troth.types import Kind
from troth.values import canonical_subject

_ROWS_WORTH_A_PROCESS = 5_000
_PARTS_PER_PROCESS = 2
"""More than one, so that a process whose part was light can take another."""
_ROWS_PER_ADVANCE = 200

Topic = tuple[str, str]
"""A context and a subject."""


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
    busiest_first = [observer for observer, _ in rows.most_common()]
    parts = [set(busiest_first[start::count]) for start in range(count)]
    trust, seconds = np.zeros(len(steps)), 0.0
    work = partial(_predict_packed, msgpack.encode(steps), model)
    for part, (its_trust, its_seconds) in zip(parts, spread(work, parts, jobs), strict=True):
        trust += its_trust
        seconds += its_seconds
        advance(sum(rows[observer] for observer in part))
    return trust, seconds


def _predict_packed(steps: bytes, model: str, observers: set[str]) -> tuple[Floats, float]:
    return predict_for(msgpack.decode(steps, type=list[Step]), model, observers, lambda done: None)


def predict_for(
    steps: list[Step], model: str, observers: Collection[str], advance: Callable[[int], object]
) -> tuple[Floats, float]:
    """Predict for these observers, leaving 0 for the others."""
    started = time.process_time()
    policies = Policies(Policy(model=model))
    testimonies = _testimonies(steps)
    own_steps = defaultdict(list)
    for step in steps:
        if step.observer in observers:
            own_steps[step.observer].append(step)

    trust = np.zeros(len(steps))
    predictions = chain.from_iterable(
        _predictions(Engine(policies), own, testimonies) for own in own_steps.values()
    )
    while some := dict(islice(predictions, _ROWS_PER_ADVANCE)):
        trust[list(some)] = list(some.values())
        advance(len(some))
    return trust, time.process_time() - started


class _Testimony:
    """All that is ever said of one subject in one context: a witness's new word after each of its rows."""

    __slots__ = ("times", "words")

    def __init__(self) -> None:
        self.times: list[float] = []
        self.words: list[tuple[str, Recommendation]] = []


def _testimonies(steps: list[Step]) -> dict[Topic, _Testimony]:
    testimonies: dict[Topic, _Testimony] = defaultdict(_Testimony)
    so_far: dict[tuple[str, str, str], Evidence] = {}
    for at, witness, context, subject, kind, value, weight, _ in steps:
        # As on a live peer, a witness's word about itself counts for nothing.
        if kind == "rated" and witness != subject:
            key = witness, context, subject
            evidence = so_far[key] = so_far.get(key, NOTHING).add(value, weight, at)
            testimony = testimonies[context, subject]
            testimony.times.append(at)
            testimony.words.append((witness, Recommendation(witness, evidence)))
    return testimonies


def _predictions(
    engine: Engine, own: list[Step], testimonies: dict[Topic, _Testimony]
) -> Iterator[tuple[int, float]]:
    """The place and trust of each of one observer's rows."""
    held: dict[Topic, tuple[int, dict[str, Recommendation]]] = {}

    def hear(step: Step) -> tuple[Recommendation, ...]:
        """Each other witness's latest word from before this time. Each word is read once."""
        topic = step.context, step.subject
        testimony = testimonies[topic]
        read, words = held.get(topic) or (0, {})
        said = bisect_left(testimony.times, step.time, read)
        words.update(testimony.words[read:said])
        words.pop(step.observer, None)
        held[topic] = said, words
        return tuple(words.values())

    earlier: list[Observed] = []
    for now, together in groupby(own, key=attrgetter("time")):
        # Recorded only when a later row needs them, so an observer's last rows cost nothing.
        for event in earlier:
            engine.apply(event)
        earlier = []
        for step in together:
            heard = hear(step)
            yield step.place, engine.estimate_from(step.subject, step.context, heard, now).trust
            if step.kind:
                earlier.append(
                    Observed(now, step.context, step.subject, step.value, step.weight, step.kind, heard)
                )
