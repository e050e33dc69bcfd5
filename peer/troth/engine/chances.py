"""Second chances. A denied subject yields no evidence, so without them every mistake would be for good."""

from collections import OrderedDict

from msgspec import Struct

from troth.bounded import remember
from troth.models.evidence import LAPSE_SPELL, Evidence

FIRST_WAIT = 2 * LAPSE_SPELL
LONGEST_WAIT = 30 * 86400.0
HEARSAY_WAIT = 300.0
HEARSAY_REFUSALS = 4
TRIAL_LASTS = 10.0
CONTRADICTIONS = 3
"""How many subjects with a clean record here can be denied on hearsay before one is spot-checked."""

_MOST_SPOT_CHECKS = 4
_GAPS_WAITED = 8
_DAY = 86400.0
_TRIALS_KEPT = 100_000


def chance_at(own: Evidence, break_even: float) -> float:
    """When a subject that own evidence denies is next admitted. It then stays so until a bad outcome."""
    # Ten minutes mean nothing to a subject met once an hour, so the wait follows its pace.
    fell_short = own.recent[-1] < 255 * break_even
    since = own.last if fell_short else own.last_bad
    gap = (since - own.first) / max(own.count - 1, 1)
    wait = max(FIRST_WAIT * 2 ** min(max(own.lapses - 1, 0), 20), min(_GAPS_WAITED * gap, 2 * _DAY))
    return float(since + min(wait, LONGEST_WAIT))


class Trial(Struct, gc=False):
    since: float
    """When the subject was first refused, or its latest trial opened."""
    given: int = 0
    refusals: int = 0
    spot: bool = False
    """It is a spot check whose outcome has yet to come."""


class Trials:
    """Second chances for subjects denied on another's word.

    A trial closes by itself unless a good outcome follows, because a peer that only gates records none.

    Witnesses who proved themselves and then ran down everyone would stop all deals, and so never be found
    out. So warnings that keep contradicting own records are spot-checked, for as long as they prove false.
    """

    def __init__(self) -> None:
        self.waiting: OrderedDict[str, Trial] = OrderedDict()
        self._contradictions = self._spot_checks = 0

    def saw(self, subject: str, value: float) -> None:
        if (trial := self.waiting.get(subject)) and trial.spot:
            trial.spot = False
            self._spot_checks = min(self._spot_checks + 2, _MOST_SPOT_CHECKS) if value > 0.5 else 0

    def admits(
        self, subject: str, own: Evidence, now: float, counted: bool, doubtful: bool, disputed: bool
    ) -> bool:
        """Whether the subject is on trial. Only a `counted` check brings a trial nearer or opens it.

        A denial is `doubtful` if it rests on witnesses whom the operator did not name, or if it is
        `disputed` among those named. A dispute is a contradiction too, or a named liar could stop all deals.
        """
        trial = self.waiting.get(subject) or Trial(now)
        waited = now - trial.since
        if trial.given:
            met = own.count > 0 and own.last >= trial.since
            failed = met and own.last_bad >= trial.since and min(own.recent) <= 128
            if not failed and (met or waited < TRIAL_LASTS):
                return True
        patience = 2 ** min(trial.given, 12)
        due = waited >= min(_DAY * patience, LONGEST_WAIT) or (
            waited >= HEARSAY_WAIT * patience and trial.refusals >= HEARSAY_REFUSALS * patience
        )
        doubtful = doubtful and not trial.given and not own.bad
        contradicts = doubtful and (disputed or own.count > 0) and not trial.refusals
        spot = doubtful and (self._spot_checks > 0 or self._contradictions + contradicts >= CONTRADICTIONS)
        if counted:
            trial.refusals += 1
            self._contradictions = 0 if spot else self._contradictions + contradicts
            self._spot_checks = max(self._spot_checks - spot, 0)
            if due or spot:
                trial = Trial(now, trial.given + 1, spot=spot)
            remember(self.waiting, subject, trial, _TRIALS_KEPT)
        return due or spot
