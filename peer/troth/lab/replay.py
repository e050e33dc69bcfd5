"""Replaying a history: one engine for each observer, with every other observer as an unproven witness."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from troth.engine.engine import Engine
from troth.engine.policy import Policies, Policy
from troth.errors import InvalidInput
from troth.files.history import Entry, History
from troth.files.output import write_table
from troth.lab.baselines import BASELINES
from troth.lab.peers import hear_all, record
from troth.lab.scores import Floats, Scores, score
from troth.models.catalog import parse_model
from troth.models.evidence import Evidence
from troth.values import canonical_subject

_ROWS_PER_ADVANCE = 200


class ModelScores(Struct, frozen=True):
    model: str
    all: Scores
    later_half: Scores
    seconds: float
    """Processor time."""


class Summary(Struct, frozen=True):
    file: str
    rows: int
    scored: int
    observers: int
    subjects: int
    outcomes: str
    """How the outcome column was read."""
    mean_outcome: float
    models: list[ModelScores]


@dataclass(frozen=True)
class Replay:
    summary: Summary
    trust: dict[str, Floats]
    """Each model's prediction for every row, in the file's order."""
    scored: NDArray[np.intp]
    """Where the scored rows are, in order of time."""
    outcomes: Floats
    """Of the scored rows."""


class _Step(NamedTuple):
    time: float
    observer: str
    context: str
    subject: str
    place: int
    repeated: bool


def check_models(specs: Iterable[str]) -> list[str]:
    """The distinct specs, once each is known to name a model."""
    models = list(dict.fromkeys(spec.strip() for spec in specs))
    for spec in models:
        if spec.lower() in BASELINES:
            raise InvalidInput(f"{spec} is a baseline of troth simulate, not a model that a peer can run")
        parse_model(spec)
    return models


def replay_history(
    history: History, models: Sequence[str], advance: Callable[[int], object] = lambda rows: None
) -> Replay:
    entries = history.entries
    file = entries[0].row.layout.file
    steps = _steps(entries)
    scored = np.array(
        [s.place for s in steps if entries[s.place].kind == "rated" and not s.repeated], np.intp
    )
    if not len(scored):
        raise InvalidInput(f"{file} has nothing to predict: every outcome is unreachable or own_fault")
    outcomes = np.array([entries[place].value for place in scored])
    half = len(scored) // 2

    trust, results = {}, []
    for model in models:
        started = time.process_time()
        trust[model] = _predict(entries, steps, model, advance)
        seconds = time.process_time() - started
        predicted = trust[model][scored]
        later = score(predicted[half:], outcomes[half:])
        results.append(ModelScores(model, score(predicted, outcomes), later, seconds))
    summary = Summary(
        file,
        len(entries),
        len(scored),
        len({step.observer for step in steps}),
        len({step.subject for step in steps}),
        history.reading,
        float(outcomes.mean()),
        results,
    )
    return Replay(summary, trust, scored, outcomes)


def write_predictions(path: str | Path, history: History, run: Replay) -> None:
    """The input's rows, plus `trust` for the first model and `trust_NAME` for each further one."""
    further = list(run.trust)[1:]
    names = [parse_model(spec)[0].name for spec in further]
    added = ["trust"] + [
        f"trust_{name if names.count(name) == 1 else spec}" for name, spec in zip(names, further, strict=True)
    ]
    layout = history.entries[0].row.layout
    width = len(layout.header) if layout.has_header else max(len(e.row.cells) for e in history.entries)
    taken = {name.casefold() for name in added}
    header = [f"input_{name}" if name.casefold() in taken else name for name in layout.header[:width]]
    rows = (
        [*entry.row.cells, *[""] * (width - len(entry.row.cells)), *(f"{each:.9g}" for each in trusts)]
        for entry, *trusts in zip(history.entries, *run.trust.values(), strict=True)
    )
    write_table(path, header + added, rows)


def _steps(entries: Sequence[Entry]) -> list[_Step]:
    """The rows in order of time. Rows of one time keep the file's order."""
    steps, ids = [], set()
    for place in sorted(range(len(entries)), key=lambda place: entries[place].time or 0.0):
        entry = entries[place]
        subject = canonical_subject(entry.subject)
        key = (entry.observer, entry.context, subject, entry.id)
        steps.append(_Step(entry.time or 0.0, entry.observer, entry.context, subject, place, key in ids))
        if entry.id is not None:
            ids.add(key)
    return steps


def _predict(
    entries: Sequence[Entry], steps: Sequence[_Step], model: str, advance: Callable[[int], object]
) -> Floats:
    policies = Policies(Policy(model=model))
    engines: dict[str, Engine] = {}
    rows_left = Counter(step.observer for step in steps)
    # Who has something to say of each subject, so that a row costs nothing for the observers who do not.
    known: dict[tuple[str, str], dict[str, Evidence]] = {}
    trust = np.empty(len(entries))
    done = 0
    for now, group in groupby(steps, key=lambda step: step.time):
        together = list(group)
        for _, observer, context, subject, place, _ in together:
            engine = engines.get(observer) or engines.setdefault(observer, Engine(policies))
            said = known.get((context, subject), {})
            hear_all(engine, subject, context, (word for word in said.items() if word[0] != observer), now)
            trust[place] = engine.estimate(subject, context, now).trust
            if not 0 <= trust[place] <= 1:
                raise entries[place].row.error(f"model {model} gave a trust of {trust[place]}, not 0 to 1")
            done += 1
            if done % _ROWS_PER_ADVANCE == 0:
                advance(_ROWS_PER_ADVANCE)
        for _, observer, context, subject, place, repeated in together:
            engine, entry = engines[observer], entries[place]
            if not repeated:
                record(engine, subject, context, entry.value, now, entry.weight, entry.kind)
                if entry.kind == "rated":
                    known.setdefault((context, subject), {})[observer] = engine.evidence(subject, context)
            rows_left[observer] -= 1
            if not rows_left[observer]:
                del engines[observer]
    advance(done % _ROWS_PER_ADVANCE)
    return trust
