"""Shadow mode, events, the alarm, logs and metrics."""

import json
import re
import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families

import troth
from tests.support import eventually, record


def changes(peer):
    return [(event.kind, getattr(event.decision, "subject", None)) for event in peer.events(0).events]


def test_shadow_mode_allows_and_reports_in_its_own_context_alone(peers):
    peer = peers.embed(toml="[contexts.trial]\nshadow = true\n[contexts.live]")
    for context in ("trial", "live"):
        record(peer, "cheat", "bad", 9, context=context)
    shadowed = peer.check("cheat", "trial")
    assert (shadowed.allow, shadowed.rule) == (True, "shadow")
    assert peer.explain("cheat", "trial").decision.allow
    assert peer.choose(["cheat"], "trial").subject == "cheat"
    assert not peer.check("cheat", "live").allow
    assert changes(peer) == [("would_deny", "cheat"), ("denied", "cheat")]
    assert peer.status().shadow == ["trial"]


def test_the_shadow_flag_covers_every_door_and_logs_would_be_denials_as_json(peers):
    peer = peers.start("peer", "--shadow", "--log-json")
    subject = "cheat\n\x1b[2J"
    record(peer.client, subject, "bad", 9)
    record(peer.client, "plain", "bad", 9)
    assert peer.http.get("/v1/gate", headers={"Troth-Subject": "plain"}).status_code == 200
    assert peer.cli("check", "plain").returncode == 0
    peer.stop()
    lines = [json.loads(line) for line in peer.log.read_text().splitlines()]
    assert [line["subject"] for line in lines if line.get("event") == "would_deny"] == [subject, "plain"]


def test_each_change_is_one_event(peers):
    peer = peers.embed()
    record(peer, "node", "bad", 9)
    peer.check("node")
    record(peer, "node", "bad", 1)
    peer.forgive("node")
    peer.deny("other")
    assert changes(peer) == [("denied", "node"), ("allowed", "node"), ("denied", "other")]
    assert peer.events(peer.events().next).events == []


def test_troth_events_streams_and_its_text_is_inert(peers):
    peer = peers.start()
    command = [sys.executable, "-m", "troth", "events", "--past", "--home", peer.home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as events:
        try:
            for subject, shown in (("first", "first"), ("a\x1b[2J\nb", r"a\x1b[2J\nb")):
                record(peer.client, subject, "bad", 9)
                assert re.search(f"denied +{re.escape(shown)} in default", events.stdout.readline())
        finally:
            events.kill()
    eventually(lambda: r"a\x1b[2J\nb" in peer.log.read_text())
    assert "\x1b" not in peer.log.read_text()


def test_good_subjects_turning_bad_together_raise_an_alarm_that_forgiving_clears(peers):
    peer = peers.embed()
    regulars = [f"regular-{n}" for n in range(20)]
    for subject in regulars:
        record(peer, subject, "good", 30)
    for n in range(30):
        record(peer, f"newcomer-{n}", "bad", 9)
        peer.record_many(troth.Outcome(f"chronic-{n}", turn % 3 > 0) for turn in range(90))
    record(peer, regulars[0], "bad", 10)
    assert peer.status().problems == []

    for subject in regulars[1:]:
        record(peer, subject, "bad", 10)
    [problem] = peer.status().problems
    assert changes(peer).count(("alarm", None)) == 1
    peer.forgive(since=re.search(r"troth forgive --since (\w+)", problem)[1])
    assert all(peer.check_many(regulars).decisions)
    assert peer.status().problems == []


def test_metrics_count_checks_under_bounded_labels(peers):
    peer = peers.start()
    record(peer.client, "cheat", "bad", 9)
    peer.client.check_many(["cheat"] * 3)
    for n in range(200):
        peer.client.check(f"node-{n}", f'context"{n}')
    families = {f.name: f.samples for f in text_string_to_metric_families(peer.http.get("/metrics").text)}
    checks = families["troth_checks"]
    assert sum(sample.value for sample in checks if sample.labels["verdict"] == "deny") == 3
    assert sum(sample.value for sample in checks) == 203
    assert len(checks) <= 65
    assert families["troth_outcomes"][0].value == 9
