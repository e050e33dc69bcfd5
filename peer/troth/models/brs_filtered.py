"""BRS behind the iterated filter of Whitby, Jøsang and Indulska (2004)."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from troth.models.beta import below, mean
from troth.models.brs import BrsModel
from troth.models.evidence import Recommendation
from troth.models.forgetting import Counts


def fair_reports(reports: Sequence[Counts], quantile: float, own: Counts = (0.0, 0.0)) -> set[Counts]:
    """Drop the reports whose own Beta makes the pooled score unlikely, until none is dropped.

    Own evidence joins the pool and is never dropped.
    """
    kept: dict[Counts, int] = Counter(reports)
    while True:
        all_good = all_bad = 0.0
        for (good, bad), copies in kept.items():
            all_good += good * copies
            all_bad += bad * copies
        score = mean(own[0] + all_good, own[1] + all_bad)
        fair = {
            report: copies
            for report, copies in kept.items()
            if quantile <= below(report[0] + 1, report[1] + 1, score) <= 1 - quantile
        }
        if len(fair) == len(kept):
            return set(fair)
        kept = fair


class FilteredBrsModel(BrsModel):
    name = "brs-filtered"

    class Parameters(BrsModel.Parameters, frozen=True):
        quantile: Annotated[float, Meta(ge=0, lt=0.5)] = 0.01

    def counted(self, own: Counts, heard: Sequence[Recommendation]) -> list[Counts]:
        reports = super().counted(own, heard)
        fair = fair_reports(reports, self.parameters.quantile, own)
        return [report if report in fair else (0.0, 0.0) for report in reports]
