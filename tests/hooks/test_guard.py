import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from tests.hooks.servers import answering, connect, hang, listening, pipe
from tests.support import eventually, free_port, record
from troth import InvalidInput
from troth.hooks import Guard, recorder
from troth.traffic import allowance

ALWAYS_LIMIT = """
[policy.game.responses]
allow = { honest = 1.0, options.spam = { defender = -1000.0, attacker = 2.0 } }
limit = { honest = 0.9, options.spam = { defender = -0.1, attacker = 1.0 } }
deny = { honest = 0.0, options.leave = { defender = 0.0, attacker = 0.0 } }
"""


def failing(status):
    return answering(b'HTTP/1.1 %d No\r\nContent-Length: 14\r\n\r\n{"error":"no"}' % status)


BROKEN = {
    "down": lambda: nullcontext(f"127.0.0.1:{free_port()}"),
    "hung": lambda: listening(hang),
    "erroring": lambda: listening(failing(500)),
    "wrong token": lambda: listening(failing(401)),
    "not HTTP": lambda: listening(answering(b"SSH-2.0\r\n")),
}


@pytest.mark.parametrize("fail_open", [False, True])
@pytest.mark.parametrize("fault", BROKEN)
async def test_without_a_working_peer_only_fail_open_allows(fault, fail_open):
    with BROKEN[fault]() as address:
        guards = [Guard(address=address, token="t", timeout=0.05, fail_open=fail_open) for _ in range(2)]
        visits = [guards[0].admit("a"), await guards[1].admit_async("a")]
    assert [visit.verdict for visit in visits] == ["allow" if fail_open else "unavailable"] * 2


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("subject", ["", " ", "x" * 513, "a\0", "\udc80", None, b"a", lambda: {}["missing"]])
async def test_an_invalid_subject_is_denied_even_when_failing_open(peer, tmp_path, subject, running):
    with Guard(home=peer.home if running else tmp_path, fail_open=True, timeout=30) as guard:
        assert guard.admit("valid").allow
        assert guard.admit(subject).verdict == (await guard.admit_async(subject)).verdict == "deny"


def test_an_odd_but_valid_subject_gets_the_peers_decision(peer, guard):
    for subject in ["é" * 256, "a\r\nHost: b", "a&context=b#", "%00 +"]:
        peer.client.deny(subject, guard.context)
        assert guard.admit(subject).decision.rule == "override"


def test_a_misspelt_context_is_no_outage(peers, caplog):
    listed = peers.start(toml="[contexts.api]\n")
    with Guard("apl", home=listed.home, fail_open=True, timeout=30) as guard:
        assert guard.admit("a").verdict == "unavailable"
        guard.record("a", "bad")
        assert guard.flush()
        assert guard.dropped == 1
    assert "'apl' is not listed" in caplog.text


async def test_while_the_peer_hangs_one_check_at_a_time_waits(monkeypatch):
    calls = []
    with listening(lambda connection: (calls.append(1), hang(connection))) as address:
        guard = Guard(address=address, token="t", timeout=0.5)
        timed_out = time.monotonic() + 0.5
        await guard.admit_async("a")
        monkeypatch.setattr("troth.hooks.guard.time", SimpleNamespace(monotonic=lambda: timed_out))
        visits = await asyncio.gather(*(guard.admit_async("a") for _ in range(50)))
    assert {visit.verdict for visit in visits} == {"unavailable"}
    assert len(calls) <= 2


async def test_an_application_that_fills_its_thread_pool_is_no_outage(peer):
    loop, done = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(ThreadPoolExecutor(1))
    loop.run_in_executor(None, done.wait)
    with Guard(home=peer.home, timeout=30) as guard:
        visit = await guard.admit_async("a")
    done.set()
    assert visit.decision is not None


def test_it_outlives_a_frozen_and_a_restarted_peer(peers):
    first = peers.start()
    first.client.deny("cheat")
    with Guard(home=first.home, fail_open=True, timeout=0.3) as guard:
        eventually(lambda: guard.admit("cheat").decision is not None)

        first.process.send_signal(signal.SIGSTOP)
        os.waitpid(first.process.pid, os.WUNTRACED)
        visit = guard.admit("stranger")
        assert visit.allow and visit.decision is None
        assert not guard.admit("cheat").allow
        visit.finish("bad")
        assert not guard.flush(0.1)

        first.kill()
        second = peers.start()
        assert guard.flush(30)
        assert second.client.check("stranger").outcomes == 1
        second.client.remove_override("cheat")
        eventually(lambda: guard.admit("cheat").decision)


