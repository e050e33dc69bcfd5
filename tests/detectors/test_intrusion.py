import csv
import itertools
import json
import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from tests.support import eventually, run
from troth.detectors.intrusion import IntrusionDetector, Network, Relation, Trace, learn_network, read_traces
from troth.detectors.intrusion.calibration import threshold_for
from troth.detectors.intrusion.familiarity import Familiarity
from troth.detectors.intrusion.keys import find
from troth.detectors.intrusion.order import Order
from troth.detectors.intrusion.structure import dependence
from troth.detectors.intrusion.traces import Packed
from troth.errors import InvalidInput

TASKS = [
    ("open", "read", "read", "close"),
    ("accept", "recv", "send", "close"),
    ("stat", "open", "write", "close"),
]


def normal(count, seed, tasks=40):
    chosen = np.random.default_rng(seed).integers(len(TASKS), size=(count, tasks))
    return [Trace(f"ok{n}", [event for task in row for event in TASKS[task]]) for n, row in enumerate(chosen)]


def intruder():
    events = normal(1, 9, tasks=500)[0].events
    return Trace("intruder", [*events[:1000], *["setuid", "execve"] * 3, *events[1000:]])


def table(traces):
    return "subject,events\n" + "".join(f"{trace.subject},{' '.join(trace.events)}\n" for trace in traces)


@pytest.fixture(scope="module")
def detector():
    return IntrusionDetector.train(normal(200, 0))


@pytest.fixture(scope="module")
def states():
    """Objects 0, 1 and 2 depend on each other, 3 to 6 on 0 more weakly, and 7 on none."""
    random = np.random.default_rng(0)
    noise = random.random((5000, 8)) < [0, 0.05, 0.05, 0.3, 0.3, 0.3, 0.3, 0.5]
    return (random.random((5000, 1)) < 0.4) ^ noise


def test_the_published_sample():
    o2, o4 = np.array([0.8, 0.2]), np.array([0.9, 0.1])
    r12 = np.array([[0.8, 0], [0.2, 1]]) * o2
    o3_present = np.array([[0, 0.9], [1, 1]])
    r234 = np.stack([1 - o3_present, o3_present], axis=1) * o2[:, None, None] * o4
    network = Network([Relation((0, 1), r12), Relation((1, 2, 3), r234)], floor=1e-12)
    assert network.infer({}) == pytest.approx([0.36, 0.2, 0.272, 0.1])
    assert network.infer({0: True})[1] == pytest.approx(0.555556, abs=1e-6)
    assert network.infer({0: True, 2: True}) == pytest.approx([1, 0.932836, 1, 0.160448], abs=1e-6)
    assert network.probability({0: True, 2: True}) == pytest.approx(0.2144)


def test_inference_agrees_with_summing_the_global_probability(states):
    network = learn_network(states.tolist())
    every = np.array(list(itertools.product([False, True], repeat=8)))
    joint = np.exp(-network.surprise(every))
    assert joint.sum() == pytest.approx(1)
    fits = every[:, 2] & ~every[:, 5] & every[:, 7]
    evidence = {2: True, 5: False, 7: True}
    assert network.probability(evidence) == pytest.approx(joint[fits].sum())
    assert network.infer(evidence) == pytest.approx(joint[fits] @ every[fits] / joint[fits].sum())


def test_relief_is_the_surprise_saved_by_reversing_one_state(states):
    network, rows = learn_network(states), states[:50]
    saved = [network.surprise(rows) - network.surprise(rows ^ one) for one in np.eye(8, dtype=bool)]
    assert network.relief(rows) == pytest.approx(np.transpose(saved))


@pytest.mark.parametrize("scale", [1, 10**9], ids=["by table", "by search"])
def test_keys_are_found(scale):
    assert find(np.array([1, 4, 5]) * scale, np.array([5, 0, 1, 3, 6, 99]) * scale).tolist() == [
        2,
        -1,
        0,
        -1,
        -1,
        -1,
    ]


def test_q_is_chi_square_over_n(states):
    counts = np.histogram2d(states[:, 0] * 1, states[:, 3] * 1, bins=2)[0]
    assert dependence(states)[0, 3] == pytest.approx(chi2_contingency(counts, correction=False)[0] / 5000)


