"""Policies, overrides, the memory cap and checkpoints."""

import math
import random

import pytest

from tests.engine.harness import CONTEXT, DAY, Harness, crowd, honest, inverting
from troth.engine.engine import Engine
from troth.engine.events import Blocked, Observed, Overridden, PriorSet, Restated
from troth.engine.policy import Limits, Policies, Policy
from troth.engine.records import Denials
from troth.errors import InvalidInput
from troth.models.evidence import NOTHING


@pytest.mark.parametrize("value", [math.nan, math.inf, -1])
@pytest.mark.parametrize(
    ("kind", "name"),
    [(Policy, name) for name in ("gain", "loss", "ask_cost", "min_trust", "max_uncertainty", "deadline")]
    + [(Limits, name) for name in Limits.__struct_fields__],
)
def test_impossible_settings_are_refused_by_name(kind, name, value):
    with pytest.raises(InvalidInput, match=name):
        kind(**{name: value})


def test_an_unlisted_context_is_an_error_but_its_log_still_applies():
    engine = Engine(Policies(contexts={"download": Policy()}))
    engine.apply(Observed(0, "old", "s", 0))
    for call in (lambda: engine.check("s", "old", 0), lambda: engine.admit("old")):
        with pytest.raises(InvalidInput, match=r"'old' is not listed.*download"):
            call()
    engine.configure(Policies())
    assert engine.check("s", "old", 0).outcomes == 1


def test_checks_cannot_use_up_the_contexts():
    engine = Engine(limits=Limits(contexts=2))
    for number in range(50):
        assert engine.check("s", f"c{number}", 0).allow
    for context in ("a", "b"):
        engine.admit(context)
        engine.apply(Observed(0, context, "s", 1))
    with pytest.raises(InvalidInput, match="limit is 2"):
        engine.admit("c")


def test_hard_limits_deny_and_a_reload_applies_at_once():
    peer = Harness()
    peer.record("s", 1, 1, 0)
    for policy, rule in [
        (Policy(min_trust=0.9), "min_trust"),
        (Policy(max_uncertainty=0.1), "max_uncertainty"),
    ]:
        peer.engine.configure(Policies(policy))
        assert (peer.check("s").allow, peer.check("s").rule) == (False, rule)


def test_the_most_specific_override_wins():
    peer = Harness()
    for context, subject, allow, until in [
        (None, "10.0.0.0/8", False, None),
        (None, "10.1.0.0/16", True, None),
        (CONTEXT, "10.1.0.0/16", False, 60),
        (None, "10.1.2.3", True, None),
        ("other", "node", False, None),
        (None, "2001:db8::/32", False, None),
        (None, "2001:db8:0:1::/64", True, None),
    ]:
        peer.apply(Overridden(0, context, subject, allow, until))
    peer.record("10.1.2.3", *[0] * 9)
    expected = {
        "10.9.9.9": False,
        "10.1.9.9": False,
        "10.1.2.3": True,
        "2001:db8::/64": False,
        "2001:db8:0:1::/64": True,
    }
    assert {s: (peer.check(s).rule, peer.check(s).allow) for s in expected} == {
        s: ("override", allow) for s, allow in expected.items()
    }
    assert peer.check("node").rule == peer.check("11.0.0.1").rule == "newcomer"
    peer.now = 61
    assert peer.check("10.1.9.9").allow
    peer.apply(Overridden(61, None, "10.0.0.0/8", None))
    assert peer.check("10.9.9.9").allow
    assert len(peer.engine.overrides(61)) == 5


