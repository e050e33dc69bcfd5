"""The shipped configurations under the real proxies. Each client is a loopback address of its own."""

import json
from contextlib import ExitStack
from itertools import count

import pytest

from tests.proxies.rig import BALANCER, PROXIES, running
from tests.support import PATIENT_TOML, await_connection, eventually, free_port, record

_numbers = count(256)


def newcomer():
    return "127.1.{}.{}".format(*divmod(next(_numbers), 256))


def offender(peer, context="default"):
    address = newcomer()
    record(peer.client, address, "bad", 10, context=context)
    return address


def claims(address):
    """Every way in which a client might say that it is someone else."""
    names = ["Troth-Subject", "Troth_Subject", "X-Forwarded-For", "X-Real-IP", "X-Envoy-External-Address"]
    return dict.fromkeys(names, address) | {"Forwarded": f"for={address}"}


GRADES = {"Troth-Response": "mine", "Troth_Response": "mine", "Troth-Trust": "mine", "Troth-Verdict": "mine"}
AWKWARD = [
    {"Authorization": "Bearer mine"},
    {"Troth-Token": "mine"},
    {"Troth-Subject": b"\xff", "X-Forwarded-For": b"\xff,,"},
    {"Connection": "Troth-Subject, Troth-Token, X-Forwarded-For, Authorization"},
    {"Connection": "Upgrade", "Upgrade": "websocket"},
    {f"Padding-{number}": "x" * 7000 for number in range(3)},
    {"X-Forwarded-For": "1," * 3000, "X-Forwarded-Host": b"\xff", "X-Forwarded-Proto": "ws"},
]


@pytest.fixture(scope="module", params=PROXIES)
def proxy(request, peer, service):
    with running(request.param, peer, service) as started:
        yield started


def test_the_verdict_is_that_of_troth_check(proxy, peer):
    good, bad = newcomer(), offender(peer)
    assert (proxy.get(good).status, proxy.get(bad).status) == (200, 403)
    assert (peer.client.check(good).allow, peer.client.check(bad).allow) == (True, False)
    peer.client.forgive(bad)
    assert proxy.get(bad).status == 200


def test_a_request_reaches_the_service_whole(proxy):
    client = newcomer()
    reply = proxy.get(client, "/a?context=b&c", {"Authorization": "Basic bWU6cHc="}, b"x" * 500_000)
    echo = json.loads(reply.body)
    assert (echo["path"], echo["size"]) == ("/a?context=b&c", 500_000)
    assert reply.seen("authorization") == ["Basic bWU6cHc="]
    assert (reply.seen("troth-subject"), reply.seen("troth-verdict")) == ([client], ["allow"])


def test_a_client_cannot_choose_its_subject_or_context(proxy, peer):
    good, bad = newcomer(), offender(peer)
    assert proxy.get(bad, "/", claims(good)).status == 403
    assert proxy.get(good, "/", claims(bad)).seen("troth-subject") == [good]
    for path in (
        "/?context=other",
        "/?context=trial&subject=header",
        "/v1/gate?context=other",
        "/%3Fcontext=x",
    ):
        assert proxy.get(bad, path, claims(good)).status == 403
    assert proxy.get(bad, "/.troth/gate").status in (403, 404)


def test_a_client_cannot_grade_itself(proxy):
    reply = proxy.get(newcomer(), "/", GRADES)
    assert reply.status == 200
    assert "mine" not in reply.text


def test_the_token_reaches_neither_service_nor_client_nor_log(proxy, peer):
    bad = offender(peer)
    allowed, denied = proxy.get(newcomer()), proxy.get(bad)
    eventually(lambda: bad in proxy.log.read_text())
    for text in (allowed.text, denied.text, proxy.log.read_text(), (proxy.folder / "output").read_text()):
        assert peer.token not in text
    assert "trust" not in denied.text.lower()


def test_watch_counts_the_services_refusals_and_not_troths(proxy, peer):
    guesser, prowler, victim, bad = newcomer(), newcomer(), newcomer(), offender(peer)
    disguise = claims(victim) | {
        "User-Agent": f'" troth=deny","remote_addr":"{victim}',
        "Troth-Verdict": "deny",
    }
    for _ in range(15):
        assert proxy.get(guesser, "/status/401", disguise | {"Referer": b"\xff\\"}).status == 401
        assert proxy.get(prowler, "/status/403", disguise).status == 403
        assert proxy.get(bad, "/", {"Troth-Verdict": "allow", "User-Agent": '" troth=allow'}).status == 403
    eventually(lambda: proxy.log.read_bytes().count(bad.encode()) >= 15 and proxy.get(newcomer()))
    eventually(lambda: peer.json("watch", proxy.log, "--once") and peer.client.check(prowler).outcomes == 15)
    assert [peer.client.check(each).outcomes for each in (guesser, victim, bad)] == [15, 0, 10]
    assert [proxy.get(each).status for each in (guesser, prowler, victim)] == [403, 403, 200]


