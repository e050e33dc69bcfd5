"""Replaying a history, scoring the predictions and writing them out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from troth.errors import InvalidInput
from troth.files.history import History
from troth.files.output import write_table
from troth.lab.baselines import BASELINES
from troth.lab.predicting import in_time_order, predict
from troth.lab.scores import Floats, Scores, score
from troth.models.catalog import parse_model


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


def check_models(specs: Iterable[str]) -> list[str]:
    """The distinct specs, once each is known to name a model."""
    models = list(dict.fromkeys(spec.strip() for spec in specs))
    for spec in models:
        if spec.lower() in BASELINES:
            raise InvalidInput(f"{spec} is a baseline of troth simulate, not a model that a peer can run")
        parse_model(spec)
    return models


def replay_history(
    history: History,
    models: Sequence[str],
    *,
    jobs: int = 1,
    advance: Callable[[int], object] = lambda rows: None,
) -> Replay:
    entries = history.entries
    file = entries[0].row.layout.file
    steps = in_time_order(entries)
    scored = np.array([step.place for step in steps if step.kind == "rated"], np.intp)
    if not len(scored):
        raise InvalidInput(f"{file} has nothing to predict: every outcome is unreachable or own_fault")
    outcomes = np.array([entries[place].value for place in scored])
    half = len(scored) // 2

    trust, results = {}, []
    for model in models:
        trust[model], seconds = predict(steps, model, jobs, advance)
        for entry, value in zip(entries, trust[model], strict=True):
            if not 0 <= value <= 1:
                raise entry.row.error(f"model {model} gave a trust of {value}, which is not from 0 to 1")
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
    # An input that is itself a file of predictions keeps its columns, under other names.
    taken = {name.casefold() for name in added}
    header = [f"input_{name}" if name.casefold() in taken else name for name in layout.header[:width]]
    rows = (
        [*entry.row.cells, *[""] * (width - len(entry.row.cells)), *(f"{each:.9g}" for each in trusts)]
        for entry, *trusts in zip(history.entries, *run.trust.values(), strict=True)
    )
    write_table(path, header + added, rows)
