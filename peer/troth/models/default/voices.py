"""Reading a recommendation in the light of who made it."""

from msgspec import Struct

from troth.models.default.record import current
from troth.models.default.standing import Standing
from troth.models.evidence import Evidence, Recommendation


class Voice(Struct, gc=False):
    """One recommendation, read."""

    witness: str
    evidence: Evidence
    standing: Standing
    last: float
    good: float
    bad: float
    believed_good: float
    believed_bad: float


def read(word: Recommendation, standing: Standing) -> Voice:
    evidence = word.evidence
    good, bad = current(evidence)
    worth = standing.belief * standing.most_claimed / (standing.most_claimed - 1 + good + bad)
    if worth < 0:
        return Voice(word.witness, evidence, standing, evidence.last, good, bad, -worth * bad, -worth * good)
    if good > bad:
        worth *= standing.candour
    return Voice(word.witness, evidence, standing, evidence.last, good, bad, worth * good, worth * bad)