@pytest.mark.parametrize("flood", [[1], [0], [0, 0, 0]], ids=str)
def test_a_flood_stays_under_the_cap_and_pushes_out_nothing_that_matters(flood):
    peer = Harness(limits=Limits(subjects=500))
    peer.apply(Overridden(0, None, "banned", False))
    for number in range(300):
        peer.record(f"friend{number}", 1, 1, 1)
    for number in range(5000):
        if number == 4000:
            peer.record("cheat", *[0] * 5)
        peer.record(f"flood{number}", *flood)
        assert peer.engine.size()[0] <= 500
    assert all(peer.check(f"friend{number}").outcomes == 3 for number in range(300))
    assert not peer.check("banned").allow and not peer.check("cheat").allow
    assert sum(peer.deal("newcomer", 0) for _ in range(9)) in range(1, 6)


def test_an_evicted_denial_ends_in_time_or_by_forgiveness():
    peer = Harness(limits=Limits(subjects=50))
    for number in range(200):
        peer.record(f"cheat{number}", 0, 0, 0)
    assert peer.check("cheat0").rule == "remembered"
    peer.apply(Restated(peer.now, CONTEXT, "cheat0", NOTHING, drop_hearsay=True))
    assert peer.check("cheat0").allow and not peer.check("cheat1").allow
    peer.now += 2 * DAY
    assert peer.check("cheat1").allow


def test_the_full_filter_keeps_its_stated_error_rate():
    denials = Denials(5000)
    for number in range(15_000):
        denials.add(CONTEXT, f"cheat{number}", 0)
    assert all(denials.holds(CONTEXT, f"cheat{number}", 0) for number in range(5000, 15_000, 7))
    assert sum(denials.holds(CONTEXT, f"s{number}", 0) for number in range(100_000)) < 15


def busy_log():
    rng = random.Random(0)
    peer = Harness({"n": honest}, {**crowd("h", 3, honest), **crowd("l", 3, inverting)}, gap=1, limits=SMALL)
    for _ in range(3000):
        subject, step = f"{rng.choice(['cheat', 'fair'])}{rng.randrange(200)}", rng.random()
        if step < 0.9:
            peer.check(subject)
            peer.record(subject, subject.startswith("fair"))
        else:
            events = [
                Observed(peer.now, "other", subject, 0.3, 2.5),
                Observed(peer.now, CONTEXT, subject, 0, kind="unreachable"),
                PriorSet(peer.now, CONTEXT, subject, rng.random()),
                Overridden(peer.now, None, subject, rng.choice([True, False, None])),
                Restated(peer.now, CONTEXT, subject, NOTHING, drop_hearsay=True),
                Blocked(peer.now, "l0", rng.random() < 0.5),
            ]
            peer.apply(rng.choice(events))
    return peer


SMALL = Limits(subjects=150)


def test_a_checkpoint_and_its_tail_equal_the_log_alone():
    live = busy_log()
    whole, resumed = (Engine(limits=SMALL, named=["n"]) for _ in range(2))
    for event in live.log[:1700]:
        whole.apply(event)
    chunks = whole.snapshot()
    for event in live.log[1700:]:
        whole.apply(event)
    assert resumed.restore(chunks)
    for event in live.log[1700:]:
        resumed.apply(event)
    assert list(resumed.snapshot()) == list(whole.snapshot()) == list(live.engine.snapshot())
    for subject in (f"{kind}{number}" for kind in ("cheat", "fair") for number in range(200)):
        assert resumed.explain(subject, CONTEXT, live.now) == whole.explain(subject, CONTEXT, live.now)
    assert resumed.size() == whole.size()


def test_a_checkpoint_that_does_not_fit_is_refused():
    peer = Harness()
    peer.record("s", 1)
    chunks = list(peer.engine.snapshot())
    assert Engine(Policies(Policy(loss=9))).restore(chunks)
    for engine in (Engine(named=["w"]), Engine(limits=SMALL), Engine(Policies(Policy(model="beta")))):
        assert not engine.restore(chunks)
    for damaged in ([], chunks[:-1], chunks[1:], [chunks[0], chunks[-1]], [chunks[0], b"junk", chunks[-1]]):
        engine = Engine()
        assert not engine.restore(damaged)
        assert engine.size() == (0, 0)
