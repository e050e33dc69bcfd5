"""HABIT, by Teacy, Luck, Rogers and Jennings (2012), in its Dirichlet-process form.

A subject either resembles a known one, in how it behaves and in what is said of it, or is novel.
"""

import math
from collections.abc import Container, Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from scipy.special import betaln

from troth.bounded import remember
from troth.models.base import Estimate, ModelParameters
from troth.models.beta import bounded, strength_of
from troth.models.cases import Case, CaseModel, Report, report_of
from troth.models.evidence import Evidence, Recommendation

MAX_ESTIMATES = 4_096

Floats = NDArray[np.float64]
Words = tuple[tuple[int, float, float], ...]
"""Reports as numbers: a key for the witness, then good and bad."""


def _key(witness: str) -> int:
    """A number for a name, short enough to be exact as a float: arrays match numbers far faster."""
    return hash(witness) >> 11


def _columns(case: Case) -> Floats:
    """For each report on a case: its witness's key, its α and β, and their log Beta function."""
    rows = [(_key(witness), good + 1, bad + 1, 0.0) for witness, (good, bad) in case.reports.items()]
    columns = np.array(rows, dtype=np.float64).reshape(-1, 4).T
    columns[3] = betaln(columns[1], columns[2])
    return columns


class Known:
    """The known subjects as arrays, and last the novel one, with no counts. It never changes."""

    def __init__(self, cases: dict[str, Case], columns: Sequence[Floats]) -> None:
        self._subjects = list(cases)
        self._alpha = np.array([case.good + 1 for case in cases.values()] + [1.0])
        self._beta = np.array([case.bad + 1 for case in cases.values()] + [1.0])
        self._log_beta = betaln(self._alpha, self._beta)
        self._reports = np.concatenate(columns, axis=1) if columns else np.empty((4, 0))
        self._case_of = np.repeat(np.arange(len(cases)), [len(case.reports) for case in cases.values()])

    def resemblance(self, subject: str, own: Report, words: Words, concentration: float) -> Floats:
        """The chance that a subject is like each known one, and last that it is novel."""
        logs = betaln(self._alpha + own[0], self._beta + own[1]) - self._log_beta
        if words and len(self._case_of):
            logs += self._hearsay(words)
        logs[-1] += math.log(concentration)
        if subject in self._subjects:  # or own evidence would count twice
            logs[self._subjects.index(subject)] = -math.inf
        chances: Floats = np.exp(logs - logs.max())
        return chances / float(chances.sum())

    def predict(self, own: Report, chances: Floats) -> Estimate:
        """The Beta with the moments of the mixture of each one's posterior."""
        strengths = self._alpha + self._beta + sum(own)
        means = (self._alpha + own[0]) / strengths
        trust = float(chances @ means)
        spread = float(chances @ (means * (1 - means) / (strengths + 1) + (means - trust) ** 2))
        return bounded(trust, strength_of(trust, spread))

    def _hearsay(self, words: Words) -> Floats:
        """How much better each case explains the reports than a novel subject does, as a log ratio.

        A witness that said nothing of a case explains no better and no worse, so only matches are summed.
        """
        keys, good, bad = np.array(sorted(words)).T
        word_of = keys.searchsorted(self._reports[0])
        matched = np.flatnonzero(keys.take(word_of, mode="clip") == self._reports[0])
        word_of = word_of[matched]
        _, alpha, beta, log_beta = self._reports.take(matched, axis=1)
        if_alike = betaln(alpha + good[word_of], beta + bad[word_of]) - log_beta
        if_novel = betaln(1 + good, 1 + bad)[word_of]
        return np.bincount(self._case_of[matched], if_alike - if_novel, len(self._alpha)).astype(np.float64)


class HabitModel(CaseModel):
    name = "habit"

    class Parameters(ModelParameters, frozen=True):
        concentration: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
        cases: Annotated[int, Meta(ge=1, le=10_000)] = 100

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        super().__init__(parameters, named)
        self._columns: dict[str, Floats] = {}
        self._known: Known | None = None
        self._estimates: dict[tuple[str, Report, Words], Estimate] = {}
        """By all that they depend on besides the cases, and dropped with `_known` when those change."""

    def count_case(self, subject: str, case: Case, sign: int) -> None:
        self._columns.pop(subject, None)
        self._known = None
        self._estimates.clear()

    def restore(self, snapshot: bytes) -> None:
        super().restore(snapshot)
        self._columns, self._known, self._estimates = {}, None, {}

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        counts = own.good, own.bad
        words = tuple([(_key(word.witness), *report_of(word.evidence)) for word in heard])
        if (estimate := self._estimates.get((subject, counts, words))) is None:
            known = self._known = self._known or self._gather()
            chances = known.resemblance(subject, counts, words, self.parameters.concentration)
            estimate = known.predict(counts, chances)
            remember(self._estimates, (subject, counts, words), estimate, MAX_ESTIMATES)
        return estimate

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        """Reports add no counts here, so share out the strength that they add together."""
        added = (
            self.estimate(subject, own, heard, now).strength - self.estimate(subject, own, (), now).strength
        )
        sizes = [sum(report_of(word.evidence)) for word in heard]
        total = sum(sizes) or 1.0
        return [max(added, 0.0) * (size / total) for size in sizes]

    def _gather(self) -> Known:
        cases = self.state.cases
        for subject in cases.keys() - self._columns.keys():
            self._columns[subject] = _columns(cases[subject])
        return Known(cases, [self._columns[subject] for subject in cases])
