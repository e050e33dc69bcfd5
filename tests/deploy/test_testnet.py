"""deploy/compose.yaml, run in network namespaces. These are the short forms of two benchmarks."""

import random
import subprocess
from hashlib import sha256

import pytest

import troth
from benchmarks.network_faults import EVERYTHING, Trial
from benchmarks.soak import churn, usage
from deploy.testnet.network import COMPOSE_FILE, lacking, running
from tests.support import eventually, needs

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def network():
    missing = lacking()
    needs(not missing, ", ".join(missing))
    with running(honest=3, liar=1) as started:
        yield started
        processes = [c.process for containers in started.containers.values() for c in containers if c.process]
    assert not any(process.is_running() for process in processes)
    assert started.wiring.hosts[0].namespace not in subprocess.check_output(["ip", "netns"], text=True)


def test_nothing_has_a_route_out(network):
    for host in network.wiring.hosts:
        routes = subprocess.check_output(["ip", "-n", host.namespace, "route"], text=True)
        assert [line.split()[0] for line in routes.splitlines()] == ["10.74.0.0/16"]


def test_nginx_serves_the_example_until_the_gate_denies(network):
    [gate], visitor = network.containers["gate"], network.containers["liar"][0]
    digest = sha256((COMPOSE_FILE.parent / "fileshare/README.md").read_bytes()).hexdigest()
    fetch = (
        "import hashlib, urllib.request as web;"
        f"print(hashlib.sha256(web.urlopen('http://gate:8080/chunks/{digest}').read()).hexdigest())"
    )
    assert visitor.run(["python", "-c", fetch]).stdout.strip() == digest
    assert gate.run(["troth", "deny", visitor.host.address]).returncode == 0
    assert "HTTP Error 403" in visitor.run(["python", "-c", fetch]).stderr


def test_the_traders_trade(network):
    for container in (network.containers["honest"][0], network.containers["liar"][0]):
        with troth.Client(container.home) as peer:
            eventually(lambda: peer.subjects(search="node-").total)


def test_under_every_fault_at_once_checks_answer_nobody_loses_trust_and_the_network_heals(network):
    with Trial(network) as trial:
        trial.learn()
        assert min(trial.reliabilities().values()) > 0.5
        result = trial.suffer(EVERYTHING, seconds=6)  # raises unless it heals, and the missed warning arrives
    # The deadline is 0.1 s and every transport timeout is 5 s or more, so this is no test of speed.
    assert max(result.check_seconds) < 2
    assert result.unanswered > 0
    assert result.honest_denied == 0
    assert result.reliability_lost < 0.01


def test_peers_that_stop_and_crash_leave_nothing_behind_in_the_others(network):
    [gate] = network.containers["gate"]
    with Trial(network) as trial:
        eventually(trial.whole, timeout=120)
        before, steps = usage(gate), churn(network, network.containers["liar"], random.Random(0))
        assert [next(steps), next(steps)] == ["stop", "crash"]
        eventually(trial.whole, timeout=120)
        eventually(
            lambda: (now := usage(gate)).descriptors <= before.descriptors and now.tasks <= before.tasks
        )
    for log in network.folder.glob("*.log"):
        assert "Traceback" not in log.read_text()
