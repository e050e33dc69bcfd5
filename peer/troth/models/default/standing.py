"""What the peer thinks of one witness.

Proof is slow to earn, rests on own outcomes and proven witnesses only, and is what lets a word deny.
Belief follows the last few subjects, and only moves the prediction.
"""

from math import exp

from msgspec import Struct

PROVEN, BORNE_OUT, REVERSED, UNTESTED = TIERS = range(4)
"""Whose words share a budget. Each tier yields to those before it."""

TOP_SCORE = 6.0
"""Where a named witness starts, and the most credit that any can bank."""
BOTTOM_SCORE = -4.0
PROOF_SCORE = 3.0
PROOF_SUBJECTS = 10
KEEPS_PROOF = 1.0
MOST_GAINED = 0.7
"""How far one subject can raise any of a witness's scores."""
SUREST = 5.5
"""The bound on `accord` and `contrary`."""
STARTING_CONTRARY = -0.4

_MOST_CLAIMED = 8.0
_MOST_CLAIMED_IF_NAMED = 16.0
_RIGHT_FOR_PROOF = 2.5
_CANDOUR_DOUBT = 0.6
_CANDOUR_DUE = 0.7
_HOVER = 0.4
_WORTHLESS = -2.5
_FAIR_HEARING = 3
"""Subjects before a witness can be found worthless, since one unlucky outcome says little."""
_REVERSED_WORTH = 0.6
_LEAST_PROVEN_BELIEF = 0.6
_LEAST_NAMED_BELIEF = 0.7


class Standing(Struct, array_like=True, gc=False):
    score: float = 0.0
    """Towards proof."""
    accord: float = 0.0
    contrary: float = STARTING_CONTRARY
    """With `accord`: the log odds that it says the opposite of the truth, or the truth, against noise."""
    proven: bool = False
    peak: float = 0.0
    """The score before its latest fall, which is as far as forgiveness restores it."""
    subjects: int = 0
    right: float = 0.0
    wrong: float = 0.0
    """With `right`, how its words met own outcomes and nothing else. This is what a referral passes on."""
    blamed: float = 0.0
    blame_due: float = 0.0
    """With `blamed`: how many subjects turned out bad, and how many it said were."""

    weight: float = 0.1
    """Its reliability. It moves in steps, so that most outcomes leave the plan of whom to ask as it was."""
    belief: float = 0.0
    """What one reported outcome counts for in the prediction. Below 0, it is read in reverse."""
    candour: float = 1.0
    """What its praise counts for. Praise for everyone is right more often than not, and says nothing."""
    most_claimed: float = _MOST_CLAIMED
    """The outcomes' worth that one word approaches, however many it claims."""
    credit: float = 0.0
    tier: int = UNTESTED

    def vouched_for(self) -> bool:
        """Whether the operator named it, and it has not lost that standing."""
        return self.most_claimed == _MOST_CLAIMED_IF_NAMED

    def earns_proof(self) -> bool:
        """Thin words score slowly, so being steadily borne out is enough if own outcomes mostly agree."""
        return self.score >= PROOF_SCORE or (
            self.accord >= PROOF_SCORE and self.right >= _RIGHT_FOR_PROOF * self.wrong and self.score > -1
        )

    def settle(self, named: bool) -> bool:
        """Work out what follows from the scores, and say whether the weight changed."""
        accord, contrary, score, before = self.accord, self.contrary, self.score, self.weight
        truthful, inverse = exp(accord), exp(contrary)
        belief = (truthful - inverse) / (1 + truthful + inverse)
        self.credit = credit = (accord if belief > 0 else contrary) - MOST_GAINED
        self.belief = belief if belief > 0 else belief * _REVERSED_WORTH
        candour = (self.blamed + _CANDOUR_DOUBT) / (_CANDOUR_DUE * self.blame_due + _CANDOUR_DOUBT)
        self.candour = candour * candour if candour < 1 and not named else 1.0
        self.tier = UNTESTED if credit <= 0.02 else BORNE_OUT if belief > 0 else REVERSED

        if self.proven and score >= KEEPS_PROOF:
            self.weight = 1.0
            if named:
                self.belief, self.most_claimed = max(self.belief, _LEAST_NAMED_BELIEF), _MOST_CLAIMED_IF_NAMED
            if self.belief > _LEAST_PROVEN_BELIEF:
                self.tier = PROVEN
        else:
            self.proven, self.most_claimed = False, _MOST_CLAIMED
            score = (score + accord) / 2
            if self.subjects < _FAIR_HEARING and score <= _WORTHLESS:
                score = _WORTHLESS + _HOVER
            weight = _unproven_weight(score)
            # A score that hovers at the edge of a step leaves the weight as it is.
            if weight != before and before != _unproven_weight(
                score + (_HOVER if before > weight else -_HOVER)
            ):
                self.weight = weight
        return self.weight != before


def starting(named: bool) -> Standing:
    standing = Standing(TOP_SCORE, SUREST, -SUREST, True, TOP_SCORE) if named else Standing()
    standing.settle(named)
    return standing


def _unproven_weight(score: float) -> float:
    if score <= _WORTHLESS:
        return 0.0
    return 0.005 if score < -1.5 else 0.03 if score < -0.5 else 0.1 if score < 1 else 0.15
