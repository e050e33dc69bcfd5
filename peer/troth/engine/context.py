"""All that one context has learnt from the log."""

from collections import OrderedDict
from collections.abc import Container
from typing import Any

from troth.bounded import remember
from troth.engine.asking import Shortlist, Tally
from troth.engine.chances import Trials
from troth.engine.events import Observed, PriorSet, Restated
from troth.engine.planner import planner_for
from troth.engine.policy import Policy
from troth.engine.records import Records
from troth.engine.referrals import Inquiries
from troth.engine.risk import Strategy
from troth.models.catalog import create_model

_OUTAGE_STEP = 0.3
_OUTAGE_HALF_LIFE = 600.0
_NOTES_KEPT = 100_000


class Context:
    def __init__(self, name: str, policy: Policy, named: Container[str], cap: int) -> None:
        self.name = name
        self.spec = policy.model
        self.model = create_model(policy.model, named)
        self.records = Records()
        self.priors: OrderedDict[str, float] = OrderedDict()
        self.pardons: OrderedDict[str, float] = OrderedDict()
        """When a subject was forgiven. Hearsay of what it did before then no longer counts."""
        self.outages: OrderedDict[str, tuple[float, float]] = OrderedDict()
        """How unavailable a subject was, and when."""
        self._cap = cap

        # Not from the log: a restart begins these again.
        self.trials = Trials()
        self.typical = Tally()
        """Of all witnesses together."""
        self.inquiries = Inquiries()
        self.tallies: dict[str, Tally] = {}
        self.configure(policy)

    def configure(self, policy: Policy) -> None:
        self.policy = policy
        self.planner = planner_for(policy.gain, policy.loss)
        self.strategy = None if policy.game is None else Strategy(policy.game)
        self.ask_from = None if policy.ask_from is None else frozenset(policy.ask_from)
        self.shortlist: Shortlist | None = None

    def tables(self) -> list[dict[str, Any]]:
        """Everything by subject that a checkpoint holds."""
        return [*self.records.tiers, self.priors, self.pardons, self.outages]

    def tally(self, witness: str) -> Tally:
        if (tally := self.tallies.get(witness)) is None:
            like = self.expected(witness)
            tally = self.tallies[witness] = Tally(lately=like.lately, outcomes=like.outcomes)
        return tally

    def expected(self, witness: str) -> Tally:
        """A witness not yet asked is taken to be like the rest, unless the operator named it."""
        return self.tallies.get(witness) or (Tally() if witness in self.model.named else self.typical)

    def observe(self, event: Observed) -> bool:
        """Returns whether the subject's record is new."""
        subject, at = event.subject, event.at
        if event.kind == "rated":
            own = self.records.take(subject)
            self.records.put(subject, own.add(event.value, event.weight, at))
            self.model.observe(subject, event.value, event.weight, own, event.heard, at)
            self.trials.saw(subject, event.value)
            if subject in self.outages:
                self._note_outage(subject, (1 - self.availability(subject, at)) / 2, at)
            return not own.count
        if event.kind == "unreachable":
            self._note_outage(subject, 1 - self.availability(subject, at) * (1 - _OUTAGE_STEP), at)
        return False

    def restate(self, event: Restated) -> int:
        """Returns by how many the records grew."""
        subject = event.subject
        before = self.records.take(subject)
        self.records.put(subject, event.evidence)
        first_forgiven = False
        for outcome in event.forgiven:
            self.model.retract(subject, outcome.value, outcome.weight, outcome.heard)
            if not first_forgiven and (not before.count or outcome.at <= before.first):
                first_forgiven = True
                self.model.retract_newcomer(outcome.value)
        self.model.restate(subject, event.evidence)
        if event.drop_hearsay:
            self.trials.waiting.pop(subject, None)
            remember(self.pardons, subject, event.at, _NOTES_KEPT)
        return bool(event.evidence.count) - bool(before.count)

    def set_prior(self, event: PriorSet) -> None:
        if event.base_rate is None:
            self.priors.pop(event.subject, None)
        else:
            remember(self.priors, event.subject, event.base_rate, self._cap)

    def availability(self, subject: str, now: float) -> float:
        if (outage := self.outages.get(subject)) is None:
            return 1.0
        depth, at = outage
        return float(1 - depth * 0.5 ** (max(now - at, 0) / _OUTAGE_HALF_LIFE))

    def _note_outage(self, subject: str, depth: float, at: float) -> None:
        _, before = self.outages.pop(subject, (0.0, at))
        if depth > 0.001:
            remember(self.outages, subject, (depth, max(at, before)), _NOTES_KEPT)