@pytest.mark.parametrize(("size", "degree"), [(2, 1), (2, 2), (3, 2), (3, 4)])
def test_relations_keep_to_their_limits(states, size, degree):
    relations = [relation.objects for relation in learn_network(states, size, degree).relations]
    assert max(map(len, relations)) == size
    assert max(Counter(itertools.chain(*relations)).values()) <= degree
    assert (7,) in relations
    assert ((0, 1, 2) in relations) == (size == 3)


def test_the_unseen_gets_the_floor():
    network = learn_network(np.array([[True, True], [False, False]] * 50))
    assert np.exp(-network.surprise(np.array([[True, False], [True, True]]))) == pytest.approx([1e-5, 0.5])


def test_a_loop_is_refused():
    with pytest.raises(InvalidInput, match="loop"):
        Network([Relation(pair, np.full((2, 2), 0.25)) for pair in ((0, 1), (1, 2), (2, 0))])


@pytest.mark.parametrize("start", [[], [0], [0, 1, 2, 0, 1], [3, 3]])
def test_the_chances_of_the_next_event_add_up_to_one(start):
    order = Order.learn(Packed([np.array([0, 1, 2] * 5), np.array([0, 1, 1, 2, 0, 2])], 4))
    traces = Packed([np.array([*start, event]) for event in range(4)], 4)
    assert np.exp(-order.surprise(traces)[len(start) :: len(start) + 1]).sum() == pytest.approx(1)


def test_a_rare_program_is_familiar_but_a_part_of_one_is_not():
    common, rare = np.tile([0, 1, 2, 3], 5), np.tile([4, 5, 6], 5)
    known = Packed([common] * 200 + [rare] * 10, 8)
    traces = Packed([common, np.tile(common, 9), rare, np.tile([0, 1], 9), np.array([7])], 8)
    shortfall = Familiarity.learn(known, known.windows(None)).shortfall(traces, traces.windows(None))
    # Of the loop's runs, two of two single events and one of two pairs are known, out of four each.
    assert shortfall == pytest.approx([0, 0, 0, 1 - 3 / (3 * 8**0.5), 1], abs=0.05)


@pytest.mark.parametrize("count", [20, 100, 1000])
def test_the_threshold_keeps_its_share_however_few_the_normal_traces(count):
    samples = np.random.default_rng(0).exponential(size=(200, count))
    shares = np.exp([-threshold_for(sample, 0.01) for sample in samples])
    assert 0.001 < shares.mean() < 0.01
    assert count < 299 or np.mean(shares > 0.01) <= 0.05


def test_few_normal_traces_are_flagged(detector):
    assert sum(finding.flagged for finding in detector.detect(normal(1000, 1))) <= 10


@pytest.mark.parametrize("cheats", [0, 300])
def test_one_marginal_trace_denies_nobody_but_two_do(peers, detector, cheats):
    peer = peers.embed()
    for number in range(cheats):
        peer.record(f"cheat{number}", "bad", weight=3)
    findings = detector.detect(normal(300, 1), false_alarms=0.1)
    worst = max(findings, key=lambda finding: finding.score)
    allowed = []
    for place in "12":
        peer.record_many([replace(worst, id=place).outcome()])
        allowed.append(peer.check(worst.subject).allow)
    assert (worst.weight, allowed) == (2, [True, False])


@pytest.mark.parametrize("false_alarms", [0.01, 0.2])
def test_false_alarms_stay_under_the_tolerated_bad_rate(detector, false_alarms):
    findings = list(detector.detect(normal(500, 2), false_alarms=false_alarms))
    assert np.average([f.flagged for f in findings], weights=[f.weight for f in findings]) < 0.2


def test_order_alone_gives_away_what_the_network_misses(detector):
    backwards = Trace("backwards", normal(1, 2)[0].events[::-1])
    assert next(detector.detect([backwards])).flagged
    assert not next(detector.detect([backwards], method="network")).flagged


@pytest.mark.parametrize("method", ["combined", "network"])
def test_a_short_intrusion_in_a_long_trace_is_found_and_named(detector, method):
    (finding,) = detector.detect([intruder()], method=method)
    assert finding.suspicion.first <= 1001 <= finding.suspicion.last
    assert set(finding.suspicion.events[:2]) == {"setuid", "execve"}


def test_an_event_that_was_left_out_is_named(detector):
    (finding,) = detector.detect([Trace("leaky", [e for e in normal(1, 2)[0].events if e != "close"])])
    assert finding.suspicion.missing == ["close"]


