import csv
import subprocess
import sys

import numpy as np
import pytest

from tests.detectors.fields import FIELDS, GROUPS, NODES, as_readings, honest_field
from tests.support import eventually, run
from troth.detectors.sensors import Reading, SensorDetector, Settings, read_readings, split_clean
from troth.detectors.sensors.reputation import new_reputations
from troth.errors import InvalidInput

CLEAN = 60


def field(sensors=9, steps=140):
    return honest_field("(x+y)/2", steps, np.random.default_rng(5))[:, :sensors]


def lie(values, liars, onset=70):
    values[onset:, liars] += np.random.default_rng(6).uniform(0, 0.5, (len(values) - onset, len(liars)))
    return values


def standings(readings, **settings):
    clean, later = split_clean(readings, CLEAN)
    detector = SensorDetector(clean, Settings(**settings))
    for _ in detector.judge(later):
        pass
    return {standing.sensor: standing for standing in detector.standings()}


def flagged(readings, **settings):
    return sorted(int(name[1:]) for name, each in standings(readings, **settings).items() if each.flagged)


def table(readings):
    return "time,sensor,value\n" + "".join(f"{r.time},{r.sensor},{r.value:.4f}\n" for r in readings)


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [("q-learning", 0.712), ("unweighted", 0.733333), ("linear", 0.634518), ("exponential", 0.730094)],
)
def test_reputations_follow_the_published_formulas_and_ignore_gaps(scheme, expected):
    reputations = new_reputations(scheme, 1, learning_rate=0.2, discount=0.4)
    for score in (1, 1, np.nan, 1, 0.2, np.nan, 0.2):
        (reputation,) = reputations.update(np.array([score]))
    assert reputation == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("name", "delay"), list(zip(FIELDS, (0, 50), strict=True)))
def test_the_85_node_experiment(name, delay):
    # The root has no siblings, and three of the liars share a group of four.
    liars = [0, 3, 5, 6, 7, 22, 30, 31, 47, 58, 66, 71, 84]
    values = lie(honest_field(name, 140, np.random.default_rng(delay)), liars, CLEAN + delay)
    assert values.shape[1] == NODES
    assert flagged(as_readings(values, GROUPS)) == liars


@pytest.mark.parametrize(
    "settings", [{"predictor": "neural"}, *({"scheme": s} for s in ("unweighted", "linear", "exponential"))]
)
def test_every_predictor_and_scheme_finds_a_liar(settings):
    assert flagged(as_readings(lie(field(), [4])), **settings) == [4]


@pytest.mark.parametrize("sensors", [3, 4])
@pytest.mark.parametrize("offset", [1, 1e308])
def test_one_liar_cannot_frame_a_small_group(sensors, offset):
    values = field(sensors)
    values[70:, 1] += offset
    assert flagged(as_readings(values)) == [1]


def test_colluders_cannot_frame_the_sensor_that_they_predict_best():
    values = field(11)
    values[:, :5] = values[:, [0]] + np.random.default_rng(1).normal(0, 0.005, (len(values), 5))
    values[70:, 1:5] += 0.5
    assert flagged(as_readings(values)) == [1, 2, 3, 4]


def test_groups_that_measure_different_things_are_kept_apart():
    pressure = 1000 + np.random.default_rng(2).normal(0, 3, (140, 1)).cumsum(axis=0)
    values = np.hstack([field(4), pressure + np.random.default_rng(3).normal(0, 0.5, (140, 4))])
    values[70:, 6] += 20
    for groups in (list("aaaabbbb"), None):
        assert flagged(as_readings(lie(values.copy(), [1]), groups)) == [1, 6]


def test_drift_and_sun_are_not_malice_but_a_jump_of_the_same_size_is():
    values = field()
    values[70:, 1] += np.linspace(0, 0.6, 70)
    values[70:130, 2] += 0.6 * np.sin(np.linspace(0, np.pi, 60)) ** 2
    values[70:, 3] += 0.6
    assert flagged(as_readings(values)) == [3]


def test_one_freak_reading_is_not_malice():
    values = field()
    values[100, 2] += 5
    assert flagged(as_readings(values)) == []


def test_unsynchronised_readings_with_gaps():
    random = np.random.default_rng(4)
    readings = []
    for sensor in range(10):
        for time in np.arange(160) + random.random() + random.uniform(-0.2, 0.2, 160):
            offset = random.uniform(0, 0.6) if sensor == 7 and time > 80 else 0
            if random.random() > 0.2 and not (sensor == 2 and 90 < time < 120):
                readings.append(
                    Reading(time, f"n{sensor}", np.sin(time / 6) + random.normal(0, 0.02) + offset)
                )
    assert flagged(sorted(readings)) == [7]


def test_a_wild_clock_does_not_blind_a_stream():
    readings = as_readings(lie(field(), [4]))
    wild = [r._replace(time=r.time + 1e6) if r.sensor == "n0" and r.time > 65 else r for r in readings]
    found = standings(wild)
    assert found["n4"].flagged
    assert found["n1"].judged == 140 - CLEAN


