"""Malicious sensors: python -m benchmarks.sensors [DATA_FOLDER]

Runs the 85-node experiment and, given the folder, attacks on the Intel Berkeley Research Lab's temperatures.
"""

import sys
from pathlib import Path

import numpy as np

from tests.detectors.fields import FIELDS, GROUPS, NODES, NOISE, as_readings, honest_field
from troth.cli.common import print_table
from troth.detectors.sensors import SensorDetector, Settings, read_readings, split_clean

SEED = 4_000  # not used while the settings were chosen
DELAYS = range(0, 51, 10)
SCHEMES = {
    "Q-learning": Settings(),
    "Q-learning, neural": Settings(predictor="neural"),
    **{f"exponential {d}": Settings(scheme="exponential", discount=d) for d in (0.2, 0.4, 0.6, 0.8)},
    "linear": Settings(scheme="linear"),
    "unweighted": Settings(scheme="unweighted"),
}


def flag_times(readings, train_until, settings):
    """When each sensor was flagged, by its column; infinity for never."""
    clean, later = split_clean(readings, train_until)
    detector = SensorDetector(clean, settings)
    for _ in detector.judge(later):
        pass
    times = {int(s.sensor[1:]): s.flagged_at if s.flagged else np.inf for s in detector.standings()}
    return np.array([times[node] for node in sorted(times)])


def tally(runs):
    """From (steps until flagged, malicious) for each run: the share found, and the honest flagged."""
    steps, malicious = map(np.concatenate, zip(*runs, strict=True))
    flagged = np.isfinite(steps)
    return [f"{flagged[kind].sum()}/{kind.sum()}" for kind in (malicious, ~malicious)]


def published_experiment(field):
    rows = []
    for name, settings in SCHEMES.items():
        runs = []
        for delay in DELAYS:
            random = np.random.default_rng([SEED, delay, list(FIELDS).index(field)])
            values, onset = honest_field(field, 300, random), 100 + delay
            malicious = random.permutation(NODES) < 13
            values[onset:, malicious] += random.uniform(0, 25 * NOISE, (300 - onset, 13))
            runs.append((flag_times(as_readings(values, GROUPS), 100, settings) - onset + 1, malicious))
        waits = [f"{steps[bad].min():.0f} / {steps[bad].max():.0f}" for steps, bad in runs]
        rows.append([name, *waits, *tally(runs)])
    columns = ["scheme", *(f"delay {delay}" for delay in DELAYS), "found", "honest flagged"]
    print_table(columns, rows, f"{field}: lies until the first / the last malicious node is flagged")


def sun(steps):
    return np.pad(4 * np.sin(np.linspace(0, np.pi, 24)) ** 2, (0, steps - 24))[:, None]


# Each gives the offsets, in degrees, for (random, (steps, motes)).
CHANGES = {
    "random, 0 to 5": lambda random, shape: random.uniform(0, 5, shape),
    "random, 0 to 3": lambda random, shape: random.uniform(0, 3, shape),
    "random, 0 to 2": lambda random, shape: random.uniform(0, 2, shape),
    "random, 0 to 1": lambda random, shape: random.uniform(0, 1, shape),
    "random, 0 to 3, a quarter lost": lambda random, shape: random.uniform(0, 3, shape),
    "steady, 2 to 5": lambda random, shape: random.uniform(2, 5, shape[1]) * random.choice([-1, 1], shape[1]),
    "neighbours, all 4": lambda random, shape: 4,
    "honest drift to 4": lambda random, shape: np.linspace(0, 4, shape[0])[:, None],
    "honest sun, 4": lambda random, shape: sun(shape[0]),
}


def intel_run(temperatures, change, seed, settings):
    random = np.random.default_rng([SEED, seed])
    values, (steps, motes) = temperatures.copy(), temperatures.shape
    train_until = random.integers(72, 145)
    onset = train_until + random.integers(41)
    places = (
        np.roll(np.arange(motes), random.integers(motes))
        if "neighbours" in change
        else random.permutation(motes)
    )
    changed = places < (3 if "honest" in change else 8)
    values[onset:, changed] += CHANGES[change](random, (steps - onset, changed.sum()))
    if "lost" in change:
        values[random.random(values.shape) < 0.25] = np.nan
    return flag_times(as_readings(values), train_until, settings) - onset + 1, changed


def intel(folder):
    readings = sorted(
        read_readings(folder / "intel-temperatures.csv"), key=lambda r: (r.time, int(r.sensor[4:]))
    )
    temperatures = np.reshape([reading.value for reading in readings], (-1, 50))
    rows = []
    cases = [(change, "linear") for change in CHANGES]
    for change, predictor in [*cases, ("random, 0 to 2", "neural"), ("steady, 2 to 5", "neural")]:
        runs = [intel_run(temperatures, change, seed, Settings(predictor)) for seed in range(12)]
        wait = np.median(np.concatenate([steps[changed] for steps, changed in runs]))
        rows.append([change, predictor, *tally(runs), f"{wait:.0f}"])
    print_table(["offset", "predictor", "changed flagged", "others flagged", "median steps"], rows, "Intel")


if __name__ == "__main__":
    for each in FIELDS:
        published_experiment(each)
    if len(sys.argv) > 1:
        intel(Path(sys.argv[1]))
