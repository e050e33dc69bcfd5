"""A simulated network, drawn in full from a seed before any model sees it.

Every contender therefore meets the same subjects in the same order, with the same luck and the same lies.
Nothing here or in `attacks` knows of the engine: a liar only produces evidence, as a remote peer would.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from troth.errors import InvalidInput
from troth.models.evidence import NOTHING, Evidence

GOOD_QUALITY = (0.82, 0.99)
BAD_QUALITY = (0.05, 0.6)
BAD_SHARE = 1 / 3
WARM_UP = 0.2
"""The share of rounds that is played but not scored."""
MAX_CELLS = 20_000_000
"""Of the table of qualities, which then takes 160 MB."""


@dataclass(frozen=True)
class Size:
    observers: int = 12
    """Honest peers. Each meets one subject a round, and is a witness to the others."""
    subjects: int = 40
    rounds: int = 100
    round_seconds: float = 600.0

    def __post_init__(self) -> None:
        for name, least in (("observers", 2), ("subjects", 6), ("rounds", 10)):
            if getattr(self, name) < least:
                raise InvalidInput(f"{name} must be at least {least}, not {getattr(self, name)}")
        if self.observers * self.rounds * max(self.subjects, self.observers) > MAX_CELLS:
            raise InvalidInput(
                f"observers × rounds × the larger of subjects and observers must be at most {MAX_CELLS:,}"
            )


class Meeting(NamedTuple):
    """A chance for an observer to deal with a subject."""

    observer: int
    subject: str
    quality: float
    """The true chance of a good outcome, for this observer at this time."""
    outcome: float
    """What happens if the observer deals."""
    scored: bool


class Claim(NamedTuple):
    round: int
    subject: int
    outcome: float


class Story:
    """What a liar can tell of each subject at each round: the sum of its claims from earlier rounds."""

    def __init__(self, world: "World", claims: Iterable[Claim], repeats: int = 1) -> None:
        self._told: dict[str, tuple[list[int], list[Evidence]]] = {}
        """By subject, the round of each claim, and the sum before the first and after each."""
        self.claimed: dict[int, set[str]] = {}
        """The subjects of each round's claims."""
        for claim in sorted(claims):
            subject = world.subjects[claim.subject]
            self.claimed.setdefault(claim.round, set()).add(subject)
            rounds, totals = self._told.setdefault(subject, ([], [NOTHING]))
            total = totals[-1]
            for _ in range(repeats):
                total = total.add(claim.outcome, 1.0, claim.round * world.size.round_seconds)
            rounds.append(claim.round)
            totals.append(total)

    def tell(self, subject: str, round_: int) -> Evidence:
        told = self._told.get(subject)
        return told[1][bisect_left(told[0], round_)] if told else NOTHING


@dataclass(frozen=True)
class Liar:
    """A witness that tells its `cover` story until round `turn`, and its `lie` from then on."""

    name: str
    lie: Story
    cover: Story | None = None
    turn: int = 0
    lifetime: int | None = None
    """Rounds between fresh identities."""

    def identity(self, round_: int) -> str:
        return self.name if self.lifetime is None else f"{self.name}.{round_ // self.lifetime}"

    def story(self, round_: int) -> Story:
        return self.cover if self.cover and round_ < self.turn else self.lie


@dataclass
class World:
    size: Size
    seed: int
    random: np.random.Generator
    """The attack's own draws, apart from those for meetings, so that attacks share their meetings."""
    observers: list[str]
    subjects: list[str]
    """The ordinary subjects, then any that attackers stage."""
    quality: NDArray[np.float64]
    """By round, observer and ordinary subject."""
    good: list[int]
    bad: list[int]
    liars: list[Liar] = field(default_factory=list)
    staged: dict[int, list[Meeting]] = field(default_factory=dict)
    """Extra meetings by round, with subjects that attackers run."""

    @classmethod
    def peaceful(cls, size: Size, seed: int) -> "World":
        random = np.random.default_rng([seed, 0])
        order = random.permutation(size.subjects).tolist()
        split = round(size.subjects * BAD_SHARE)
        bad, good = order[:split], order[split:]
        steady = random.uniform(*GOOD_QUALITY, size.subjects)
        steady[bad] = random.uniform(*BAD_QUALITY, len(bad))
        quality = np.tile(steady, (size.rounds, size.observers, 1))
        subjects = [f"subject-{number}" for number in range(size.subjects)]
        world = cls(size, seed, random, [], subjects, quality, good, bad)
        world.observers = [world.new_name() for _ in range(size.observers)]
        return world

    def new_name(self) -> str:
        """A witness's name. Like a real ID, it tells nothing of its honesty, even when names are sorted."""
        return self.random.bytes(8).hex()

    def experience(self) -> list[Claim]:
        """What one more witness would truly see, dealing with one subject a round."""
        rounds = np.arange(self.size.rounds)
        subjects = self.random.integers(self.size.subjects, size=self.size.rounds)
        outcomes = self.random.random(self.size.rounds) < self.quality[rounds, 0, subjects]
        return list(map(Claim, rounds.tolist(), subjects.tolist(), outcomes.astype(float).tolist()))

    @cached_property
    def meetings(self) -> list[list[Meeting]]:
        """Each round's meetings. Read it only once the attack has changed the world."""
        random = np.random.default_rng([self.seed, 1])
        observers = np.arange(self.size.observers)
        rounds = []
        for round_ in range(self.size.rounds):
            subjects = random.integers(self.size.subjects, size=self.size.observers)
            qualities = self.quality[round_, observers, subjects]
            outcomes = random.random(self.size.observers) < qualities
            scored = round_ >= WARM_UP * self.size.rounds
            ordinary = [
                Meeting(observer, self.subjects[subject], float(quality), float(outcome), scored)
                for observer, (subject, quality, outcome) in enumerate(
                    zip(subjects, qualities, outcomes, strict=True)
                )
            ]
            rounds.append(self.staged.get(round_, []) + ordinary)
        return rounds
