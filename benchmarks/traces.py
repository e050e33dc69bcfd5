"""Attack traces for `troth replay`: histories in which attackers are just other observers.

They share no code with `troth simulate`, and differ from it on purpose: nobody is ever denied, a liar
cannot unsay a row, and the shapes vary in size, in how busy subjects are and in the spread of quality.
"""

import random
from typing import NamedTuple


class Shape(NamedTuple):
    observers: int
    subjects: int
    rounds: int
    bad_share: float
    good: tuple[float, float]
    bad: tuple[float, float]
    """With `good`, the Beta distribution that such a subject's quality is drawn from."""
    skew: float
    """How much more often some subjects are met than others; 0 is evenly."""
    seconds: float


TUNING_SHAPES = {
    "wide": Shape(20, 100, 150, 0.35, (18, 2), (3, 9), 0.0, 1.0),
    "dense": Shape(10, 30, 250, 0.3, (12, 2), (3, 6), 0.3, 3600.0),
}
HELD_OUT_SHAPES = {
    "sharp": Shape(16, 60, 200, 0.45, (30, 1.5), (1.5, 12), 0.0, 60.0),
    "skewed": Shape(24, 150, 150, 0.2, (15, 2), (4, 8), 0.8, 86400.0),
    "blurred": Shape(8, 40, 300, 0.4, (5, 1.5), (2, 3), 0.0, 0.01),
}


class Attack(NamedTuple):
    liars: float = 0.0
    """For each honest observer."""
    lie: str = "invert"
    turn: float = 0.0
    """The share of the run for which liars are honest."""
    lifetime: int = 0
    """Rounds between fresh identities."""
    subjects: str = "steady"


ATTACKS = {
    "none": Attack(),
    "inverting": Attack(1),
    "random": Attack(1, "random"),
    "praising": Attack(1, "praise"),
    "targeted": Attack(1, "targeted"),
    "half-lying": Attack(1.5, "half"),
    "camouflage": Attack(1, turn=0.5),
    "whitewashing": Attack(1, lifetime=10),
    "sybil": Attack(4, "extreme"),
    "sybil-camouflage": Attack(4, "extreme", turn=0.4),
    "sybil-whitewashing": Attack(4, lifetime=10),
    "on-off": Attack(subjects="on-off"),
    "betrayal": Attack(1, subjects="betrayal"),
}


class Row(NamedTuple):
    observer: str
    subject: str
    outcome: int
    time: float
    quality: float | None
    """The truth, on the rows that are scored: honest observers' after the first fifth."""


def trace(shape, attack, seed):
    draw = random.Random(seed)
    subjects = range(shape.subjects)
    is_bad = [draw.random() < shape.bad_share for _ in subjects]
    usual = [draw.betavariate(*(shape.bad if bad else shape.good)) for bad in is_bad]
    lapsed = [draw.betavariate(*shape.bad) for _ in subjects]
    marked = [draw.random() < 0.35 for _ in subjects]
    phase = [draw.random() for _ in subjects]
    popularity = [(subject + 1) ** -shape.skew for subject in subjects]

    def quality(subject, progress):
        off = {
            "steady": False,
            "on-off": (2.5 * progress + phase[subject]) % 1 > 0.5,
            "betrayal": progress > 0.25 + phase[subject] / 2,
        }[attack.subjects]
        return lapsed[subject] if off and marked[subject] and not is_bad[subject] else usual[subject]

    def lie(subject, seen):
        return {
            "invert": not seen,
            "random": draw.random() < 0.5,
            "praise": True,
            "targeted": is_bad[subject] if marked[subject] else seen,
            "half": is_bad[subject] if draw.random() < 0.5 else seen,
            "extreme": is_bad[subject],
        }[attack.lie]

    everyone = list(range(round(shape.observers * (1 + attack.liars))))
    for round_ in range(shape.rounds):
        progress = round_ / shape.rounds
        draw.shuffle(everyone)
        met = draw.choices(subjects, popularity, k=len(everyone))
        for place, (number, subject) in enumerate(zip(everyone, met, strict=True)):
            truth = quality(subject, progress)
            outcome, name = draw.random() < truth, f"o{number}"
            honest = number < shape.observers
            if not honest and progress >= attack.turn:
                outcome = lie(subject, outcome)
                name += f".{round_ // attack.lifetime}" if attack.lifetime else ""
            time = (round_ + place / len(everyone)) * shape.seconds
            yield Row(name, f"s{subject}", int(outcome), time, truth if honest and progress >= 0.2 else None)
