"""Own evidence as packed rows, and what happens at the memory cap.

Eviction depends on the log alone, never on a policy or a check, so a checkpoint and its tail
leave the same records as the whole log.
"""

import struct
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import islice

from msgspec import Struct, msgpack

from troth.models.evidence import NOTHING, Evidence

NEUTRAL, POOR, ESTABLISHED = range(3)
ESTABLISHED_OUTCOMES = 3
DENIAL_LASTS = 86400.0
"""How long the filter holds a denial at least, unless newer denials fill it."""

_BITS_PER_DENIAL = 24
_POSITIONS = struct.Struct("<8Q")

_pack = msgpack.Encoder().encode
_unpack = msgpack.Decoder(Evidence).decode


class Records:
    """One context's rows in three tiers, each with the least recently changed first."""

    def __init__(self) -> None:
        self.tiers: tuple[dict[str, bytes], ...] = ({}, {}, {})

    def __len__(self) -> int:
        return sum(map(len, self.tiers))

    def get(self, subject: str) -> Evidence:
        neutral, poor, established = self.tiers
        row = established.get(subject) or neutral.get(subject) or poor.get(subject)
        return NOTHING if row is None else _unpack(row)

    def take(self, subject: str) -> Evidence:
        neutral, poor, established = self.tiers
        row = established.pop(subject, None) or neutral.pop(subject, None) or poor.pop(subject, None)
        return NOTHING if row is None else _unpack(row)

    def put(self, subject: str, evidence: Evidence) -> None:
        """Add a row for a subject that has none."""
        if count := evidence.count:
            tier = POOR if evidence.poor() else ESTABLISHED if count >= ESTABLISHED_OUTCOMES else NEUTRAL
            self.tiers[tier][subject] = _pack(evidence)

    def subjects(self) -> list[str]:
        return [*self.tiers[ESTABLISHED], *self.tiers[POOR], *self.tiers[NEUTRAL]]

    def evict(self, tier: int, count: int) -> list[str]:
        rows = self.tiers[tier]
        subjects = list(islice(rows, count))
        for subject in subjects:
            del rows[subject]
        return subjects


def tier_to_evict(records: Sequence[Records], cap: int) -> int:
    """Neutral records leave first, then poor ones.

    Each keeps a small share of the cap, or a newcomer would be forgotten before it could earn a record.
    """
    sizes = [sum(len(each.tiers[tier]) for each in records) for tier in (NEUTRAL, POOR)]
    if sizes[NEUTRAL] > cap / 20:
        return NEUTRAL
    return POOR if sizes[POOR] > cap / 50 else ESTABLISHED


class Generation(Struct, array_like=True):
    bits: bytearray
    began: float
    ended: float
    count: int = 0


class Denials:
    """Evicted poor records, as two Bloom filters of `capacity` each; the older is dropped when both are full.

    It takes under 1 in 10,000 strangers for a denied subject.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = max(capacity, 1024)
        self.generations: list[Generation] = []

    def add(self, context: str, subject: str, now: float) -> None:
        newest = self.generations[-1] if self.generations else None
        if newest is None or newest.count >= self._capacity or now > newest.began + DENIAL_LASTS:
            newest = Generation(bytearray(self._capacity * _BITS_PER_DENIAL // 8), now, now)
            self.generations = [*self.generations[-1:], newest]
        newest.count += 1
        newest.ended = max(newest.ended, now)
        for byte, bit in self._positions(context, subject):
            newest.bits[byte] |= bit

    def holds(self, context: str, subject: str, now: float) -> bool:
        return any(
            now < generation.ended + DENIAL_LASTS
            and all(generation.bits[byte] & bit for byte, bit in self._positions(context, subject))
            for generation in self.generations
        )

    def _positions(self, context: str, subject: str) -> Iterator[tuple[int, int]]:
        size = self._capacity * _BITS_PER_DENIAL // 8
        for number in _POSITIONS.unpack(blake2b(f"{context}\0{subject}".encode()).digest()):
            yield (number >> 3) % size, 1 << (number & 7)
