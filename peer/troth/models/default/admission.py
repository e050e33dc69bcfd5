"""Hearsay as admission hears it. Only proven words can deny, and none is read in reverse."""

import struct
from collections.abc import Sequence

from msgspec import Struct

from troth.models.default.record import turned
from troth.models.default.standing import PROVEN, Standing
from troth.models.default.words import Words
from troth.models.evidence import Recommendation

PROVEN_BUDGET = 24.0
CROWD_BUDGET = 1.0
"""With PROVEN_BUDGET, the most that unproven and proven witnesses can add, in outcomes."""

_CROWD_VOTES = 15.0
_BEST_UNPROVEN = 0.15
_TURN_WORTH = 10.0
"""The most outcomes that a report of a subject turning bad counts for."""
_TURN_QUORUM = 0.2
"""The share of the vote that must have seen a turn, for older praise to be left out."""
_WARNING_FACTOR = 1.5

_BALLOT = struct.Struct("<2f2d2?")


class _Ballot(Struct, gc=False):
    """What a word says, if its witness is proven."""

    quality: float
    claim: float
    last: float
    last_bad: float
    turned: bool
    warns: bool

    @property
    def vote(self) -> float:
        """Its say in where the pool points. Claiming more outcomes adds little to it."""
        return self.claim / (self.claim + 2)


def ballots(newest_first: Sequence[Recommendation], words: Words) -> bytes:
    """The words' ballots, packed."""
    packed = []
    for word, good, bad in zip(newest_first, words.goods, words.bads, strict=True):
        evidence = word.evidence
        if turn := turned(evidence):
            claim = min(evidence.good + evidence.bad, _TURN_WORTH)
            quality = evidence.fast_good / (evidence.fast_good + evidence.fast_bad)
        else:
            claim = good + bad
            quality = good / claim if claim else 0.5
        warns = turn or (quality < 0.5 and evidence.poor())
        packed.append(_BALLOT.pack(quality, claim, evidence.last, evidence.last_bad, turn, warns))
    return b"".join(packed)


def pool(words: Words, packed: bytes, standings: Sequence[Standing]) -> tuple[float, float]:
    """The amount of evidence, and its quality."""
    cast: list[_Ballot] = []
    named_warnings = []
    crowd = 0
    votes = votes_good = 0.0
    rows = zip(standings, words.goods, words.bads, _BALLOT.iter_unpack(packed), strict=True)
    for standing, good, bad, fields in rows:
        if not (amount := good + bad):
            continue
        if standing.tier == PROVEN:
            cast.append(ballot := _Ballot(*fields))
            if ballot.warns and standing.vouched_for():
                named_warnings.append(ballot)
        elif weight := standing.weight:
            vote = (weight if weight < _BEST_UNPROVEN else _BEST_UNPROVEN) / (amount + 2)
            votes += vote * amount
            votes_good += vote * good
            crowd += 1

    good = bad = proven = 0.0
    if cast:
        proven, quality = _count(_not_overtaken(cast, named_warnings))
        # A witness that has stopped dealing with a subject learns no more, so its warning is a floor.
        good, bad = proven * quality, proven * (1 - quality) * _WARNING_FACTOR
    # One unproven word never decides, and the crowd only fills what proven witnesses leave open.
    if crowd > 1 and votes:
        amount = min(_CROWD_VOTES * votes, CROWD_BUDGET) / (1 + proven)
        good += amount * votes_good / votes
        bad += amount * (1 - votes_good / votes)
    return (good + bad, good / (good + bad)) if good + bad else (0.0, 0.5)


def discord(good: float, amount: float, quality: float) -> float:
    """What hearsay is divided by: 1 where own evidence agrees, and steeply more where not."""
    gap = good / amount - quality
    surprise = amount * gap * gap
    # Praise may be stale or bought, so it does still less against bad outcomes of our own.
    unexpected_bad = -gap * amount if gap < 0.0 else 0.0
    return (1.0 + surprise * surprise / 3.0) * (1.0 + unexpected_bad * unexpected_bad / 4.0)


def _not_overtaken(cast: list[_Ballot], named_warnings: list[_Ballot]) -> list[_Ballot]:
    """Leave out praise from before a named witness's warning, or before enough others saw a turn."""
    turns = [each for each in cast if each.turned]
    if turns and sum(each.vote for each in turns) < _TURN_QUORUM * sum(each.vote for each in cast):
        turns = []
    if not (warnings := turns + named_warnings):
        return cast
    since = max(each.last_bad for each in warnings)
    return [each for each in cast if each.quality < 0.5 or each.last > since]


def _count(cast: list[_Ballot]) -> tuple[float, float]:
    claims = votes = total = squares = 0.0
    for ballot in cast:
        quality, vote = ballot.quality, ballot.vote
        claims += ballot.claim
        votes += vote
        total += vote * quality
        squares += vote * quality * quality
    if not votes:
        return 0.0, 0.5
    mean = total / votes
    spread = squares / votes - mean * mean
    # Witnesses who differ are worth less together: a split verdict leaves it to us to find out.
    agreed = 1.5 * len(cast) * mean * (1 - mean) / spread if spread > 1e-9 else PROVEN_BUDGET
    return min(claims, PROVEN_BUDGET, agreed), mean
