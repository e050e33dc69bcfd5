"""Reading one party's evidence, ours or a witness's: how much of it still describes the subject."""

from troth.models.evidence import BREAK, Evidence, shift

_DOUBT_STARTS = 0.42
"""The shift from which older evidence counts for less, down to nothing at a BREAK."""
_LONG_RUN = 45.0
"""Close to the most that the slow sums can hold."""


def current(evidence: Evidence) -> tuple[float, float]:
    """Good and bad evidence since the subject last changed its ways."""
    good, bad = evidence.slow_good, evidence.slow_bad
    if bad < 0.1:
        # A long clean run counts in full, or no record could ever meet very high stakes.
        run = evidence.good / (evidence.bad + 1.0)
        return (run if run > good > _LONG_RUN else good), bad
    fast_good, fast_bad = evidence.fast_good, evidence.fast_bad
    if (moved := shift(fast_good, fast_bad, good, bad)) > _DOUBT_STARTS:
        kept = max(BREAK - moved, 0.0) / (BREAK - _DOUBT_STARTS)
        return fast_good + kept * (good - fast_good), fast_bad + kept * (bad - fast_bad)
    return good, bad


def turned(evidence: Evidence) -> bool:
    """Whether a mostly good record has lately been mostly bad."""
    fast_bad = evidence.fast_bad
    return fast_bad > 2.5 and fast_bad > 1.2 * evidence.fast_good and evidence.good > evidence.bad
