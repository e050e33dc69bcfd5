"""Closed-loop runs: an observer that denies a subject learns nothing of it, and has nothing to tell.

For tuning, `mean_errors("default:some=0.5", seeds=range(100, 103))` gives the error on each attack.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from troth.engine.policy import Policy
from troth.errors import InvalidInput
from troth.lab.attacks import ATTACKS, attack_named, build_world
from troth.lab.baselines import BASELINES, Baseline
from troth.lab.parallel import spread
from troth.lab.peers import STRATEGIES, Peers
from troth.lab.scores import Interval, interval
from troth.lab.witnesses import Judges, Witnesses
from troth.lab.world import Size, World
from troth.models.catalog import parse_model
from troth.values import quoted

ALL_ATTACKS = "all"
DEFAULT_SIZE = Size()


@dataclass(frozen=True)
class Contender:
    """A model and a way of asking, or a baseline."""

    model: str = "default"
    ask: str = "everyone"
    ask_cost: float | None = None
    """By default, the default policy's."""
    baseline: Baseline | None = None

    @classmethod
    def named(cls, model: str, ask: str = "everyone", ask_cost: float | None = None) -> "Contender":
        if ask not in STRATEGIES:
            raise InvalidInput(f"unknown way of asking {quoted(ask)}: choose from {', '.join(STRATEGIES)}")
        if baseline := BASELINES.get(model.strip().lower()):
            contender = cls(model.strip().lower(), baseline.ask, ask_cost, baseline)
        else:
            parse_model(model)
            contender = cls(model, ask, ask_cost)
        contender.policy()
        return contender

    def policy(self) -> Policy:
        model = "default" if self.baseline else self.model
        return Policy(model=model) if self.ask_cost is None else Policy(model=model, ask_cost=self.ask_cost)


class Measures(NamedTuple):
    """One run, over its scored meetings. A subject is good if a deal with it is worth the stakes."""

    error: float
    """Mean absolute gap between trust and true quality, whether or not the subject was allowed."""
    bad_deals: float
    """The share of meetings with bad subjects that were allowed."""
    good_refused: float
    """The share of meetings with good subjects that were denied."""
    accuracy: float
    """The share of decisions that were right."""
    utility: float
    """Expected gains, less losses and the cost of asks, per meeting."""
    asks: float
    """Per meeting."""


class Result(Struct, frozen=True):
    """One contender on one attack, or on the mean of all those run, with intervals over seeds."""

    attack: str
    model: str
    ask: str
    ask_cost: float
    error: Interval
    bad_deals: Interval
    good_refused: Interval
    accuracy: Interval
    utility: Interval
    asks: Interval


def play(world: World, contender: Contender) -> Measures:
    policy = contender.policy()
    witnesses = Witnesses(world)
    judges: Judges = (
        contender.baseline.judges(witnesses)
        if contender.baseline
        else Peers(witnesses, policy, contender.ask)
    )
    error = utility = asks = 0.0
    met, wrong = [0, 0], [0, 0]  # with bad subjects, and with good ones
    for round_, meetings in enumerate(world.meetings):
        now = round_ * world.size.round_seconds
        witnesses.begin_round(round_)
        judges.begin_round()
        for observer, subject, quality, outcome, scored in meetings:
            verdict = judges.judge(observer, subject, now)
            if verdict.allow:
                judges.learn(observer, subject, outcome, now)
                witnesses.record(observer, subject, outcome, now)
            if scored:
                worth = quality * policy.gain - (1 - quality) * policy.loss
                error += abs(verdict.trust - quality)
                utility += worth * verdict.allow - policy.ask_cost * verdict.asks
                asks += verdict.asks
                good = worth > 0
                met[good] += 1
                wrong[good] += verdict.allow != good
    total = sum(met)
    bad_deals, good_refused = (mistakes / max(1, count) for mistakes, count in zip(wrong, met, strict=True))
    return Measures(
        error / total, bad_deals, good_refused, 1 - sum(wrong) / total, utility / total, asks / total
    )


def simulate(
    contenders: Sequence[Contender],
    attacks: Iterable[str] = ATTACKS,
    seeds: Iterable[int] = range(3),
    size: Size = DEFAULT_SIZE,
    *,
    jobs: int = 1,
    advance: Callable[[int], object] = lambda steps: None,
) -> list[Result]:
    """Each contender on each attack, then on their mean as attack `all`. `advance` counts worlds."""
    attacks, seeds = list(dict.fromkeys(map(attack_named, attacks))), list(seeds)
    worlds = [(attack, seed) for attack in attacks for seed in seeds]
    runs = {}
    played = spread(partial(_play_all, contenders, size), worlds, jobs)
    for world, measures in zip(worlds, played, strict=True):
        runs[world] = measures
        advance(1)

    def result(name: str, among: list[str], number: int) -> Result:
        by_seed = [
            [fmean(values) for values in zip(*(runs[attack, seed][number] for attack in among), strict=True)]
            for seed in seeds
        ]
        contender = contenders[number]
        intervals = map(interval, zip(*by_seed, strict=True))
        return Result(name, contender.model, contender.ask, contender.policy().ask_cost, *intervals)

    groups = [(attack, [attack]) for attack in attacks] + [(ALL_ATTACKS, attacks)]
    return [result(name, among, number) for name, among in groups for number in range(len(contenders))]


def mean_errors(
    model: str,
    attacks: Iterable[str] = ATTACKS,
    seeds: Iterable[int] = range(100, 102),
    size: Size = DEFAULT_SIZE,
    ask: str = "everyone",
) -> dict[str, float]:
    """One model's error on each attack and on `all`. Seeds from 100 up are for tuning and never reported."""
    results = simulate([Contender.named(model, ask)], attacks, seeds, size)
    return {result.attack: result.error.mean for result in results}


def _play_all(contenders: Sequence[Contender], size: Size, world: tuple[str, int]) -> list[Measures]:
    built = build_world(world[0], size, world[1])
    return [play(built, contender) for contender in contenders]
