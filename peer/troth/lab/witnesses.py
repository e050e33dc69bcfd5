"""What the witnesses of one run would say if asked, and what a contender must do with that."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from troth.lab.world import World
from troth.models.evidence import NOTHING, Evidence


class Verdict(NamedTuple):
    trust: float
    allow: bool
    asks: int


class Judges(ABC):
    """All honest observers of one run, each judging in the same way."""

    def begin_round(self) -> None:  # noqa: B027
        pass

    @abstractmethod
    def judge(self, observer: int, subject: str, now: float) -> Verdict: ...

    def learn(self, observer: int, subject: str, outcome: float, now: float) -> None:  # noqa: B027
        """The observer dealt with the subject that it has just judged."""


class Witnesses:
    """The honest observers, then the liars, by number. An honest one tells only of the deals that it made."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._honest: list[dict[str, Evidence]] = [{} for _ in world.observers]
        self._recorded: set[tuple[int, str]] = set()
        self.begin_round(0)

    def begin_round(self, round_: int) -> None:
        self._round = round_
        self._recorded_before, self._recorded = self._recorded, set()
        self.names = self.world.observers + [liar.identity(round_) for liar in self.world.liars]
        self._stories = [liar.story(round_) for liar in self.world.liars]

    def record(self, observer: int, subject: str, outcome: float, now: float) -> None:
        known = self._honest[observer]
        known[subject] = known.get(subject, NOTHING).add(outcome, 1.0, now)
        self._recorded.add((observer, subject))

    def tell(self, witness: int, subject: str) -> Evidence:
        if witness < len(self._honest):
            return self._honest[witness].get(subject, NOTHING)
        return self._stories[witness - len(self._honest)].tell(subject, self._round)

    def all_tell(self, subject: str) -> list[Evidence]:
        """By number."""
        honest = [known.get(subject, NOTHING) for known in self._honest]
        return honest + [story.tell(subject, self._round) for story in self._stories]

    def news(self) -> Iterator[tuple[int, str, Evidence]]:
        """Every report that may have changed since the last round, for a rule that sees them all."""
        for witness, subject in self._recorded_before:
            yield witness, subject, self.tell(witness, subject)
        for witness, liar in enumerate(self.world.liars, len(self._honest)):
            claimed = liar.story(self._round).claimed.get(self._round - 1, ())
            for subject in self.world.subjects if self._round == liar.turn else claimed:
                yield witness, subject, self.tell(witness, subject)