def test_judging_goes_on_when_most_sensors_fall_silent():
    values = lie(field(12, 220), [1], onset=150)
    values[80:, 4:] = np.nan
    found = standings(as_readings(values))
    assert [name for name, each in found.items() if each.flagged] == ["n1"]
    assert found["n0"].judged == 220 - CLEAN


def test_constant_readings_and_a_spike_in_the_clean_period():
    assert flagged(as_readings(lie(np.zeros((140, 5)), [2]))) == [2]
    values = lie(field(), [4])
    values[20, 4] = -999
    assert flagged(as_readings(values)) == [4]


def test_a_sensor_without_clean_readings_is_listed_but_not_judged():
    values = field()
    values[:CLEAN, 8] = values[5:CLEAN, 7] = np.nan
    found = standings(as_readings(values))
    assert [name for name, each in found.items() if each.reputation is None] == ["n7", "n8"]


def test_outcomes_are_good_again_after_probation():
    values = field(5, 260)
    lie(values[:90], [1])
    clean, later = split_clean(as_readings(values), CLEAN)
    outcomes = [
        o.outcome for step in SensorDetector(clean).judge(later) for o in step.outcomes() if o.subject == "n1"
    ]
    assert min(outcomes[:10]) >= 0.9
    assert max(outcomes[25:125]) == 0
    assert min(outcomes[-30:]) >= 0.9


def test_times_in_days_give_each_reading_its_own_id():
    readings = [r._replace(time=46_000 + r.time / 86_400) for r in as_readings(np.zeros((100, 3)))]
    clean, later = split_clean(readings, 46_000 + (CLEAN - 0.5) / 86_400)
    ids = {(o.subject, o.id) for step in SensorDetector(clean).judge(later) for o in step.outcomes()}
    assert len(ids) == 3 * (100 - CLEAN)


@pytest.mark.parametrize(
    ("readings", "cause"),
    [
        (as_readings(field(2)), "at least 3 sensors"),
        (as_readings(field())[-90:], "train until a later time"),
        (as_readings(field())[45 * 9 :], "has 15 steps"),
        ([Reading(0, "a", 1, "x"), Reading(1, "a", 1, "y")], "two groups"),
    ],
)
def test_an_unusable_clean_period_is_refused(readings, cause):
    with pytest.raises(InvalidInput, match=cause):
        standings(readings)


def test_reading_gaps_and_bad_values(tmp_path):
    path = tmp_path / "readings.csv"
    path.write_text(
        "Time;Sensor;Value (°C)\n1970-01-01 00:01;a;1,5\n61;b;\n62;c;warm\n62;c;1;2\n63;d;NaN\n", "utf-8"
    )
    with pytest.raises(InvalidInput, match="line 4: value 'warm' is not a number"):
        list(read_readings(path))
    skipped = []
    first, *gaps = read_readings(path, skipped.append)
    assert first == Reading(60, "a", 1.5)
    assert [np.isnan(gap.value) for gap in gaps] == [True, True]
    assert len(skipped) == 2


def test_a_file_changes_the_peers_decisions_once(peers, tmp_path):
    peer = peers.embed()
    # The lies start late, after a long good record, and the rows are not in the order of time.
    readings = as_readings(lie(field(6, 200), [4], onset=190))
    path, scores, report = tmp_path / "readings.csv", tmp_path / "scores.csv", tmp_path / "report.html"
    path.write_text(table(readings[::-1]).replace("n4", "=<b>n4"))
    command = ["detect", "sensors", path, "--train-until", CLEAN, "--record", "--home", peers.home("peer")]
    assert peer.check("=<b>n4").allow

    assert "Flagged 1 of 6 sensors" in run(*command, "--scores", scores, "--report", report).stdout
    assert [s for s in ("n0", "n1", "n2", "n3", "=<b>n4", "n5") if not peer.check(s).allow] == ["=<b>n4"]
    rows = csv.DictReader(scores.read_text().splitlines())
    assert [row["sensor"] for row in rows if row["flagged"] == "true"] == ["'=<b>n4"]
    assert "=&lt;b&gt;n4" in report.read_text()
    assert "recorded: 0; counted before: 840" in run(*command).stdout


def test_a_stream_changes_a_decision_while_it_is_open(peers):
    peer = peers.embed()
    command = ["detect", "sensors", "-", "--train-until", str(CLEAN), "--record", "--context", "heat"]
    with subprocess.Popen(
        [sys.executable, "-m", "troth", *command, "--home", peers.home("peer")],
        stdin=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdin.write(table(as_readings(lie(field(6, 100), [4]))).replace("65.0,n1,", "65.0,n1,x"))
        process.stdin.flush()
        eventually(lambda: not peer.check("n4", "heat").allow)
        assert peer.check("n1", "heat").allow
    assert process.returncode == 0
