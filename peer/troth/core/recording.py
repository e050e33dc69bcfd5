"""Evidence on its way in and out: validate, commit, apply."""

import asyncio
import time
from functools import cached_property, partial

from troth import types as t
from troth.core.operating import Operating
from troth.engine.budget import Budget
from troth.engine.events import Observed, PriorSet
from troth.models.evidence import Recommendation
from troth.store import transfer
from troth.store.rows import Entry

SCORED_A_SECOND = 2_000


class Recording(Operating):
    async def record(self, request: t.RecordRequest) -> t.Recorded:
        outcomes = request.outcomes
        subjects = [self._subject(outcome.subject) for outcome in outcomes]
        self._admit({outcome.context for outcome in outcomes})
        entries = []
        with self.lock:
            now, unix_now = self.now(), time.time()
            _, words_held = self.engine.size()
            for subject, outcome in zip(subjects, outcomes, strict=True):
                kind, value = t.read_outcome(outcome.outcome)
                at, happened = now, unix_now
                if outcome.time is not None and (dated := t.read_time(outcome.time)) < unix_now:
                    at, happened = min(now, self.journal.log.clock.at(dated)), dated
                heard = self._scoring(subject, outcome.context, now) if words_held and kind == "rated" else ()
                event = Observed(at, outcome.context, subject, value, float(outcome.weight), kind, heard)
                entries.append(Entry(event, happened, outcome.id, outcome.source))
        recorded = await self.journal.append(entries)
        return t.Recorded(recorded, len(entries) - recorded)

    @cached_property
    def _scoring_budget(self) -> Budget:
        return Budget(SCORED_A_SECOND, 5 * SCORED_A_SECOND)

    def _scoring(self, subject: str, context: str, now: float) -> tuple[Recommendation, ...]:
        """Twenty words cost many times the outcome itself, so a busy peer learns from a sample."""
        if self._scoring_budget.left(now) < 1:
            return ()
        heard = self.engine.scoring(subject, context, now)
        self._scoring_budget.spend(len(heard))
        return heard

    async def set_priors(self, request: t.PriorsRequest) -> t.Empty:
        self._admit(prior.context for prior in request.priors)
        now = self.now()
        await self._log(
            *(PriorSet(now, p.context, self._subject(p.subject), p.base_rate) for p in request.priors)
        )
        return t.Empty()

    async def export(self, request: t.ExportRequest) -> t.Exported:
        await self.journal.hold_folding()
        return await asyncio.to_thread(transfer.export_page, self.journal.log, request.cursor)

    async def import_totals(self, request: t.ImportTotalsRequest) -> t.Recorded:
        self._admit(folded.context for folded in request.totals)
        arriving = [
            ((folded.context, self._subject(folded.subject)), transfer.read_totals(self.journal.log, folded))
            for folded in request.totals
        ]
        new = await self.journal.amend(partial(transfer.import_totals, arriving=arriving))
        return t.Recorded(len(new), len(arriving) - len(new))
