"""Referrals: a proven witness's first-hand view of another witness, as a head start for that one.

A referral stands until the peer has scored the witness on enough subjects itself. A witness has one at
most, and views that are passed on rest on own outcomes alone, so no evidence is counted twice.
"""

from math import log

from msgspec import Struct

from troth.models.default.ranges import within
from troth.models.default.standing import PROOF_SCORE, PROOF_SUBJECTS, SUREST, TOP_SCORE, Standing
from troth.models.default.witnesses import Witnesses
from troth.models.evidence import NOTHING, Evidence

NAMED_MAY_PROVE = 8
"""How many witnesses can be proven on one named witness's word at a time."""
HEAD_START = 1.0
"""The most that an unnamed witness can lend or take. It proves nobody, so Sybils cannot let each other in."""

_CLEARLY_WRONG = 2.0
_CONVINCING = 2.0
_MOST_TAKEN = 3.0
_MOST_REFERRALS = 256
_HONEST_RIGHT = 0.8
_DISCOUNT = 0.5


class Referral(Struct, array_like=True):
    referrer: str
    lent: float


def view(standing: Standing, now: float) -> Evidence:
    """What to tell another peer of a witness: good is how often it was right.

    The asker keeps the first view that it gets, so none is given before it is worth keeping.
    """
    amount = standing.right + standing.wrong
    if amount < 1 or (
        standing.subjects < PROOF_SUBJECTS and standing.wrong - standing.right < _CLEARLY_WRONG
    ):
        return NOTHING
    return NOTHING.add(standing.right / amount, amount, now)


class Referrals:
    def __init__(self, standing: dict[str, Referral], witnesses: Witnesses) -> None:
        self._referrals = standing
        self._witnesses = witnesses

    def may_refer(self, witness: str) -> bool:
        """Proof that rests on a referral is not passed on."""
        return self._witnesses.standing(witness).proven and witness not in self._referrals

    def wanted(self, witness: str) -> bool:
        standing = self._witnesses.standing(witness)
        unknown = standing.subjects < PROOF_SUBJECTS and witness not in self._witnesses.named
        return unknown and witness not in self._referrals

    def take(self, referrer: str, witness: str, evidence: Evidence) -> None:
        if not (self.may_refer(referrer) and self.wanted(witness)):
            return
        if len(self._referrals) >= _MOST_REFERRALS:
            self._undo(min(self._referrals, key=lambda each: self._witnesses.standing(each).proven))
        merit = evidence.good * log(2 * _HONEST_RIGHT) + evidence.bad * log(2 - 2 * _HONEST_RIGHT)
        named = referrer in self._witnesses.named
        proves = named and merit >= _CONVINCING and self._proven_by(referrer) < NAMED_MAY_PROVE
        least = -_MOST_TAKEN if named else -HEAD_START
        lent = PROOF_SCORE + HEAD_START if proves else within(_DISCOUNT * merit, least, HEAD_START)
        standing = self._witnesses.entered(witness)
        _lend(standing, lent)
        standing.proven |= proves
        standing.settle(named=False)
        self._referrals[witness] = Referral(referrer, lent)
        self._witnesses.make_room()

    def review(self, disowned: str | None = None) -> bool:
        """End the referrals that own scoring has overtaken, and undo those whose referrer has fallen."""
        changed = False
        for witness, referral in list(self._referrals.items()):
            standing = self._witnesses.scores.standings.get(witness)
            if standing is None or standing.subjects >= PROOF_SUBJECTS:
                del self._referrals[witness]
            elif referral.referrer == disowned or not self._witnesses.standing(referral.referrer).proven:
                self._undo(witness)
                changed = True
        return changed

    def _undo(self, witness: str) -> None:
        lent = self._referrals.pop(witness).lent
        if standing := self._witnesses.scores.standings.get(witness):
            _lend(standing, -lent)
            standing.proven = False
            standing.settle(named=False)

    def _proven_by(self, referrer: str) -> int:
        return sum(
            referral.referrer == referrer and self._witnesses.standing(witness).proven
            for witness, referral in self._referrals.items()
        )


def _lend(standing: Standing, amount: float) -> None:
    standing.score = standing.peak = min(standing.score + amount, TOP_SCORE)
    standing.accord = within(standing.accord + amount, -SUREST, SUREST)
