"""The hidden-Markov trust model of ElSalamouny, Sassone and Nielsen (2010): behaviour that changes."""

import math
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from operator import mul
from typing import Annotated, Any

from msgspec import Meta, Struct

from troth.bounded import remember
from troth.models.base import Estimate, Model, ModelParameters
from troth.models.beta import CACHED, PRIOR_WEIGHT, bounded
from troth.models.evidence import RECENT, Evidence, Recommendation

HISTORY = 128
REFIT_EVERY = 64
ROUNDS = 5
"""A chain is fitted to the last HISTORY outcomes, in this many rounds: few, so that recording stays cheap."""
QUALITIES = (0.9, 0.1)
"""Of the good state and the bad one, before fitting."""
RESTLESS = 0.4
"""The stability of a chain that more often moves than stays."""
MAX_SUBJECTS = 20_000

Vector = tuple[float, ...]


class Chain(Struct, frozen=True, array_like=True, gc=False):
    """A hidden Markov model of good and bad outcomes."""

    start: Vector
    moves: tuple[Vector, ...]
    """`moves[i][j]` is the chance of going from state i to state j."""
    quality: Vector
    """Each state's chance of a good outcome."""

    @classmethod
    def with_stability(cls, stability: float, quality: Vector) -> "Chain":
        """A chain that stays put with this chance, and otherwise moves to any other state."""
        states = range(len(quality))
        leave = (1 - stability) / (len(quality) - 1)
        moves = tuple(tuple(stability if i == j else leave for j in states) for i in states)
        return cls((1 / len(quality),) * len(quality), moves, quality)

    def fits(self, value: float) -> list[float]:
        """Each state's chance of an outcome. One between 0 and 1 is part good and part bad."""
        return [good**value * (1 - good) ** (1 - value) for good in self.quality]

    def predict(self, belief: Vector) -> float:
        return float(sum(map(mul, belief, self.quality)))


def forward(chain: Chain, values: Sequence[float], belief: Vector = ()) -> Iterator[tuple[Vector, float]]:
    """After each outcome, the belief about the next state and the chance that the outcome had."""
    belief = belief or chain.start
    arrivals = list(zip(*chain.moves, strict=True))
    for value in values:
        joint = list(map(mul, belief, chain.fits(value)))
        chance = sum(joint)
        belief = tuple([sum(map(mul, joint, column)) / chance for column in arrivals])
        yield belief, chance


def belief_after(chain: Chain, values: Sequence[float], belief: Vector = ()) -> Vector:
    steps = list(forward(chain, values, belief))
    return steps[-1][0] if steps else belief or chain.start


def log_likelihood(chain: Chain, values: Sequence[float]) -> float:
    return sum(math.log(chance) for _, chance in forward(chain, values))


def baum_welch(chain: Chain, values: Sequence[float], prior: Chain, prior_weight: float) -> Chain:
    """One round of re-estimation on a run of outcomes.

    Every row starts from `prior_weight` outcomes' worth of `prior`. That keeps the rows of unvisited
    states, and keeps chances off 0, from where they could never return.
    """
    states = range(len(chain.start))
    steps = list(forward(chain, values))
    moves = [[prior_weight * chance for chance in row] for row in prior.moves]
    good = [prior_weight * quality for quality in prior.quality]
    visits = [prior_weight for _ in states]
    # For each next state, how well it explains all later outcomes; scaled as the forward pass is.
    ahead = [1.0 for _ in states]
    for t in reversed(range(len(values))):
        belief = steps[t - 1][0] if t else chain.start
        fits = [chance / steps[t][1] for chance in chain.fits(values[t])]
        behind = []
        for i in states:
            onward = list(map(mul, chain.moves[i], ahead))
            behind.append(fits[i] * sum(onward))
            visit = belief[i] * behind[i]
            visits[i] += visit
            good[i] += visit * values[t]
            if t + 1 < len(values):
                for j in states:
                    moves[i][j] += belief[i] * fits[i] * onward[j]
        ahead = behind
    start = [chain.start[i] * ahead[i] + prior_weight * prior.start[i] for i in states]
    return Chain(_shares(start), tuple(map(_shares, moves)), tuple(good[i] / visits[i] for i in states))


def fit(values: Sequence[float], stability: float, rounds: int) -> Chain:
    """The likelier of two two-state fits, one from a restless start: Baum–Welch finds the nearest peak."""
    fits = []
    for stays in stability, RESTLESS:
        chain = start = Chain.with_stability(stays, QUALITIES)
        for _ in range(rounds):
            chain = baum_welch(chain, values, start, PRIOR_WEIGHT)
        fits.append(chain)
    return max(fits, key=lambda chain: log_likelihood(chain, values))


def _shares(counts: Sequence[float]) -> Vector:
    total = sum(counts)
    return tuple(count / total for count in counts)


def _values(history: bytes) -> list[float]:
    return [byte / 255 for byte in history]


@lru_cache(CACHED)
def _next_good(chain: Chain, history: bytes) -> float:
    return chain.predict(belief_after(chain, _values(history)))


def _recent_weight(evidence: Evidence) -> float:
    return (evidence.good + evidence.bad) * len(evidence.recent) / max(evidence.count, 1)


class Track(Struct, array_like=True, gc=False):
    """A subject with enough outcomes for a chain of its own."""

    history: bytes
    chain: Chain
    belief: Vector


class HmmModel(Model):
    """Fits a two-state chain to each subject, starting from a common one.

    The paper has no witnesses. Here each one's recent outcomes are filtered as own ones are,
    and the predictions are averaged by the weight of those outcomes.
    """

    name = "hmm"

    class Parameters(ModelParameters, frozen=True):
        stability: Annotated[float, Meta(gt=0, lt=1)] = 0.95

    class State(Struct):
        tracks: dict[str, Track] = {}

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        super().__init__(parameters, named)
        self.common = Chain.with_stability(self.parameters.stability, QUALITIES)

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        track = self.state.tracks.get(subject)
        chain = track.chain if track else self.common
        total = _recent_weight(own)
        good = total * (chain.predict(track.belief) if track else _next_good(chain, own.recent))
        for word in heard:
            weight = _recent_weight(word.evidence)
            good += weight * _next_good(chain, word.evidence.recent)
            total += weight
        return bounded(good / total if total else 0.5, total + PRIOR_WEIGHT)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        return [_recent_weight(word.evidence) for word in heard]

    def observe(
        self,
        subject: str,
        value: float,
        weight: float,
        own: Evidence,
        heard: Sequence[Recommendation],
        now: float,
    ) -> None:
        count = own.count + 1
        if count < RECENT:
            return
        track = self.state.tracks.get(subject)
        history = (track.history if track else own.recent)[1 - HISTORY :] + bytes((round(value * 255),))
        if track is None or count == 2 * RECENT or count % REFIT_EVERY == 0:
            track = self._track(history)
        else:
            track = Track(history, track.chain, belief_after(track.chain, [value], track.belief))
        remember(self.state.tracks, subject, track, MAX_SUBJECTS)

    def restate(self, subject: str, own: Evidence) -> None:
        self.state.tracks.pop(subject, None)
        if own.count >= RECENT:
            remember(self.state.tracks, subject, self._track(own.recent), MAX_SUBJECTS)

    def _track(self, history: bytes) -> Track:
        values = _values(history)
        chain = fit(values, self.parameters.stability, ROUNDS)
        return Track(history, chain, belief_after(chain, values))