def test_a_score_does_not_depend_on_the_other_traces(detector):
    traces = [*normal(5, 3), Trace("short", ["close"]), intruder(), Trace("odd", ["a", "b"] * 200)]
    assert list(detector.detect(traces)) == list(detector.detect(traces, eager=True))


def test_one_long_normal_trace_is_enough():
    detector = IntrusionDetector.train(normal(1, 0, tasks=3000))
    findings = detector.detect([*normal(2, 4), intruder()])
    assert [finding.flagged for finding in findings] == [False, False, True]


def test_unusable_training_data_is_refused():
    with pytest.raises(InvalidInput, match="too little normal data"):
        IntrusionDetector.train(normal(3, 0))
    with pytest.raises(InvalidInput, match="over 2,000 event types"):
        IntrusionDetector.train([Trace("a", list(map(str, range(3000))))])
    with pytest.raises(InvalidInput, match="list of one or more words"):
        IntrusionDetector.train([Trace("a", "open read")])


def test_a_saved_model_scores_the_same(detector, tmp_path):
    traces = [*normal(5, 3), intruder()]
    findings = list(detector.detect(traces))
    detector.save(tmp_path / "model.json")
    assert list(IntrusionDetector.load(tmp_path / "model.json").detect(traces)) == findings


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: pickle.dumps(model),
        lambda model: json.dumps(model)[:500].encode(),
        lambda model: json.dumps(model | {"event_types": ["open"]}).encode(),
        lambda model: json.dumps(model | {"held_out": [[None] * 4]}).encode(),
        lambda model: json.dumps(model | {"profile": model["profile"] | {"window": 0}}).encode(),
        lambda model: json.dumps(model).replace('"keys": [', '"keys": [9', 1).encode(),
    ],
)
def test_a_damaged_model_is_refused(detector, tmp_path, damage):
    path = tmp_path / "model.json"
    detector.save(path)
    path.write_bytes(damage(json.loads(path.read_text())))
    with pytest.raises(InvalidInput, match="is not a saved intrusion model"):
        IntrusionDetector.load(path)


def test_a_row_without_events_names_its_line(tmp_path):
    (tmp_path / "traces.csv").write_text("subject,events\na,open close\nb,\n")
    with pytest.raises(InvalidInput, match="line 3: events is empty"):
        list(read_traces(tmp_path / "traces.csv"))


def test_a_file_changes_the_peers_decisions_once(peers, tmp_path):
    peer = peers.embed()
    train, test, model, scores, report = (
        tmp_path / name for name in ("train", "test", "model", "scores", "report")
    )
    train.write_text(table(normal(200, 0)))
    test.write_text(table([*normal(3, 5), intruder()]))
    command = ["detect", "intrusion", test, "--record", "--home", peers.home("peer")]
    assert peer.check("intruder").allow

    first = run(*command, "--train", train, "--save", model, "--scores", scores, "--report", report)
    assert "Flagged 1 of 4 traces" in first.stdout
    assert [s for s in ("ok0", "ok1", "ok2", "intruder") if not peer.check(s).allow] == ["intruder"]
    rows = csv.DictReader(scores.read_text().splitlines())
    assert [row["flagged"] for row in rows] == ["false", "false", "false", "true"]
    assert "setuid" in report.read_text()
    again = json.loads(run(*command, "--model", model, "--json").stdout)
    assert (again["recorded"], again["duplicates"]) == (0, 4)


def test_a_stream_denies_a_subject_with_a_good_record_while_it_is_open(peers, detector, tmp_path):
    peer = peers.embed()
    detector.save(tmp_path / "model.json")
    command = ["detect", "intrusion", "-", "--model", tmp_path / "model.json", "--record"]
    with subprocess.Popen(
        [sys.executable, "-m", "troth", *command, "--home", peers.home("peer")],
        stdin=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdin.write(table(normal(1, 5)))
        process.stdin.flush()
        eventually(lambda: peer.check("ok0").outcomes == 1)
        process.stdin.write(table(normal(1, 5) * 59))
        process.stdin.flush()
        eventually(lambda: peer.check("ok0").outcomes == 60)
        assert peer.check("ok0").allow
        process.stdin.write(table([intruder()._replace(subject="ok0")] * 3))
        process.stdin.flush()
        eventually(lambda: not peer.check("ok0").allow)
    assert process.returncode == 0
