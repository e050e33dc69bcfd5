"""Each operation's meaning, on an embedded peer with default settings."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import troth
from tests.support import eventually, record


@pytest.fixture
def peer(peers):
    return peers.embed()


def test_a_stranger_is_admitted_and_five_bad_outcomes_deny_it(peer):
    assert peer.check("node")
    record(peer, "node", "bad", 5)
    decision = peer.check("node")
    assert not decision
    assert decision.outcomes == 5
    assert peer.check("node", context="relay").allow


def test_a_long_good_record_is_lost_within_ten_bad_outcomes(peer):
    record(peer, "node", "good", 10_000)
    record(peer, "node", "bad", 1)
    assert peer.check("node").allow
    record(peer, "node", "bad", 9)
    assert not peer.check("node").allow


def test_faults_that_are_not_the_subjects_leave_trust_alone(peer):
    record(peer, "node", "good", 5)
    before = peer.check("node")
    record(peer, "node", "unreachable", 50)
    record(peer, "node", "own_fault", 50)
    after = peer.explain("node")
    assert (after.decision.trust, after.decision.outcomes) == (pytest.approx(before.trust, abs=1e-3), 5)
    assert after.own.availability < 0.5


def test_an_id_counts_once_for_each_subject(peer):
    first = record(peer, "node", "bad", 3, id="drop-1")
    assert (first.recorded, first.duplicates) == (1, 2)
    assert peer.record("node", "bad", id="drop-1").duplicates == 1
    assert peer.record("other", "bad", id="drop-1").recorded == 1
    assert peer.check("node").outcomes == 1


def test_concurrent_writers_each_get_their_own_count(peer):
    with ThreadPoolExecutor(8) as pool:
        counts = list(pool.map(lambda n: record(peer, "node", "good", n).recorded, range(1, 41)))
    assert counts == list(range(1, 41))
    assert peer.check("node").outcomes == sum(counts)


def test_a_callers_time_becomes_an_age_that_is_never_negative(peer):
    peer.record("past", "good", time=time.time() - 3600)
    peer.record("future", "good", time="2999-01-01T00:00:00Z")
    assert peer.explain("past").own.age == pytest.approx(3600, abs=60)
    assert 0 <= peer.explain("future").own.age < 60


def test_old_bad_marks_give_way_to_a_second_chance(peer):
    record(peer, "node", "bad", 5, time=time.time() - 30 * 86400)
    assert peer.check("node").allow


def test_address_spellings_share_one_record(peer):
    record(peer, "::ffff:203.0.113.9", "bad", 5)
    record(peer, "2001:db8::1", "bad", 5)
    assert not peer.check("203.0.113.9").allow
    assert not peer.check("2001:DB8:0:0:7::2").allow
    assert peer.check("2001:db8:0:1::1").allow


@pytest.mark.parametrize("fields", [{"id": 7}, {"context": None}, {"weight": "2"}, {"time": [1]}])
def test_values_of_the_wrong_type_store_nothing(peer, fields):
    with pytest.raises((troth.InvalidInput, TypeError)):
        peer.record("node", "good", **fields)
    assert peer.status().subjects == 0


def test_the_most_specific_override_wins_until_lifted(peer):
    peer.deny("203.0.113.0/24")
    peer.allow("203.0.113.9")
    assert [d.allow for d in peer.check_many(["203.0.113.8", "::ffff:203.0.113.9"]).decisions] == [
        False,
        True,
    ]
    peer.remove_override("203.0.113.77/24")
    assert peer.check("203.0.113.8").allow
    with pytest.raises(troth.InvalidInput, match="no override"):
        peer.remove_override("203.0.113.0/24")


def test_an_override_expires(peer):
    peer.deny("node", duration="1s")
    peer.deny("other", duration="1h")
    eventually(lambda: peer.check("node").allow)
    assert [override.subject for override in peer.overrides().overrides] == ["other"]


def test_forgiving_a_subject_keeps_its_good_record(peer):
    record(peer, "node", "good", 4)
    record(peer, "node", "bad", 10)
    assert peer.forgive("node").outcomes == 10
    explanation = peer.explain("node")
    assert explanation.decision.allow
    assert (explanation.own.good, explanation.own.bad) == (4, 0)
    assert sum(outcome.forgiven for outcome in peer.history("node").outcomes) == 10
    record(peer, "node", "bad", 10)
    assert not peer.check("node").allow


def test_forgiving_since_spares_older_marks(peer):
    record(peer, "cheat", "bad", 3, time=time.time() - 1200)
    for subject in ("cheat", "victim"):
        record(peer, subject, "bad", 6)
    undone = peer.forgive(since="10m")
    assert (undone.outcomes, undone.subjects) == (12, 2)
    assert [peer.explain(subject).own.bad for subject in ("cheat", "victim")] == [3, 0]


def test_choose_avoids_cheats_spreads_its_picks_and_says_when_all_are_denied(peer):
    for subject, outcome in (("a", "good"), ("b", "good"), ("cheat", "bad")):
        record(peer, subject, outcome, 30)
    assert {peer.choose(["cheat", "a", "b"]).subject for _ in range(60)} == {"a", "b"}
    nobody = peer.choose(["cheat"])
    assert nobody.subject is None
    assert "denied" in nobody.reason


def test_choose_returns_the_callers_own_spelling(peer):
    assert peer.choose(["2001:DB8::7"]).subject == "2001:DB8::7"


def test_subjects_are_paged_across_contexts_and_filtered(peer):
    for context in ("default", "relay"):
        peer.record_many(troth.Outcome(name, "good", context) for name in ("c", "a", "Bob"))
    record(peer, "cheat", "bad", 9, context="relay")
    page = peer.subjects(offset=2, limit=3)
    assert [(d.context, d.subject) for d in page.subjects] == [
        ("default", "c"),
        ("relay", "Bob"),
        ("relay", "a"),
    ]
    assert page.total == 7
    assert [d.subject for d in peer.subjects("relay", search="bo").subjects] == ["Bob"]
    assert [d.subject for d in peer.subjects(denied=True).subjects] == ["cheat"]


def test_a_batch_cannot_slip_past_the_limit_on_contexts(peers):
    peer = peers.embed(limits={"contexts": 3})
    with pytest.raises(troth.InvalidInput, match="contexts"):
        peer.record_many(troth.Outcome("node", "good", f"c{n}") for n in range(4))
    assert peer.status().subjects == 0


def test_a_closed_peer_says_so(peer):
    peer.close()
    with pytest.raises(troth.PeerUnavailable, match="closed"):
        peer.check("node")
