import re

import pytest

import troth
from tests.support import eventually, record, run
from troth.settings import load_settings

SOMEONE = "a" * 32


def load(tmp_path, text, **given):
    (tmp_path / "troth.toml").write_text(text)
    return load_settings(tmp_path / "troth.toml", given)


def test_contexts_inherit_from_the_base_policy(tmp_path):
    policies = load(tmp_path, '[policy]\nloss = 9\n[contexts.relay]\ndeadline = "50ms"').policies()
    assert (policies.of("relay").loss, policies.of("relay").deadline) == (9, 0.05)


def test_what_is_given_wins_over_the_file(tmp_path):
    settings = load(tmp_path, '\ufeffhttp = "127.0.0.1:1"\r\ngrpc = "127.0.0.1:2"', http="127.0.0.1:3")
    assert (settings.http, settings.grpc) == ("127.0.0.1:3", "127.0.0.1:2")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('lisen = "127.0.0.1:1"', "'lisen' in the settings: did you mean listen?"),
        ("loss = 3", "belongs under [policy]"),
        ("[contexts.relay]\nmin_turst = 0.5", "'min_turst' in [contexts.relay]"),
        ("[contexts.relay]\nmin_trust = 1.5", "min_trust"),
        ("[policy]\ngain = nan", "gain"),
        ("[policy]\nloss = -1", "loss"),
        ('[policy]\nloss = "much"', "loss"),
        ('[policy]\ndeadline = "soon"', "deadline"),
        ('[policy]\nmodel = "oracle"', "oracle"),
        ('[policy]\nshare_with = ["bob"]', "share_with"),
        ("[limits]\nsubjects = 0", "subjects"),
        ('contexts = ["relay"]', "[contexts] must be a table"),
        ('peer = ["127.0.0.1:7400"]', "is not ID@HOST:PORT"),
        ('listen = "7400"', "listen"),
        (f'listen = "0.0.0.0:7400"\nregistry = "{SOMEONE}@127.0.0.1:1"', "set advertise"),
        ("[policy\n", "line 1"),
    ],
)
def test_mistakes_are_refused_by_name(tmp_path, text, named):
    with pytest.raises(troth.InvalidInput, match=re.escape(named)):
        load(tmp_path, text)


def test_serve_refuses_a_broken_file_in_one_line(peers):
    result = run("serve", "--home", peers.home("peer", "[policy]\nlos = 1"))
    assert result.returncode == 2
    assert result.stderr == "troth: unknown key 'los' in [policy]: did you mean loss?\n"


def test_an_unlisted_context_is_an_error(peers):
    peer = peers.embed(toml="[contexts.download]")
    assert peer.check("node", "download").allow
    for call in (peer.check, peer.explain, peer.allow, peer.forgive, lambda s, c: peer.record(s, "good", c)):
        with pytest.raises(troth.InvalidInput, match="'downlaod' is not listed"):
            call("node", "downlaod")


def test_hard_limits_deny(peers):
    peer = peers.embed(toml="[contexts.vault]\nmax_uncertainty = 0.3\n[contexts.fussy]\nmin_trust = 0.999")
    assert not peer.check("node", "vault").allow
    for context in ("vault", "fussy"):
        record(peer, "node", "good", 20, context=context)
    assert peer.check("node", "vault").allow
    assert not peer.check("node", "fussy").allow


def test_an_edited_policy_applies_without_a_restart(peers):
    peer = peers.embed(toml="[policy]\nmin_trust = 0")
    assert peer.check("node").allow
    peers.home("peer", "[policy]\nmin_trust = 0.99")
    eventually(lambda: not peer.check("node").allow)


@pytest.mark.parametrize("broken", ["[policy]\nmin_trust = 7", None])
def test_a_broken_or_missing_file_keeps_the_old_policy_and_says_why(peers, broken):
    peer = peers.embed(toml="[policy]\nmin_trust = 0.99")
    file = peers.home("peer", broken) / "troth.toml"
    if broken is None:
        file.unlink()
    with pytest.raises(troth.InvalidInput, match="min_trust|is gone"):  # noqa: RUF043
        peer.reload()
    assert not peer.check("node").allow
    assert "the old policy stands" in peer.status().problems[0]
    peers.home("peer", "")
    peer.reload()
    assert peer.check("node").allow
    assert peer.status().problems == []


def test_a_setting_that_needs_a_restart_is_named(peers):
    peer = peers.embed()
    peers.home("peer", "ipv6_prefix = 48")
    peer.reload()
    assert peer.status().problems == ["troth.toml changes ipv6_prefix, which takes a restart"]


def test_a_changed_model_is_rebuilt_from_the_log(peers):
    peer = peers.embed()
    record(peer, "node", "good", 7)
    record(peer, "node", "bad", 1)
    peer.deny("other")
    peers.home("peer", '[policy]\nmodel = "beta"')
    peer.reload()
    assert peer.check("node").trust == pytest.approx(8 / 10)
    assert not peer.check("other").allow
    peer.close()
    assert peers.embed(toml='[policy]\nmodel = "frequentist"').check("node").trust == pytest.approx(7 / 8)
