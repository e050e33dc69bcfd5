"""Second chances. A denied subject yields no evidence, so without them every mistake would be for good."""

from collections import OrderedDict

from msgspec import Struct

from troth.models.evidence import LAPSE_SPELL, Evidence

FIRST_WAIT = 2 * LAPSE_SPELL
LONGEST_WAIT = 30 * 86400.0
HEARSAY_WAIT = 300.0
HEARSAY_REFUSALS = 4
TRIAL_LASTS = 10.0

_GAPS_WAITED = 8
_DAY = 86400.0
_TRIALS_KEPT = 100_000


def chance_at(own: Evidence, break_even: float) -> float:
    """When a subject that own evidence denies is next admitted. It then stays so until a bad outcome."""
    # Ten minutes mean nothing to a subject met once an hour, so the wait follows its pace.
    gap = (own.last - own.first) / max(own.count - 1, 1)
    wait = max(FIRST_WAIT * 2 ** min(max(own.lapses - 1, 0), 20), min(_GAPS_WAITED * gap, 2 * _DAY))
    fell_short = own.recent[-1] < 255 * break_even
    return float((own.last if fell_short else own.last_bad) + min(wait, LONGEST_WAIT))


class Trial(Struct, gc=False):
    since: float
    """When the subject was first refused, or its latest trial opened."""
    given: int = 0
    refusals: int = 0


class Trials:
    """Second chances for subjects denied on another's word.

    A trial closes by itself unless a good outcome follows, because a peer that only gates records none.
    """

    def __init__(self) -> None:
        self.waiting: OrderedDict[str, Trial] = OrderedDict()

    def admits(self, subject: str, own: Evidence, now: float, counted: bool) -> bool:
        """Whether the subject is on trial. Only a `counted` check brings a trial nearer or opens it."""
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
        if counted:
            trial.refusals += 1
            self.waiting[subject] = Trial(now, trial.given + 1) if due else trial
            if len(self.waiting) > _TRIALS_KEPT:
                self.waiting.popitem(last=False)
        return due
