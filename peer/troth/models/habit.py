"""HABIT, by Teacy, Luck, Rogers and Jennings (2012), in its Dirichlet-process form.

A subject either resembles a known one, in how it behaves and in what is said of it, or is novel.
"""

from collections.abc import Container, Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from scipy.special import betaln

from troth.models.base import Estimate, ModelParameters
from troth.models.beta import PRIOR_WEIGHT, bounded, strength_of
from troth.models.cases import Case, CaseModel, report_of
from troth.models.evidence import Evidence, Recommendation

Floats = NDArray[np.float64]


def log_fit(known: Floats, counts: Floats) -> Floats:
    """The log chance of (good, bad) counts, row by row, under the Beta that the known counts give."""
    alpha, beta = known[..., 0] + 1, known[..., 1] + 1
    fit: Floats = betaln(alpha + counts[..., 0], beta + counts[..., 1]) - betaln(alpha, beta)
    return fit


def resemblance(known: Floats, own: Floats, hearsay: Floats, concentration: float = 1.0) -> Floats:
    """The chance that a subject is like each known one. The last row is the novel one, with no counts.

    `hearsay` is each row's log chance of the reports, up to a constant.
    """
    logs = log_fit(known, own) + hearsay
    logs[-1] += np.log(concentration)
    chances: Floats = np.exp(logs - logs.max())
    return chances / float(chances.sum())


def predict(known: Floats, own: Floats, chances: Floats) -> Estimate:
    """The Beta with the moments of the mixture of each row's posterior."""
    strengths = known.sum(axis=1) + own.sum() + PRIOR_WEIGHT
    means = (known[:, 0] + own[0] + 1) / strengths
    trust = float(chances @ means)
    spread = float(chances @ (means * (1 - means) / (strengths + 1) + (means - trust) ** 2))
    return bounded(trust, strength_of(trust, spread))


def _key(witness: str) -> float:
    """A number for a name, exact as a float: arrays of numbers match far faster than names do."""
    return hash(witness) >> 11


class HabitModel(CaseModel):
    name = "habit"

    class Parameters(ModelParameters, frozen=True):
        concentration: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
        cases: Annotated[int, Meta(ge=1, le=10_000)] = 100

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        super().__init__(parameters, named)
        self._reports: dict[str, Floats] = {}
        """Each case's reports, as rows of witness key, good and bad."""

    def add_case(self, subject: str, case: Case) -> None:
        rows = [(_key(witness), *report) for witness, report in case.reports.items()]
        self._reports[subject] = np.array(rows, dtype=np.float64).reshape(-1, 3)

    def remove_case(self, subject: str, case: Case) -> None:
        del self._reports[subject]

    def restore(self, snapshot: bytes) -> None:
        super().restore(snapshot)
        self._reports.clear()
        for subject, case in self.state.cases.items():
            self.add_case(subject, case)

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        cases = self.state.cases
        others = [other for other in cases if other != subject]
        known = np.array([(cases[other].good, cases[other].bad) for other in others] + [(0.0, 0.0)])
        counts = np.array([own.good, own.bad])
        chances = resemblance(known, counts, self._hearsay(others, heard), self.parameters.concentration)
        return predict(known, counts, chances)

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

    def _hearsay(self, others: list[str], heard: Sequence[Recommendation]) -> Floats:
        """How much better each case explains the reports than a novel subject does, as a log ratio.

        A witness that said nothing of a case explains no better and no worse, so only matches are summed.
        """
        if not (others and heard):
            return np.zeros(len(others) + 1)
        words = np.array(sorted((_key(word.witness), *report_of(word.evidence)) for word in heard))
        reports = [self._reports[other] for other in others]
        past = np.concatenate(reports)
        case_of = np.repeat(np.arange(len(others)), [len(rows) for rows in reports])
        word_of = np.searchsorted(words[:, 0], past[:, 0]).clip(max=len(words) - 1)
        matched = words[word_of, 0] == past[:, 0]
        word_of = word_of[matched]
        gains = log_fit(past[matched, 1:], words[word_of, 1:]) - log_fit(np.zeros(2), words[:, 1:])[word_of]
        return np.bincount(case_of[matched], gains, len(others) + 1).astype(np.float64)