def test_a_retry_after_a_lost_acknowledgement_counts_once(peer):
    lost = []

    def lose_two_answers(near):
        with connect(peer.info["http"]) as far:
            threading.Thread(target=pipe, args=(near, far), daemon=True).start()
            lost.append(far.recv(65536)) if len(lost) < 2 else pipe(far, near)

    with listening(lose_two_answers) as address, Guard("retry", address=address, token=peer.token) as guard:
        guard.record("a", "bad")
        assert guard.flush(30)
    assert len(lost) == 2
    assert peer.client.check("a", "retry").outcomes == 1


def test_the_queue_is_bounded_and_keeps_room_for_failures(peers, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_WAITING", 100)
    with Guard(home=peers.home("peer")) as guard:
        for outcome in ("good", "bad"):
            for number in range(200):
                guard.record(f"{outcome}-{number}", outcome)
        assert guard.dropped == 300
        late = peers.start()
        assert guard.flush(30)
    assert [late.client.subjects(search=word).total for word in ("good", "bad")] == [50, 50]


def test_cheap_successes_do_not_wash_out_failures(peer, guard):
    for _ in range(30):
        for _ in range(100):
            guard.record("cheat", "good")
        guard.record("cheat", "bad")
    assert guard.flush()
    assert not guard.admit("cheat").allow
    for _ in range(30):  # the same conduct, with no cap
        record(peer.client, "uncapped", "good", 100, context=guard.context)
        peer.client.record("uncapped", "bad", guard.context)
    assert guard.admit("uncapped").allow


def test_the_cap_holds_across_workers_and_an_ipv6_network(peer, guard, recorded, monkeypatch):
    with Guard(guard.context, home=peer.home, timeout=30) as worker:
        for minute in (1, 2):
            monkeypatch.setattr("time.time", lambda minute=minute: 1.7e9 + 60 * minute)
            for number in range(50):
                guard.record("2001:db8::1", "good")
                worker.record(f"2001:db8::{number}", "good")
    assert recorded("2001:db8::1") == ["good"] * 2 * allowance.GOOD_PER_MINUTE


def test_a_flood_of_subjects_leaves_the_tables_bounded(peer, guard, monkeypatch):
    for module in ("traffic.allowance", "hooks.guard"):
        monkeypatch.setattr(f"troth.{module}.MAX_SUBJECTS", 10)
    peer.client.deny("192.0.2.0/24", guard.context)
    with Guard(guard.context, home=peer.home, fail_open=True, timeout=30) as flooded:
        for subject in (f"192.0.2.{number}" for number in range(30)):
            flooded.admit(subject)
            flooded.record(subject, "good")
            flooded.record(subject, "unreachable")
    assert [
        len(each) for each in (flooded._allowance.used, flooded._bursts_until, flooded._denied_until)
    ] == [10] * 3


def test_a_burst_is_one_failure_but_parallel_misconduct_is_many(guard, recorded):
    for outcome in ("unreachable", "bad"):
        for visit in [guard.admit("a") for _ in range(5)]:
            visit.finish(outcome)
    assert recorded("a") == ["unreachable"] + ["bad"] * 5


def test_a_report_replaces_the_inferred_outcome_and_a_denial_has_none(peer, guard, recorded):
    peer.client.deny("denied", guard.context)
    for subject in ("allowed", "denied"):
        visit = guard.admit(subject)
        visit.report("bad")
        visit.finish("good")
    assert (recorded("allowed"), recorded("denied")) == (["bad"], [])


def test_a_graded_response_denies_unless_the_application_can_carry_it_out(peers):
    graded = peers.start(toml=ALWAYS_LIMIT)
    decision = graded.client.check("a")
    assert not decision.allow and decision.response == "limit"
    graded.client.deny("cheat")
    for responses, allowed in [([], False), (["other"], False), ([decision.response, "deny"], True)]:
        with Guard(home=graded.home, responses=responses, timeout=30) as guard:
            visit = guard.admit("a")
            assert (visit.allow, visit.response) == (allowed, decision.response)
            assert not guard.admit("cheat").allow


def test_forks_and_exits_lose_nothing_and_nothing_heavy_loads(peer):
    program = """if True:
        import os, sys
        from troth.hooks import Guard, asgi, grpc_client, grpc_server
        assert not {"numpy", "scipy", "sqlalchemy"} & set(sys.modules)
        guard = Guard("fork", home=sys.argv[1], timeout=30)
        guard.admit("a").finish("bad")
        child = os.fork()
        guard.admit("a").finish("bad")
        if child:
            os.wait()
    """
    subprocess.run([sys.executable, "-c", program, peer.home], check=True, timeout=120)
    assert peer.client.check("a", "fork").outcomes == 3


@pytest.mark.parametrize(
    "setting",
    [
        {"fail_open": "false"},
        {"timeout": 0},
        {"responses": "throttle"},
        {"good_per_minute": -1},
        {"context": ""},
    ],
)
def test_a_wrong_setting_is_named_at_once(setting):
    with pytest.raises(InvalidInput, match=next(iter(setting))):
        Guard(**setting)
