"""Adversarial risk: which response is best against a subject that may be an attacker.

The attacker sees the response, considers each of its options with some chance, and takes the considered one
of highest utility, which the defender knows only up to Gumbel noise. That is Porter's hierarchical logit
(SAMSI, 2007). Utilities mean anything the operator likes, so long as each side keeps to one unit.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, TypeVar

from msgspec import Struct, ValidationError, convert

from troth.errors import InvalidInput
from troth.values import check_range, quoted

S = TypeVar("S", bound=Struct)

ALLOW = "allow"
DENY = "deny"
MAX_RESPONSES = 16
MAX_OPTIONS = 32
MAX_UTILITY = 1e15

# A response's name travels in a header and in a comma-separated query.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,31}")
# The Gumbel density is smooth and dies off fast, so the trapezoid rule on this grid is right to 1e-14.
_STEP = 0.25
_NOISES = [step * _STEP for step in range(-16, 145)]


class Option(Struct, frozen=True, forbid_unknown_fields=True):
    """One thing that an attacker can do when it meets a response."""

    defender: float
    attacker: float
    considered: float = 1.0
    """The chance that the attacker has this option at all: the means, the skill and the idea."""


class Response(Struct, frozen=True, forbid_unknown_fields=True):
    honest: float
    """The defender's utility when the subject is honest."""
    options: dict[str, Option]


class Game(Struct, frozen=True, forbid_unknown_fields=True):
    responses: dict[str, Response]
    rationality: float = 1.0
    """The logit's scale: at 0 the attacker picks at random, and when it is large always picks its best."""
    choice: Literal["exact", "weighted"] = "exact"

    def __post_init__(self) -> None:
        check_range("rationality", self.rationality, 0, MAX_UTILITY)
        _check_names("responses", list(self.responses), MAX_RESPONSES)
        for name, response in self.responses.items():
            place = f"responses.{name}"
            check_range(f"{place}.honest", response.honest, -MAX_UTILITY, MAX_UTILITY)
            _check_names(f"{place}.options", list(response.options), MAX_OPTIONS)
            for label, option in response.options.items():
                check_range(f"{place}.options.{label}.defender", option.defender, -MAX_UTILITY, MAX_UTILITY)
                check_range(f"{place}.options.{label}.attacker", option.attacker, -MAX_UTILITY, MAX_UTILITY)
                check_range(f"{place}.options.{label}.considered", option.considered, 0, 1)
            if max(option.considered for option in response.options.values()) < 1e-9:
                raise InvalidInput(f"{place} leaves the attacker no option: `considered` is 0 for all")

    def chances(self, response: str) -> dict[str, float]:
        """The chance that an attacker who meets this response takes each option."""
        options = self.responses[response].options
        utilities = tuple(self.rationality * option.attacker for option in options.values())
        considered = tuple(option.considered for option in options.values())
        weights = (_exact if self.choice == "exact" else _weighted)(utilities, considered)
        return {name: weight / sum(weights) for name, weight in zip(options, weights, strict=True)}

    def attacked(self, response: str) -> float:
        """The defender's expected utility when the subject is an attacker."""
        options = self.responses[response].options
        return sum(options[name].defender * chance for name, chance in self.chances(response).items())


class Strategy:
    """A game, solved once. The chance that a subject is an attacker is 1 minus its trust.

    Each response's expected utility is a line over trust, so the best one changes only where two lines cross.
    """

    def __init__(self, game: Game) -> None:
        self._lines = {name: (game.attacked(name), r.honest) for name, r in game.responses.items()}
        crossings = {
            (low - other_low) / tilt
            for low, high in self._lines.values()
            for other_low, other_high in self._lines.values()
            if (tilt := (other_high - other_low) - (high - low))
        }
        edges = [0.0, *sorted(trust for trust in crossings if 0 < trust < 1), 1.0]
        self.responses: list[str] = []
        """Those that are best somewhere, from low trust to high."""
        self.thresholds: list[float] = []
        """The highest trust at which each of them is best, leaving out the last."""
        for start, end in pairwise(edges):
            utilities = self.utilities((start + end) / 2)
            best = max(utilities, key=utilities.__getitem__)
            if self.responses[-1:] != [best]:
                self.responses.append(best)
                self.thresholds.append(start)
        starts = zip(self.responses, self.thresholds, strict=True)
        self.wariest, self.break_even = next((pair for pair in starts if pair[0] != DENY), (DENY, 1.0))
        """The first response short of denial, and the trust at which it becomes best."""
        del self.thresholds[0]

    def best(self, trust: float) -> str:
        """The response of highest expected utility. On a threshold, the more wary one."""
        return self.responses[bisect_left(self.thresholds, trust)]

    def admits(self, trust: float, strength: float) -> bool:
        """Whether any response beats denial. With `break_even`, it stands in for the planner."""
        return self.responses[bisect_left(self.thresholds, trust)] != DENY

    def utilities(self, trust: float) -> dict[str, float]:
        return {name: low + trust * (high - low) for name, (low, high) in self._lines.items()}


def parse_game(table: object) -> Game:
    """A game from the tables of a TOML file. A fault raises InvalidInput, naming the response and option."""
    # Inner tables are judged first, because msgspec's messages leave out the keys that lead to them.
    for name, response in _entries(table, "responses"):
        for label, option in _entries(response, "options"):
            _convert(option, Option, f"responses.{name}.options.{label}")
        _convert(response, Response, f"responses.{name}")
    return _convert(table, Game, "the game")


def _entries(table: object, key: str) -> list[tuple[str, object]]:
    inner = table.get(key) if isinstance(table, dict) else None
    return list(inner.items()) if isinstance(inner, dict) else []


def _convert(table: object, kind: type[S], place: str) -> S:
    try:
        return convert(table, kind)
    except ValidationError as error:
        if isinstance(error.__cause__, InvalidInput):
            raise error.__cause__ from None
        raise InvalidInput(f"{place}: {error}; its keys are {', '.join(kind.__struct_fields__)}") from None


@lru_cache(maxsize=4 * MAX_RESPONSES)
def _exact(utilities: Sequence[float], considered: Sequence[float]) -> list[float]:
    """The logit averaged over every set of considered options, as one integral over the winner's noise.

    An option wins when it is considered and each rival is either not considered or falls short.
    """

    def wins(position: int, noise: float) -> float:
        return math.exp(-noise - math.exp(-noise)) * math.prod(
            1 - chance + chance * math.exp(-math.exp(min(utility - utilities[position] - noise, 10)))
            for rival, (utility, chance) in enumerate(zip(utilities, considered, strict=True))
            if rival != position
        )

    return [chance * sum(wins(n, noise) for noise in _NOISES) for n, chance in enumerate(considered)]


def _weighted(utilities: Sequence[float], considered: Sequence[float]) -> list[float]:
    """The usual shortcut, in which the chance of being considered scales an option's weight."""
    pairs = list(zip(utilities, considered, strict=True))
    highest = max(utility for utility, chance in pairs if chance)
    return [chance and chance * math.exp(utility - highest) for utility, chance in pairs]


def _check_names(place: str, names: list[str], limit: int) -> None:
    if not 1 <= len(names) <= limit:
        raise InvalidInput(f"{place} must have from 1 to {limit} entries, not {len(names)}")
    for name in names:
        if not _NAME.fullmatch(name):
            raise InvalidInput(
                f"{place}: the name {quoted(name)} must start with a letter, "
                "and have at most 32 letters, digits, - or _"
            )
