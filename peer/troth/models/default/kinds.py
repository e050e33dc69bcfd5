"""The prior over quality: subjects come in two kinds, fair and poor, and the peer learns what each is like.

One Beta prior would pull every short record towards a middle quality that few subjects have.
"""

from math import exp, log

from msgspec import Struct, field
from scipy.special.cython_special import betaln  # type: ignore[import-untyped,unused-ignore]

from troth.models.default.ranges import within

_STARTING_SUBJECTS = 3.0
_SUBJECTS_KEPT = 50.0
_RAREST_KIND = 0.03
_HEARSAY_TEACHES = 0.5
"""What hearsay counts for in learning the kinds, where a crowd that exaggerates would do lasting harm."""
_RETRACTED = 0.05


class Kind(Struct, array_like=True, gc=False):
    """A Beta distribution over quality, fitted by its moments."""

    mean: float
    variance: float
    subjects: float = _STARTING_SUBJECTS

    def shape(self) -> tuple[float, float]:
        strength = within(self.mean * (1.0 - self.mean) / self.variance - 1.0, 1.0, 60.0)
        return self.mean * strength, (1.0 - self.mean) * strength

    def learn(self, chance: float, alpha: float, beta: float) -> None:
        """One step of expectation-maximisation.

        It is from a subject that is of this kind with this chance, and then has quality Beta(alpha, beta).
        """
        strength = alpha + beta
        quality = alpha / strength
        self.subjects = within(self.subjects + chance, 0.0, _SUBJECTS_KEPT)
        step, gap = chance / self.subjects, quality - self.mean
        self.mean += step * gap
        spread = (1.0 - step) * gap * gap + quality * (1.0 - quality) / (strength + 1.0)
        self.variance += step * (spread - self.variance)


def _fair() -> Kind:
    return Kind(0.95, 0.003)


def _poor() -> Kind:
    return Kind(0.25, 0.028)


class Kinds(Struct, array_like=True):
    fair: Kind = field(default_factory=_fair)
    poor: Kind = field(default_factory=_poor)

    def learn(self, prior: "Prior", own: tuple[float, float], heard: tuple[float, float]) -> None:
        _, chance = prior.update(own[0] + heard[0], own[1] + heard[1])
        good, bad = own[0] + _HEARSAY_TEACHES * heard[0], own[1] + _HEARSAY_TEACHES * heard[1]
        self.fair.learn(chance, prior.fair_good + good, prior.fair_bad + bad)
        self.poor.learn(1.0 - chance, prior.poor_good + good, prior.poor_bad + bad)
        self.fair.mean = within(self.fair.mean, 0.6, 0.995)
        self.poor.mean = within(self.poor.mean, 0.02, 0.5)

    def retract(self) -> None:
        """What one subject taught is not kept, so each that is forgiven moves both kinds back a little."""
        for kind, start in ((self.fair, _fair()), (self.poor, _poor())):
            kind.mean += _RETRACTED * (start.mean - kind.mean)
            kind.variance += _RETRACTED * (start.variance - kind.variance)


class Prior:
    """The two kinds, mixed in the proportion that gives the base rate."""

    __slots__ = ("_log_odds", "fair_bad", "fair_good", "mean", "poor_bad", "poor_good")

    def __init__(self, kinds: Kinds, base_rate: float) -> None:
        fair, poor = kinds.fair.mean, kinds.poor.mean
        share = within((base_rate - poor) / (fair - poor), _RAREST_KIND, 1.0 - _RAREST_KIND)
        self.mean = poor + share * (fair - poor)
        self.fair_good, self.fair_bad = fair_shape = kinds.fair.shape()
        self.poor_good, self.poor_bad = poor_shape = kinds.poor.shape()
        self._log_odds = log(share / (1.0 - share)) - betaln(*fair_shape) + betaln(*poor_shape)

    def update(self, good: float, bad: float) -> tuple[float, float]:
        """On this evidence, the chance that the next outcome is good, and that the subject is fair."""
        a, b = self.fair_good + good, self.fair_bad + bad
        c, d = self.poor_good + good, self.poor_bad + bad
        against = betaln(c, d) - betaln(a, b) - self._log_odds
        fair = 1.0 / (1.0 + exp(against)) if against < 100.0 else 0.0
        return fair * a / (a + b) + (1.0 - fair) * c / (c + d), fair
