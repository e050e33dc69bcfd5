"""Reading one party's evidence, ours or a witness's: how much of it still describes the subject."""

from troth.models.evidence import Evidence

# The gap between recent and older quality at which older evidence starts to go, and is all gone.
# Six straight bad outcomes cross it; a subject that is good 95% of the time all but never does.
_SHIFT_STARTS = 0.42
_SHIFT_ENDS = 0.67


def current(evidence: Evidence) -> tuple[float, float]:
    """Good and bad evidence since the subject last changed its ways."""
    good, bad = evidence.slow_good, evidence.slow_bad
    if bad < 0.1:
        # A long clean run counts in full, or no record could ever meet very high stakes.
        run = evidence.good / (evidence.bad + 1)
        return (run if run > good > 45 else good), bad
    fast_good, fast_bad = evidence.fast_good, evidence.fast_bad
    older_good, older_bad = good - fast_good, bad - fast_bad
    if older_good + older_bad > 1 and fast_good + fast_bad > 1:
        shift = abs(older_good / (older_good + older_bad) - fast_good / (fast_good + fast_bad))
        if shift > _SHIFT_STARTS:
            kept = max(_SHIFT_ENDS - shift, 0.0) / (_SHIFT_ENDS - _SHIFT_STARTS)
            return fast_good + kept * older_good, fast_bad + kept * older_bad
    return good, bad


def turned(evidence: Evidence) -> bool:
    """Whether a mostly good record has lately been mostly bad."""
    fast_good, fast_bad = evidence.fast_good, evidence.fast_bad
    return (
        fast_bad > max(1.2 * fast_good, 2.5) and evidence.slow_good - fast_good > evidence.slow_bad - fast_bad
    )
