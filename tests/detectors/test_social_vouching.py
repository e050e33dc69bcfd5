import numpy as np
import pytest

from tests.support import record
from troth import Prior
from troth.detectors.social import Graph, base_rates, record_base_rates

STANDING = {"good1": 1, "good2": 1, "good3": 1, "bad1": 0, "bad2": 0}


def rates(links, stranger=0.5):
    found = base_rates(Graph.of(links, STANDING), stranger)
    return {rate.subject: rate.base_rate for rate in found if rate.base_rate is not None}


def test_only_a_vouch_raises_and_only_an_own_link_lowers():
    found = rates([("good1", "vouched"), ("climber", "good1"), ("crony", "bad1"), ("bad1", "framed")])
    assert found.keys() == {"vouched", "crony"}
    assert found["crony"] < 0.5 < found["vouched"]


@pytest.mark.parametrize("stranger", [0.05, 0.5, 0.97])
def test_no_claims_by_newcomers_or_bad_subjects_raise_anyone(stranger):
    random = np.random.default_rng(0)
    newcomers = [f"new{number}" for number in range(5)]
    everyone, claimants = [*STANDING, *newcomers], [*newcomers, "bad1", "bad2"]
    for _ in range(40):
        links = random.choice(everyone, (random.integers(15), 2)).tolist()
        claims = list(zip(random.choice(claimants, 10), random.choice(everyone, 10), strict=True))
        before, after = rates(links, stranger), rates(links + claims, stranger)
        assert all(after.get(name, stranger) <= before.get(name, stranger) + 1e-9 for name in newcomers)


def test_one_subject_cannot_vouch_for_an_army():
    assert max(rates([("good1", f"sybil{number}") for number in range(500)]).values()) < 0.51


def test_links_change_decisions_on_a_live_peer(peers, tmp_path):
    peer = peers.start(toml="[policy]\nmin_trust = 0.78\n")
    for name, value in STANDING.items():
        record(peer.client, name, value, 20)
    edges = tmp_path / "edges.csv"
    edges.write_text("source,target\ngood1,vouched\ngood2,vouched\nclimber,good1\nclimber,good2\n")
    before = peer.client.check("climber")
    assert not peer.client.check("vouched").allow

    assert [rate["subject"] for rate in peer.json("infer", edges, "--record")["recorded"]] == ["vouched"]
    assert peer.client.check("vouched").allow
    assert peer.client.check("climber").trust == pytest.approx(before.trust, abs=1e-3)

    for name in ("good1", "good2"):
        record(peer.client, name, "bad", 60)
    record_base_rates(peer.client, Graph.read(edges))
    assert not peer.client.check("vouched").allow


def test_a_claim_cannot_lift_a_low_base_rate_under_any_spelling(peers):
    peer = peers.embed()
    peer.set_priors([Prior("203.0.113.9", 0.01)])
    links = [("::ffff:203.0.113.9", "bad1"), ("203.0.113.9", "good1")]
    assert record_base_rates(peer, Graph.of(links, STANDING)) == []
    assert peer.explain("203.0.113.9").base_rate == 0.01
