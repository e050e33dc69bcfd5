"""BLADE, by Regan, Poupart and Cohen (2006), with one two-valued feature: good or bad.

Each witness has a table of how it rates good and bad dealings, so a steady liar is informative.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, field

from troth.models.base import Estimate, ModelParameters
from troth.models.beta import bounded, mean, strength_of
from troth.models.cases import Case, CaseModel, Cases, Report, report_of
from troth.models.evidence import Evidence, Recommendation
from troth.models.scoring import NAMED_RECORD

Table = tuple[float, float, float, float]
"""Praise and blame for good dealings, then praise and blame for bad ones."""

EMPTY: Table = (0.0, 0.0, 0.0, 0.0)
_UNHEARD = 0, EMPTY


def tabulate(table: Table, dealings: Report, ratings: Report, sign: int = 1) -> Table:
    """Add one subject to a table: the outer product of how it behaved and how it was rated."""
    good, bad = sign * dealings[0], sign * dealings[1]
    praise, blame = ratings
    return table[0] + good * praise, table[1] + good * blame, table[2] + bad * praise, table[3] + bad * blame


def praise_rates(table: Table, head_start: float = 0.0) -> tuple[float, float]:
    """The chance of praise for a good dealing and for a bad one, under flat priors."""
    return mean(table[0] + head_start, table[1]), mean(table[2], table[3] + head_start)


def match_moments(alpha: float, beta: float, if_good: float, if_bad: float) -> tuple[float, float]:
    """The Beta nearest the posterior after one rating, given that rating's chance in either case."""
    share = alpha * if_good / (alpha * if_good + beta * if_bad)
    strength = alpha + beta + 1
    centre = (alpha + share) / strength
    # The posterior mixes Beta(α + 1, β) and Beta(α, β + 1): variance within them, then between them.
    within = (share * (alpha + 1) * beta + (1 - share) * alpha * (beta + 1)) / (strength + 1)
    matched = strength_of(centre, (within + share * (1 - share)) / (strength * strength))
    return centre * matched, (beta + 1 - share) / strength * matched


def share_counts(report: Report, if_good: float, if_bad: float) -> Report:
    """The batch approximation: split each rating between good and bad by what it signals."""
    praise, blame = report
    good = praise * if_good / (if_good + if_bad) + blame * (1 - if_good) / (2 - if_good - if_bad)
    return good, praise + blame - good


class BladeState(Cases):
    tables: dict[str, tuple[int, Table]] = field(default_factory=dict)
    """For each witness, the number of cases that it spoke on and their table."""


class BladeModel(CaseModel):
    name = "blade"
    State = BladeState

    class Parameters(ModelParameters, frozen=True):
        inference: Literal["moments", "counts"] = "moments"
        cases: Annotated[int, Meta(ge=1, le=100_000)] = 1000

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        good, bad = self._posteriors(subject, own, heard)[-1]
        return bounded(good / (good + bad), good + bad)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        steps = self._posteriors(subject, own, heard)
        return [max(sum(after) - sum(before), 0.0) for before, after in pairwise(steps)]

    def reliability(self, witness: str) -> float:
        """How far its ratings tell good from bad. A witness little heard gets the benefit of the doubt."""
        cases, table = self.state.tables.get(witness, _UNHEARD)
        if_good, if_bad = self._rates(witness, table)
        return max(abs(if_good - if_bad), 1 / (int(cases) + 2))

    def count_case(self, subject: str, case: Case, sign: int) -> None:
        tables, dealings = self.state.tables, self._dealings(case)
        for witness, report in case.reports.items():
            cases, table = tables.pop(witness, _UNHEARD)
            if cases + sign:
                tables[witness] = cases + sign, tabulate(table, dealings, self._ratings(report), sign)

    def _dealings(self, case: Case) -> Report:
        if self.parameters.inference == "moments":
            return case.good, case.bad
        quality = mean(case.good, case.bad)
        return quality, 1 - quality

    def _ratings(self, report: Report) -> Report:
        if self.parameters.inference == "moments":
            return float(report[0] > report[1]), float(report[0] < report[1])
        return report

    def _rates(self, witness: str, table: Table) -> tuple[float, float]:
        return praise_rates(table, NAMED_RECORD * (witness in self.named))

    def _posteriors(self, subject: str, own: Evidence, heard: Sequence[Recommendation]) -> list[Report]:
        """α and β from own evidence, and then after each recommendation."""
        alpha, beta = own.good + 1, own.bad + 1
        steps = [(alpha, beta)]
        tables, case = self.state.tables, self.state.cases.get(subject)
        for word in heard:
            _, table = tables.get(word.witness, _UNHEARD)
            if case and word.witness in case.reports:
                # Only other subjects may vouch for a witness, or own evidence would count twice.
                table = tabulate(table, self._dealings(case), self._ratings(case.reports[word.witness]), -1)
            if_good, if_bad = self._rates(word.witness, table)
            praise, blame = self._ratings(report_of(word.evidence))
            if self.parameters.inference == "counts":
                good, bad = share_counts((praise, blame), if_good, if_bad)
                alpha, beta = alpha + good, beta + bad
            elif praise:
                alpha, beta = match_moments(alpha, beta, if_good, if_bad)
            elif blame:
                alpha, beta = match_moments(alpha, beta, 1 - if_good, 1 - if_bad)
            steps.append((alpha, beta))
        return steps
