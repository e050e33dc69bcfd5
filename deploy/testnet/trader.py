"""A stand-in service that keeps its peer busy: `trader.py honest` or `trader.py liar`.

It deals with made-up subjects, of whom every third cheats. A liar records the opposite of what happened.
"""

import random
import sys
import time
from contextlib import suppress

import troth
from troth.errors import PeerUnavailable

SUBJECTS = [f"node-{number}" for number in range(150)]
CHEATS = set(SUBJECTS[::3])
DEALS_A_SECOND = 2


def deal(subject: str) -> bool:
    return random.random() < (0.1 if subject in CHEATS else 0.97)


def trade(lies: bool) -> None:
    with troth.Client() as peer:
        while True:
            time.sleep(random.expovariate(DEALS_A_SECOND))
            subject = random.choice(SUBJECTS)
            with suppress(PeerUnavailable):  # it is still starting
                if lies or peer.check(subject).allow:
                    peer.record(subject, deal(subject) != lies)


if __name__ == "__main__":
    trade(lies=sys.argv[1] == "liar")
