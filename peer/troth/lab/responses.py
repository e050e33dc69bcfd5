"""What graded responses earn over allow-or-deny, in closed loop on real engines.

In each meeting of a simulated world the subject is honest with a chance equal to its quality, and otherwise
attacks: it sees the response and picks an option as the game says. An observer learns only from what it
lets through, and sees an attack only if that does harm. Every policy asks every witness, at no cost.
"""

from collections.abc import Iterable
from random import Random
from statistics import fmean

from msgspec import Struct, structs

from troth.engine.policy import Policy
from troth.engine.risk import ALLOW, DENY, Game, Strategy
from troth.lab.attacks import attack_named, build_world
from troth.lab.peers import Peers
from troth.lab.scores import Interval, interval
from troth.lab.witnesses import Witnesses
from troth.lab.world import Size, World
from troth.models.default.rates import STARTING_RATE
from troth.values import DEFAULT_CONTEXT

GRADED = "graded"
DEFAULT_ATTACKS = ("none", "on-off", "betrayal")
# Long enough for each observer to meet each subject 15 times, so that the planner's trials can pay off.
_SIZE = Size(observers=6, subjects=20, rounds=300)
_LIMIT_MARGIN = 0.05
"""The planner alone gives many trials. A limit this far under a stranger's trust makes a harder rival."""


class Earnings(Struct, frozen=True):
    attack: str
    policy: str
    utility: Interval
    """The defender's expected utility, per meeting."""
    graded_gains: Interval
    """How much more graded responses earned in the same worlds."""
    shares: dict[str, float]
    """How often each response was given."""


class _Responders(Peers):
    def respond(self, observer: int, subject: str, now: float) -> str:
        self.judge(observer, subject, now)
        decision = self._engines[observer].decide(subject, DEFAULT_CONTEXT, now, counted=False)
        return decision.response or (ALLOW if decision.allow else DENY)


def compare(
    game: Game, attacks: Iterable[str] = DEFAULT_ATTACKS, seeds: Iterable[int] = range(3), size: Size = _SIZE
) -> list[Earnings]:
    """Graded responses and allow-or-deny under each attack, with intervals over seeds."""
    graded = Policy(game=game)
    gain = game.responses[ALLOW].honest - game.responses[DENY].honest
    loss = game.attacked(DENY) - game.attacked(ALLOW)
    plain = Policy(gain=max(gain, 1e-9), loss=max(loss, 0))
    limit = max(0, min(plain.loss / (plain.gain + plain.loss), STARTING_RATE) - _LIMIT_MARGIN)
    contenders = {
        GRADED: graded,
        "allow or deny": plain,
        f"allow or deny, min_trust {limit:.2f}": structs.replace(plain, min_trust=limit),
        "allow or deny, knowing the truth": None,
    }
    seeds, results = list(seeds), []
    for attack in dict.fromkeys(map(attack_named, attacks)):
        worlds = [build_world(attack, size, seed) for seed in seeds]
        runs = {name: [_play(world, game, policy) for world in worlds] for name, policy in contenders.items()}
        for name, own in runs.items():
            gains = [best[0] - run[0] for best, run in zip(runs[GRADED], own, strict=True)]
            shares = {each: fmean(run[1][each] for run in own) for each in game.responses}
            results.append(Earnings(attack, name, interval([run[0] for run in own]), interval(gains), shares))
    return results


def _play(world: World, game: Game, policy: Policy | None) -> tuple[float, dict[str, float]]:
    """Without a policy, each subject's true quality decides: the most that allow-or-deny could ever earn."""
    witnesses = Witnesses(world)
    peers = _Responders(witnesses, policy or Policy(), "everyone")
    strategy = Strategy(game)
    chances = {name: list(game.chances(name).values()) for name in game.responses}
    unharmed, random = game.attacked(DENY), Random(world.seed)
    earned, given = 0.0, dict.fromkeys(game.responses, 0)
    for round_, meetings in enumerate(world.meetings):
        now = round_ * world.size.round_seconds
        witnesses.begin_round(round_)
        peers.begin_round()
        for observer, subject, quality, honest, scored in meetings:
            worth = strategy.utilities(quality)
            if policy:
                name = peers.respond(observer, subject, now)
            else:
                name = ALLOW if worth[ALLOW] > worth[DENY] else DENY
            # Drawn for every meeting, so that all policies have the same luck.
            [option] = random.choices(list(game.responses[name].options.values()), chances[name])
            if policy and name != DENY and (honest or option.defender < unharmed):
                peers.learn(observer, subject, honest, now)
                witnesses.record(observer, subject, honest, now)
            if scored:
                earned += worth[name]
                given[name] += 1
    total = sum(given.values())
    return earned / total, {name: count / total for name, count in given.items()}