@pytest.mark.parametrize("name", PROXIES)
@pytest.mark.parametrize("fail_open", [False, True])
def test_behind_a_load_balancer(name, fail_open, peer, service):
    good, bad, guesser = newcomer(), offender(peer), newcomer()
    with running(name, peer, service, balanced=True, fail_open=fail_open) as proxy:

        def through(client, claim, path="/"):
            return proxy.get(BALANCER, path, claims(claim) | {"X-Forwarded-For": f"{claim}, {client}"})

        assert through(bad, good).status == 403
        assert through(bad, "not an address").status == 403
        assert through(good, bad).seen("troth-subject") == [good]
        if name != "envoy":  # which counts hops, whoever they are
            assert proxy.get(bad, "/", claims(good)).status == 403
        if not fail_open:
            through(guesser, good, "/status/401")
            watch = ["watch", proxy.log, "--once", "--proxies", BALANCER]
            eventually(lambda: peer.json(*watch) and peer.client.check(guesser).outcomes == 1)
            assert peer.client.check(BALANCER).outcomes == 0


@pytest.mark.parametrize("name", PROXIES)
def test_graded_responses_pass_only_where_they_are_carried_out(name, peer, service, doubtful):
    with running(name, peer, service, context="graded") as proxy:
        assert proxy.get(doubtful, "/?responses=limit", GRADES).status == 403
    with running(name, peer, service, context="graded", responses="limit") as proxy:
        for headers in (GRADES, {"Connection": "troth-response"}):
            assert proxy.get(doubtful, "/", headers).seen("troth-response") == ["limit"]
        assert proxy.get(offender(peer, "graded")).status == 403


@pytest.mark.parametrize("name", PROXIES)
def test_a_misconfigured_proxy_refuses_even_when_failing_open_and_blames_nobody(name, peer, service):
    client = newcomer()
    with running(name, peer, service, fail_open=True, context="misspelt") as proxy:
        assert proxy.get(client).status in (400, 500)
    with running(name, peer, service, fail_open=True, token="wrong") as proxy:
        assert proxy.get(client).status in (401, 500)
        eventually(lambda: client in proxy.log.read_text())
        assert peer.json("watch", proxy.log, "--once")["recorded"] == 0


def test_a_stopped_peer_denies_unless_the_operator_chose_otherwise(peers, service):
    doors = ["--http", f"127.0.0.1:{free_port()}", "--grpc", f"127.0.0.1:{free_port()}"]
    peer = peers.start("peer", *doors)
    good, bad = newcomer(), offender(peer)
    with ExitStack() as stack:
        closed = [stack.enter_context(running(name, peer, service)) for name in PROXIES]
        opened = [stack.enter_context(running(name, peer, service, fail_open=True)) for name in PROXIES]
        for proxy in closed + opened:
            for headers in AWKWARD:
                assert proxy.get(bad, "/?a=%ff&a", headers).status in (400, 403), (proxy.name, list(headers))
            assert proxy.get(good).status == 200

        peer.kill()
        for proxy in closed:
            assert proxy.get(good).status >= 500, proxy.name
        for proxy in opened:
            eventually(lambda proxy=proxy: proxy.get(good).status == 200)
            reply = proxy.get(good, "/", GRADES, b"x" * 1000)
            assert json.loads(reply.body)["size"] == 1000
            assert "mine" not in reply.text
            assert peer.token not in reply.text

        peer = peers.start("peer", *doors)
        for proxy in closed + opened:
            eventually(lambda proxy=proxy: proxy.get(bad).status == 403)


def test_three_hosts_share_what_one_learns(peers, service):
    names = PROXIES[:3]
    ports = {name: f"127.0.0.1:{free_port()}" for name in names}
    hosts = {}
    for name in names:
        others = [f"--peer={peers.id(other)}@{ports[other]}" for other in names if other != name]
        toml = PATIENT_TOML + "share_private = true\n"
        hosts[name] = peers.start(name, "--listen", ports[name], *others, toml=toml, wait=False)
    with ExitStack() as stack:
        first, *rest = (stack.enter_context(running(name, hosts[name], service)) for name in names)
        for name in names[1:]:
            await_connection(hosts[name].client, hosts["nginx"].id)
        guesser, visitor = newcomer(), newcomer()
        for _ in range(30):
            first.get(guesser, "/status/401")
        first.get(visitor)
        eventually(lambda: visitor in first.log.read_text())
        hosts["nginx"].json("watch", first.log, "--once")
        for proxy in (first, *rest):
            assert (proxy.get(guesser).status, proxy.get(visitor).status) == (403, 200), proxy.name
        assert hosts["caddy"].client.check(guesser).rule == "hearsay"
