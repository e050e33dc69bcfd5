"""A repeated admission must be what a fresh check gives, whatever happened in between."""

import random

import pytest

from tests.engine.harness import CONTEXT, DAY, Harness, crowd, evidence, honest, hung, ignorant, inverting
from troth.engine import repeats
from troth.engine.events import Blocked, Overridden, PriorSet, Restated
from troth.engine.policy import Limits, Policies, Policy
from troth.models.default import DefaultModel
from troth.models.evidence import NOTHING

SUBJECTS = [f"{kind}{number}" for kind in ("cheat", "fair", "fair") for number in range(5)]


def disturb(peer, rng):
    engine, now = peer.engine, peer.now
    subject, witness = rng.choice(SUBJECTS), rng.choice(sorted(peer.witnesses))
    pause = rng.choice([0.001, 0.3, 2, 45, 700, DAY / 10, 30 * DAY])
    rng.choice(
        [
            *[lambda: setattr(peer, "now", now + pause)] * 6,
            *[lambda: peer.record(subject, subject.startswith("fair") == (rng.random() < 0.8))] * 3,
            lambda: peer.push(witness, subject, evidence([rng.random() < 0.5] * 6)),
            lambda: peer.apply(Overridden(now, None, subject, rng.random() < 0.5, now + min(pause, 700))),
            lambda: peer.apply(PriorSet(now, CONTEXT, subject, rng.choice([None, 0.05, 0.9]))),
            lambda: peer.apply(Restated(now, CONTEXT, subject, NOTHING, drop_hearsay=True)),
            lambda: peer.apply(Blocked(now, witness, rng.random() < 0.3)),
            lambda: engine.configure(Policies(Policy(loss=rng.choice([2, 4, 9])))),
            lambda: engine.reconnected(witness),
            lambda: engine.mute(witness, now),
            lambda: engine.remove_witness(witness),
            lambda: [engine.add_witness(each) for each in peer.witnesses],
            lambda: peer.choose(SUBJECTS),
        ]
    )()


def life(seed, witnesses):
    rng = random.Random(seed)
    named = {"n": honest, "i": ignorant}
    unnamed = {**crowd("h", witnesses, honest), "l": inverting, "slow": hung} if witnesses else {}
    peer = Harness(named, unnamed, limits=Limits(recommendations=140, recommendation_ttl=900))
    seen = []
    for _ in range(400):
        disturb(peer, rng)
        seen += [(peer.check(subject), peer.asks) for subject in rng.choices(SUBJECTS, k=25)]
    return seen


@pytest.mark.parametrize("witnesses", [0, 1, 9])
@pytest.mark.parametrize("seed", range(3))
def test_an_engine_that_keeps_nothing_decides_and_asks_the_same(monkeypatch, seed, witnesses):
    keeping = life(seed, witnesses)
    monkeypatch.setattr(DefaultModel, "steady_until", lambda self, now: now)
    afresh = life(seed, witnesses)
    assert keeping == afresh
    repeated = len(keeping) - len({id(decision) for decision, _ in keeping})
    assert repeated > 300


def test_only_so_many_are_kept(monkeypatch):
    monkeypatch.setattr(repeats, "MOST_KEPT", 50)
    peer = Harness({"n": honest})
    subjects = [f"fair{number}" for number in range(60)]
    for subject in subjects:
        peer.hear_all(subject)
    first = peer.check(subjects[0])
    assert peer.check(subjects[0]) is first
    for subject in subjects:
        peer.check(subject)
    assert peer.check(subjects[0]) is not first


def test_an_admission_ends_with_the_word_that_it_rests_on():
    peer = Harness({"n": honest}, limits=Limits(recommendation_ttl=5))
    assert peer.check("fair") is peer.check("fair")
    peer.now = 6
    peer.check("fair")
    assert peer.asks == 1


def test_a_check_that_skipped_asking_asks_once_it_can():
    peer = Harness({"n": honest}, limits=Limits(asks_per_second=0.5))
    peer.check("fair")
    assert "skipped" in peer.check("cheat").reason
    peer.now = 3
    assert not peer.check("cheat").allow
