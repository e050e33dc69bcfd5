"""Hearsay as admission hears it. Only proven words can deny, and none is read in reverse."""

from collections.abc import Sequence
from typing import NamedTuple

from troth.models.default.record import turned
from troth.models.default.standing import PROVEN
from troth.models.default.voices import Voice
from troth.models.evidence import Evidence

PROVEN_BUDGET = 24.0
CROWD_BUDGET = 1.0
"""With PROVEN_BUDGET, the most that unproven and proven witnesses can add, in outcomes."""

_CROWD_VOTES = 15.0
_BEST_UNPROVEN = 0.15
_TURN_WORTH = 10.0
_WARNING_FACTOR = 1.5


class _Ballot(NamedTuple):
    evidence: Evidence
    quality: float
    claim: float
    vote: float
    """Its say in where the pool points. Claiming more outcomes adds little to it."""
    named_warning: bool


def pool(voices: Sequence[Voice]) -> tuple[float, float]:
    """The amount of evidence, and its quality."""
    ballots = []
    crowd = 0
    votes = votes_good = 0.0
    for voice in voices:
        if not (amount := voice.good + voice.bad):
            continue
        if voice.standing.tier == PROVEN:
            ballots.append(_ballot(voice))
        elif weight := voice.standing.weight:
            vote = (weight if weight < _BEST_UNPROVEN else _BEST_UNPROVEN) / (amount + 2)
            votes += vote * amount
            votes_good += vote * voice.good
            crowd += 1

    good = bad = proven = 0.0
    if ballots:
        proven, quality = _count(_not_overtaken(ballots))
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
    unexpected_bad = -gap * amount if gap < 0 else 0.0
    return (1 + surprise * surprise / 3) * (1 + unexpected_bad * unexpected_bad / 4)


def _ballot(voice: Voice) -> _Ballot:
    evidence = voice.evidence
    if turned(evidence):
        claim = min(evidence.good + evidence.bad, _TURN_WORTH)
        quality = evidence.fast_good / (evidence.fast_good + evidence.fast_bad)
    else:
        claim = voice.good + voice.bad
        quality = voice.good / claim
    warns = voice.standing.vouched_for() and (turned(evidence) or (evidence.poor() and quality < 0.5))
    return _Ballot(evidence, quality, claim, claim / (claim + 2), warns)


def _not_overtaken(ballots: list[_Ballot]) -> list[_Ballot]:
    """Leave out praise from before a named witness's warning, or before enough others saw a turn."""
    warnings = [each for each in ballots if turned(each.evidence)]
    if 5 * sum(each.vote for each in warnings) < sum(each.vote for each in ballots):
        warnings = []
    if not (warnings := warnings + [each for each in ballots if each.named_warning]):
        return ballots
    since = max(each.evidence.last_bad for each in warnings)
    return [each for each in ballots if each.quality < 0.5 or each.evidence.last > since]


def _count(ballots: list[_Ballot]) -> tuple[float, float]:
    claims = votes = total = squares = 0.0
    for _, quality, claim, vote, _ in ballots:
        claims += claim
        votes += vote
        total += vote * quality
        squares += vote * quality * quality
    if not votes:
        return 0.0, 0.5
    mean = total / votes
    spread = squares / votes - mean * mean
    # Witnesses who differ are worth less together: a split verdict leaves it to us to find out.
    agreed = 1.5 * len(ballots) * mean * (1 - mean) / spread if spread > 1e-9 else PROVEN_BUDGET
    return min(claims, PROVEN_BUDGET, agreed), mean
