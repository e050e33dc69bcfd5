"""The 85-node experiment of Mukherjee and Sen: a tree of 1 + 4 + 16 + 64 sensors over a field."""

from collections.abc import Callable, Sequence

import numpy as np

from troth.detectors.arrays import Floats
from troth.detectors.sensors.readings import Reading

NODES = 85
NOISE = 0.02
FIELDS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "exp(-(x²+y²))": lambda x, y: np.exp(-(x**2 + y**2)),
    "(x+y)/2": lambda x, y: (x + y) / 2,
}
GROUPS = ["root", *(f"under-{(node - 1) // 4}" for node in range(1, NODES))]


def honest_field(field: str, steps: int, random: np.random.Generator) -> Floats:
    """g(x, y) + h(t) + noise, with a row for each step. A node has a quarter of its parent's square."""
    places, sides = [np.array([0.5, 0.5])], [1.0]
    for node in range(1, NODES):
        parent, quarter = divmod(node - 1, 4)
        sides.append(sides[parent] / 2)
        places.append(places[parent] + (np.array(divmod(quarter, 2)) - 0.5) * sides[node])
    daily = 1.5 + 0.5 * np.sin(2 * np.pi * (np.arange(steps)[:, None] / 48 + random.random()))
    return np.asarray(FIELDS[field](*np.array(places).T) + daily + random.normal(0, NOISE, (steps, NODES)))


def as_readings(values: Floats, groups: Sequence[str] | None = None) -> list[Reading]:
    """A table of steps by sensors as readings: the time is the row, and sensor `n7` is column 7."""
    return [
        Reading(float(step), f"n{node}", value, groups[node] if groups else "")
        for step, row in enumerate(values.tolist())
        for node, value in enumerate(row)
    ]
