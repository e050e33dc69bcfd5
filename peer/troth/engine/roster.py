"""Who can be asked, who is resting after a failure, and how much asking the budget still allows."""

import math

from troth.engine.budget import Budget

FIRST_REST = 0.25
LONGEST_REST = 60.0
MUTED_FOR = 600.0
BURST_SECONDS = 2.0


class Witness:
    """A held word carries the `session` in which it was asked for, so one step here disowns them all."""

    __slots__ = ("believed_from", "id", "misses", "muted", "rests_until", "session")

    def __init__(self, witness: str) -> None:
        self.id = witness
        self.session = self.believed_from = self.misses = 0
        self.rests_until = -math.inf
        self.muted = False
        """It sent something impossible, and has not been asked since its rest."""


class Roster:
    def __init__(self, asks_per_second: float) -> None:
        self.known: dict[str, Witness] = {}
        self.members: dict[str, Witness] = {}
        self.blocked: set[str] = set()
        self.revision = 0
        """Changes when a held word may have stopped counting, or become worth asking for again."""
        self.lineup = 0
        """Changes with `revision`, and whenever who can be asked does."""
        burst = max(asks_per_second * BURST_SECONDS, 1.0) if asks_per_second else 0.0
        self.asks = Budget(asks_per_second, burst)

    def revise(self) -> None:
        self.revision += 1
        self.lineup += 1

    def entry(self, witness: str) -> Witness:
        if (entry := self.known.get(witness)) is None:
            entry = self.known[witness] = Witness(witness)
        return entry

    def add(self, witness: str) -> None:
        if witness not in self.members:
            self.members[witness] = self.entry(witness)
            self.lineup += 1

    def remove(self, witness: str) -> None:
        self._disown(witness)
        self.known.pop(witness, None)
        self.members.pop(witness, None)

    def block(self, witness: str, blocked: bool) -> None:
        self._disown(witness)
        if blocked:
            self.blocked.add(witness)
        else:
            self.blocked.discard(witness)

    def reconnected(self, witness: str) -> None:
        if entry := self.known.get(witness):
            entry.session += 1
            self.revise()
            if not entry.muted:
                entry.misses, entry.rests_until = 0, -math.inf

    def missed(self, entry: Witness, now: float) -> None:
        # Questions that fail together are one failure.
        if now >= entry.rests_until:
            entry.rests_until = now + min(FIRST_REST * 2 ** min(entry.misses, 16), LONGEST_REST)
            entry.misses += 1
            self.lineup += 1

    def mute(self, entry: Witness, now: float) -> None:
        self._disown(entry.id)
        entry.muted, entry.rests_until = True, now + MUTED_FOR

    def _disown(self, witness: str) -> None:
        if entry := self.known.get(witness):
            entry.session = entry.believed_from = entry.session + 1
            self.revise()
