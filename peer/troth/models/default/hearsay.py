"""Pooling recommendations into one opinion, within budgets that no number of witnesses can raise."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from troth.models.default.record import current, turned
from troth.models.evidence import Evidence, Recommendation

PROVEN_WEIGHT = 0.5
"""The least weight of a proven witness. An unproven one has far less."""
PROVEN_BUDGET = 24.0
UNPROVEN_BUDGET = 2.0
"""With PROVEN_BUDGET, the most that each group can add, in outcomes."""

_TYPICAL_UNPROVEN = 0.1
_TURN_WORTH = 10.0
_WARNING_FACTOR = 1.25
_RECENCY = 1.0


class Voice(Struct, gc=False):
    """One recommendation's part in the pool."""

    evidence: Evidence
    quality: float
    proven: bool
    vote: float
    """Its say in where the pool points. Claiming more outcomes adds little to it."""
    claim: float
    share: float = 0.0
    """The outcomes' worth that it adds."""


class Hearsay(Struct, frozen=True, gc=False):
    amount: float
    quality: float
    recent_quality: float
    """With the newest evidence weighted most."""
    admission_amount: float
    admission_quality: float


def reported(evidence: Evidence) -> tuple[float, float]:
    """The quality that a recommendation reports, and on how many outcomes."""
    if turned(evidence):
        quality = evidence.fast_good / (evidence.fast_good + evidence.fast_bad)
        return quality, min(evidence.good + evidence.bad, _TURN_WORTH)
    good, bad = current(evidence)
    return (good / (good + bad), good + bad) if good + bad > 0 else (0.5, 0.0)


def weigh(heard: Sequence[Recommendation], weight_of: Callable[[str], float]) -> list[Voice]:
    voices = []
    for word in heard:
        quality, amount = reported(word.evidence)
        weight = weight_of(word.witness)
        vote = weight * amount / (amount + 2)
        voices.append(Voice(word.evidence, quality, weight >= PROVEN_WEIGHT, vote, weight * amount))

    proven = _not_overtaken([voice for voice in voices if voice.proven and voice.vote])
    amount = min(sum(voice.claim for voice in proven), PROVEN_BUDGET, _agreement(proven))
    _share_out(amount, proven)

    unproven = [voice for voice in voices if not voice.proven and voice.vote]
    votes = sum(voice.vote for voice in unproven) / _TYPICAL_UNPROVEN
    # The crowd only fills what proven witnesses leave open.
    _share_out(min(3 * votes, UNPROVEN_BUDGET) / (1 + amount), unproven)
    return voices


def pool(voices: Sequence[Voice], now: float) -> Hearsay | None:
    amount = good = recent_good = admission_good = admission_bad = 0.0
    for proven in (True, False):
        group = [voice for voice in voices if voice.proven is proven and voice.share]
        if not group:
            continue
        total = total_good = fresh = fresh_good = 0.0
        for voice in group:
            total += voice.share
            total_good += voice.share * voice.quality
            freshness = voice.share * (max(now - voice.evidence.last, 0.0) + 1) ** -_RECENCY
            fresh += freshness
            fresh_good += freshness * voice.quality
        amount += total
        good += total_good
        recent_good += total * fresh_good / fresh if fresh else total_good
        if proven:
            # A witness that has stopped dealing with a subject learns no more, so its warning is a floor.
            admission_good += total_good
            admission_bad += (total - total_good) * _WARNING_FACTOR
        elif len(group) > 1:
            # One unproven word never decides, and all of them together weigh as one outcome.
            admission_good += total_good / UNPROVEN_BUDGET
            admission_bad += (total - total_good) / UNPROVEN_BUDGET
    if not amount:
        return None
    admission = admission_good + admission_bad
    admission_quality = admission_good / admission if admission else 0.5
    return Hearsay(amount, good / amount, recent_good / amount, admission, admission_quality)


def _not_overtaken(proven: list[Voice]) -> list[Voice]:
    """Leave out praise from before enough witnesses saw the subject turn."""
    warnings = [voice for voice in proven if turned(voice.evidence)]
    if not warnings or 5 * sum(voice.vote for voice in warnings) < sum(voice.vote for voice in proven):
        return proven
    since = max(voice.evidence.last_bad for voice in warnings)
    return [voice for voice in proven if voice.quality < 0.5 or voice.evidence.last > since]


def _agreement(group: list[Voice]) -> float:
    """The most that witnesses who differ this much are worth. A split verdict leaves it to us to find out."""
    votes = sum(voice.vote for voice in group)
    if len(group) < 2:
        return PROVEN_BUDGET
    mean = sum(voice.vote * voice.quality for voice in group) / votes
    spread = sum(voice.vote * (voice.quality - mean) ** 2 for voice in group) / votes
    return 1.5 * len(group) * mean * (1 - mean) / spread if spread > 1e-9 else PROVEN_BUDGET


def _share_out(amount: float, group: list[Voice]) -> None:
    votes = sum(voice.vote for voice in group)
    for voice in group:
        voice.share = amount * voice.vote / votes
