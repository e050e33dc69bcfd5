"""The symmetric Bayesian network of Chen, Li and Zhang: two-state objects joined by joint tables.

Relations overlap in single objects and form no loop, so inference is exact and

    P(x) = product of the relations' tables / product over objects of P(x_i) ** (degree_i - 1).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from troth.detectors.arrays import Flags, Floats, Integers
from troth.errors import InvalidInput
from troth.values import check_range

FLOOR = 1e-5


@dataclass(frozen=True)
class Relation:
    objects: tuple[int, ...]
    table: Floats
    """The joint probabilities, with an axis for each object: index 0 is absent, 1 is present."""

    def __post_init__(self) -> None:
        if not self.objects or self.table.shape != (2,) * len(self.objects):
            raise InvalidInput("a relation's table needs two states for each of its objects")
        if self.table.min() < 0 or not np.isclose(self.table.sum(), 1):
            raise InvalidInput("a relation's table must hold probabilities that add up to 1")


@dataclass(frozen=True)
class Network:
    """Objects are numbered from 0. One that depends on no other has a relation to itself alone."""

    relations: list[Relation]
    floor: float = FLOOR
    """The probability given to a state, or combination of states, that was never seen."""

    def __post_init__(self) -> None:
        objects = {member for relation in self.relations for member in relation.objects}
        if not objects or objects != set(range(len(objects))):
            raise InvalidInput("a network's objects must be numbered from 0, with none left out")
        check_range("floor", self.floor, 0, 1, above=True, below=True)
        joined = DisjointSet(objects)
        for relation in self.relations:
            if not all(joined.merge(relation.objects[0], other) for other in relation.objects[1:]):
                raise InvalidInput("a network's relations must not form a loop")

    @property
    def size(self) -> int:
        return 1 + max(max(relation.objects) for relation in self.relations)

    def surprise(self, states: Flags) -> Floats:
        """Minus the log of the global probability, for each row of every object's state."""
        total = np.zeros(len(states))
        for _, costs, cell in self._cells(states):
            total += costs[cell]
        return total

    def relief(self, states: Flags) -> Floats:
        """For each row and object: how much less surprising the row would be with that state reversed."""
        relief = np.zeros(states.shape[::-1])
        for objects, costs, cell in self._cells(states):
            for bit, member in enumerate(reversed(objects)):
                relief[member] += costs[cell] - costs[cell ^ (1 << bit)]
        return relief.T

    def _cells(self, states: Flags) -> Iterator[tuple[tuple[int, ...], Floats, Integers]]:
        """Each relation's objects and costs, and each row's cell: its states, read as a binary number."""
        by_object = np.ascontiguousarray(states.T)
        for objects, costs in self._costs:
            cell = np.zeros(len(states), np.int64)
            for member in objects:
                cell = 2 * cell + by_object[member]
            yield objects, costs, cell

    @cached_property
    def _costs(self) -> list[tuple[tuple[int, ...], Floats]]:
        """Each relation's objects, and what each cell of its flattened table adds to the surprise."""
        costs = []
        for relation, shared in self._outwards:
            table = np.maximum(relation.table, self.floor)
            if shared is not None:
                table = table / np.maximum(_marginal(relation, relation.table, shared), self.floor)
            costs.append((relation.objects, -np.log(table).ravel()))
        return costs

    def probability(self, evidence: Mapping[int, bool]) -> float:
        """The global probability of any subset of the objects' states."""
        return self._propagate(evidence)[0]

    def infer(self, evidence: Mapping[int, bool]) -> Floats:
        """Each object's chance of being present, given any subset of the objects' states."""
        return self._propagate(evidence)[1]

    def _propagate(self, evidence: Mapping[int, bool]) -> tuple[float, Floats]:
        likelihood = np.ones((self.size, 2))
        for member, present in evidence.items():
            if member not in range(len(likelihood)):
                raise InvalidInput(f"the network has no object {member}")
            likelihood[member, int(not present)] = 0

        # Inwards: each relation tells the object that it shares what the evidence beyond it implies.
        probability, collected = 1.0, []
        for relation, shared in reversed(self._outwards):
            table = np.maximum(relation.table, self.floor)
            if shared is not None:
                table = table / _marginal(relation, table, shared)
            for member in set(relation.objects) - {shared}:
                table = table * _along(relation, likelihood[member], member)
            probability *= table.sum()
            table = table / table.sum()
            if shared is not None:
                likelihood[shared] *= _marginal(relation, table, shared).ravel()
            collected.append((relation, shared, table))

        # Outwards: each table is multiplied by its shared object's new marginal over its old one.
        belief = np.zeros_like(likelihood)
        for relation, shared, table in reversed(collected):
            if shared is not None:
                table = table * _along(relation, belief[shared], shared) / _marginal(relation, table, shared)
            for member in relation.objects:
                belief[member] = _marginal(relation, table, member).ravel()
        return float(probability), belief[:, 1]

    @cached_property
    def _outwards(self) -> list[tuple[Relation, int | None]]:
        """Every relation, with the one object that it shares with those before it, if any."""
        touching: dict[int, list[int]] = {}
        for number, relation in enumerate(self.relations):
            for member in relation.objects:
                touching.setdefault(member, []).append(number)
        reached: dict[int, int | None] = {}
        for root in range(len(self.relations)):
            waiting: list[tuple[int, int | None]] = [(root, None)]
            for number, shared in waiting:
                if number not in reached:
                    reached[number] = shared
                    for member in self.relations[number].objects:
                        waiting += [(other, member) for other in touching.pop(member, ())]
        return [(self.relations[number], shared) for number, shared in reached.items()]


def _marginal(relation: Relation, table: Floats, member: int) -> Floats:
    others = tuple(axis for axis, other in enumerate(relation.objects) if other != member)
    return np.asarray(table.sum(axis=others, keepdims=True))


def _along(relation: Relation, pair: Floats, member: int) -> Floats:
    return pair.reshape([2 if other == member else 1 for other in relation.objects])
