"""What the models that learn across subjects share: known subjects, each with what was said of it."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from troth.bounded import remember
from troth.models.base import Model
from troth.models.evidence import Evidence, Recommendation

MAX_REPORTS = 256
"""Of one subject. Past this, the witness heard longest ago is dropped."""
MAX_COUNT = 1e6

Report = tuple[float, float]


def report_of(word: Evidence) -> Report:
    """Good and bad counts, kept small enough that sums and log-gammas of them stay precise."""
    total = word.good + word.bad
    if total <= MAX_COUNT:
        return word.good, word.bad
    return word.good * MAX_COUNT / total, word.bad * MAX_COUNT / total


class Case(Struct, array_like=True, gc=False):
    """Own evidence about a subject, and each witness's latest report on it."""

    good: float
    bad: float
    reports: dict[str, Report]


class Cases(Model.State):
    cases: dict[str, Case] = field(default_factory=dict)


class CaseModel(Model):
    """Keeps the subjects dealt with most recently, up to the parameter `cases`.

    All that it knows follows from them, so restating a forgiven subject repairs everything.
    """

    State = Cases

    @abstractmethod
    def count_case(self, subject: str, case: Case, sign: int) -> None:
        """Take a case into (1) or out of (-1) whatever is derived from the cases."""

    def witnesses(self) -> Iterable[str]:
        return {witness for case in self.state.cases.values() for witness in case.reports}

    def observe(
        self,
        subject: str,
        value: float,
        weight: float,
        own: Evidence,
        heard: Sequence[Recommendation],
        now: float,
    ) -> None:
        reports = self._take(subject)
        for word in heard:
            remember(reports, word.witness, report_of(word.evidence), MAX_REPORTS)
        self._put(subject, Case(own.good + weight * value, own.bad + weight * (1 - value), reports))

    def restate(self, subject: str, own: Evidence) -> None:
        reports = self._take(subject)
        if own.count:
            self._put(subject, Case(own.good, own.bad, reports))

    def _take(self, subject: str) -> dict[str, Report]:
        case: Case | None = self.state.cases.pop(subject, None)
        if case is None:
            return {}
        self.count_case(subject, case, -1)
        return case.reports

    def _put(self, subject: str, case: Case) -> None:
        while len(self.state.cases) >= self.parameters.cases:
            self._take(next(iter(self.state.cases)))
        self.state.cases[subject] = case
        self.count_case(subject, case, 1)
