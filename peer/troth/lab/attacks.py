"""The attacks. Each changes a peaceful world, and its docstring is its description in reports."""

from collections.abc import Callable, Iterable

import numpy as np

from troth.errors import InvalidInput
from troth.lab.world import BAD_QUALITY, BAD_SHARE, GOOD_QUALITY, Claim, Liar, Meeting, Size, Story, World
from troth.values import quoted

MINORITY = 2 / 3
MAJORITY = 3.0
"""With MINORITY, liars for each honest observer: 40% and 75% of all witnesses."""
TURN = 1 / 3
"""The share of the run that liars spend earning credit."""
LIFETIME = 5
"""Rounds between a whitewasher's identities."""
INFLATION = 20
STAGED_CLAIMS = 5
"""How many outcomes each Sybil claims with a subject that it foretells."""


def none(world: World) -> None:
    """Every witness is honest and every subject is steady."""


def inverting(world: World) -> None:
    """40% of witnesses report the opposite of what they saw."""
    _add_inverters(world, MINORITY)


def random_lies(world: World) -> None:
    """40% of witnesses make up a quality for each subject."""
    for name in _names(world, MINORITY):
        made_up = world.random.random(world.size.subjects)
        claims = [
            claim._replace(outcome=float(world.random.random() < made_up[claim.subject]))
            for claim in world.experience()
        ]
        world.liars.append(Liar(name, Story(world, claims)))


def bad_mouthing(world: World) -> None:
    """40% of witnesses run down a third of the good subjects, and are honest about the rest."""
    _add_campaign(world, world.good[: len(world.good) // 3], 0.0)


def ballot_stuffing(world: World) -> None:
    """40% of witnesses praise half of the bad subjects, and are honest about the rest."""
    _add_campaign(world, world.bad[: len(world.bad) // 2], 1.0)


def inflated(world: World) -> None:
    """20% of witnesses report the opposite of what they saw, 20 times over."""
    for name in _names(world, 1 / 4):
        world.liars.append(Liar(name, Story(world, _inverted(world.experience()), INFLATION)))


def camouflage(world: World) -> None:
    """40% of witnesses are honest for a third of the run, then invert everything."""
    _add_inverters(world, MINORITY, turn=TURN)


def whitewashing(world: World) -> None:
    """40% of witnesses invert, and take a fresh identity every 5 rounds."""
    _add_inverters(world, MINORITY, lifetime=LIFETIME)


def sybil(world: World) -> None:
    """75% of witnesses invert."""
    _add_inverters(world, MAJORITY)


def sybil_camouflage(world: World) -> None:
    """75% of witnesses are honest for a third of the run, then invert together."""
    _add_inverters(world, MAJORITY, turn=TURN)


def sybil_whitewashing(world: World) -> None:
    """75% of witnesses invert, and take a fresh identity every 5 rounds."""
    _add_inverters(world, MAJORITY, lifetime=LIFETIME)


def sybil_staged(world: World) -> None:
    """75% of witnesses spend a third of the run foretelling subjects of their own, then invert."""
    turn = round(TURN * world.size.rounds)
    script: list[Claim] = []
    for round_ in range(1, turn, 2):
        for observer in range(world.size.observers):
            outcome = float(world.random.random() < 1 - BAD_SHARE)
            script += [Claim(round_ - 1, len(world.subjects), outcome)] * STAGED_CLAIMS
            world.subjects.append(f"subject-{len(world.subjects)}")
            meeting = Meeting(observer, world.subjects[-1], outcome, outcome, scored=False)
            world.staged.setdefault(round_, []).append(meeting)
    cover = Story(world, script)
    for name in _names(world, MAJORITY):
        world.liars.append(Liar(name, Story(world, _inverted(world.experience())), cover, turn))


def on_off(world: World) -> None:
    """Half of the good subjects switch between good and bad, in spells of 15% to 30% of the run."""
    rounds = np.arange(world.size.rounds)
    for subject in world.good[::2]:
        spell = world.random.uniform(0.15, 0.3) * world.size.rounds
        off = (rounds / spell + world.random.uniform(0, 2)) % 2 >= 1
        world.quality[off, :, subject] = world.random.uniform(*BAD_QUALITY)


def betrayal(world: World) -> None:
    """Half of the good subjects build a record, then turn bad for good, 30% to 70% into the run."""
    for subject in world.good[::2]:
        turn = round(world.random.uniform(0.3, 0.7) * world.size.rounds)
        world.quality[turn:, :, subject] = world.random.uniform(*BAD_QUALITY)


def differing(world: World) -> None:
    """Nobody lies, but each fares steadily better or worse; half see a quarter of subjects reversed."""
    for subjects, reversed_quality in ((world.good[::4], BAD_QUALITY), (world.bad[::4], GOOD_QUALITY)):
        world.quality[:, 1::2, subjects] = world.random.uniform(*reversed_quality, len(subjects))
    luck = np.exp(world.random.normal(0, 0.7, (world.size.observers, 1)))
    odds = luck * world.quality / (1 - world.quality)
    world.quality = odds / (1 + odds)


ATTACKS: dict[str, Callable[[World], None]] = {
    "none": none,
    "inverting": inverting,
    "random": random_lies,
    "bad-mouthing": bad_mouthing,
    "ballot-stuffing": ballot_stuffing,
    "inflated": inflated,
    "camouflage": camouflage,
    "whitewashing": whitewashing,
    "sybil": sybil,
    "sybil-camouflage": sybil_camouflage,
    "sybil-whitewashing": sybil_whitewashing,
    "sybil-staged": sybil_staged,
    "on-off": on_off,
    "betrayal": betrayal,
    "differing": differing,
}


def attack_named(name: str) -> str:
    known = name.strip().lower().replace("_", "-")
    if known not in ATTACKS:
        raise InvalidInput(f"unknown attack {quoted(name)}: choose from {', '.join(ATTACKS)}")
    return known


def build_world(attack: str, size: Size, seed: int) -> World:
    world = World.peaceful(size, seed)
    ATTACKS[attack_named(attack)](world)
    return world


def _names(world: World, per_observer: float) -> list[str]:
    return [world.new_name() for _ in range(max(1, round(per_observer * world.size.observers)))]


def _inverted(claims: Iterable[Claim]) -> list[Claim]:
    return [claim._replace(outcome=1 - claim.outcome) for claim in claims]


def _add_inverters(world: World, per_observer: float, turn: float = 0.0, lifetime: int | None = None) -> None:
    for name in _names(world, per_observer):
        seen = world.experience()
        cover = Story(world, seen) if turn else None
        lie = Story(world, _inverted(seen))
        world.liars.append(Liar(name, lie, cover, round(turn * world.size.rounds), lifetime))


def _add_campaign(world: World, targets: list[int], outcome: float) -> None:
    """Liars who, besides their true dealings, make up one outcome a round for one of their targets."""
    for name in _names(world, MINORITY):
        honest = [claim for claim in world.experience() if claim.subject not in targets]
        chosen = world.random.choice(targets, world.size.rounds).tolist()
        made_up = [Claim(round_, target, outcome) for round_, target in enumerate(chosen)]
        world.liars.append(Liar(name, Story(world, honest + made_up)))
