"""Envoy's door through the official stubs, AuthZEN, and the gate's reading of forwarded addresses."""

import grpc
import pytest
from envoy.service.auth.v3 import external_auth_pb2 as official
from envoy.service.auth.v3.external_auth_pb2_grpc import AuthorizationStub

from tests.support import record


@pytest.fixture(scope="module", autouse=True)
def _offenders(peer):
    for subject in ("203.0.113.9", "spiffe://site/bad", "mallory"):
        record(peer.client, subject, "bad", 10)


def envoy(peer, address="", principal="", headers=None, token=None, **extensions):
    source = {"address": {"socket_address": {"address": address, "port_value": 1}}, "principal": principal}
    http = {"headers": headers, "path": "/?context=other"}
    request = official.CheckRequest(
        attributes={"source": source, "request": {"http": http}, "context_extensions": extensions}
    )
    return AuthorizationStub(peer.channel).Check(
        request, metadata=[("authorization", f"Bearer {token or peer.token}")]
    )


def added(reply):
    assert reply.status.code == 0
    assert all(each.append_action == each.OVERWRITE_IF_EXISTS_OR_ADD for each in reply.ok_response.headers)
    return {each.header.key: each.header.value for each in reply.ok_response.headers}


def test_envoy_judges_the_source_address_whatever_the_headers_say(peer):
    claim = dict.fromkeys(["troth-subject", "x-forwarded-for"], "203.0.113.1")
    for address in ("203.0.113.9", "::ffff:203.0.113.9"):
        denial = envoy(peer, address, "spiffe://site/good", claim)
        assert (denial.status.code, denial.denied_response.status.code) == (7, 403)
        assert not denial.denied_response.body
    allowed = envoy(peer, "203.0.113.2", "spiffe://site/bad", claim)
    assert added(allowed)["troth-subject"] == "203.0.113.2"
    assert allowed.ok_response.headers_to_remove == ["troth-response"]
    assert envoy(peer, "203.0.113.9", context="other").status.code == 0


def test_envoy_judges_the_principal_when_told_to(peer):
    assert envoy(peer, "203.0.113.1", "spiffe://site/bad", subject="principal").status.code == 7
    assert envoy(peer, "203.0.113.9", "spiffe://site/good", subject="principal").status.code == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"token": "wrong"}, "wrong token"),
        ({"subject": "principal"}, "no principal"),
        ({"subject": "header"}, "no header"),
        ({"subject": "cookie"}, "subject must be"),
        ({"subject": "principal", "principal": "x" * 600}, "too long"),
        ({"context": "misspelt"}, "not listed"),
        ({"contxt": "other"}, "contxt"),
        ({"address": ""}, "no address"),
    ],
)
def test_envoy_gets_every_error_as_a_denial(peer, fault, cause):
    reply = envoy(peer, **{"address": "203.0.113.1"} | fault)
    assert reply.status.code != 0
    assert cause in reply.status.message
    assert reply.denied_response.status.code == 500


def test_envoy_is_denied_without_a_token_or_a_message(peer):
    call = peer.channel.unary_unary(
        "/envoy.service.auth.v3.Authorization/Check", None, official.CheckResponse.FromString
    )
    assert call(b"").status.code == grpc.StatusCode.UNAUTHENTICATED.value[0]
    garbled = call(b"\xff\xff", metadata=[("authorization", f"Bearer {peer.token}")])
    assert garbled.status.code == grpc.StatusCode.INVALID_ARGUMENT.value[0]


def test_envoy_passes_only_listed_responses(peer, doubtful):
    assert envoy(peer, doubtful, context="graded", responses="challenge").status.code == 7
    assert added(envoy(peer, doubtful, context="graded", responses="a,limit"))["troth-response"] == "limit"


def user(name):
    return {"subject": {"type": "user", "id": name}}


REST = {"action": {"name": "default"}, "resource": {"type": "page", "id": "/"}}


@pytest.mark.parametrize("path", ["/access/v1/evaluation", "/access/v1/evaluations"])
def test_authzen_agrees_with_check(peer, path):
    for name, allow in (("alice", True), ("mallory", False)):
        reply = peer.http.post(path, json=user(name) | REST | {"new": 1}, headers={"X-Request-ID": "r1"})
        assert (reply.status_code, reply.headers["X-Request-ID"]) == (200, "r1")
        assert reply.json()["decision"] is allow
        assert reply.json()["context"]["reason"] == peer.client.check(name).reason
    reply = peer.http.post(
        path, json=user("alice") | REST, headers={"Authorization": "", "X-Request-ID": "r1"}
    )
    assert (reply.status_code, reply.headers["X-Request-ID"]) == (401, "r1")


@pytest.mark.parametrize(
    "body",
    [
        REST,
        user("alice") | {"action": REST["action"]},
        user("") | REST,
        user(7) | REST,
        REST | {"subject": {"id": "alice"}},
        user("alice") | REST | {"action": {"name": "misspelt"}},
        user("alice") | REST | {"evaluations": [{}] * 10_001},
        user("alice") | REST | {"options": {"evaluations_semantic": "any"}},
        [],
    ],
)
def test_authzen_refuses_a_faulty_request(peer, body):
    reply = peer.http.post("/access/v1/evaluations", json=body, headers={"X-Request-ID": "r2"})
    assert (reply.status_code, reply.headers["X-Request-ID"], list(reply.json())) == (400, "r2", ["error"])


@pytest.mark.parametrize(
    ("semantic", "names", "decisions"),
    [
        ("execute_all", ["alice", "", "mallory", "bob"] * 100, [True, False, False, True] * 100),
        ("deny_on_first_deny", ["alice", "mallory", "bob"], [True, False]),
        ("permit_on_first_permit", ["mallory", "", "alice", "bob"], [False, False, True]),
    ],
)
def test_authzen_batches(peer, semantic, names, decisions):
    batch = {"evaluations": list(map(user, names)), "options": {"evaluations_semantic": semantic}}
    answers = peer.http.post("/access/v1/evaluations", json=user("mallory") | REST | batch).json()
    assert [answer["decision"] for answer in answers["evaluations"]] == decisions


def test_authzen_passes_only_listed_responses(peer, doubtful):
    for listed in ([], ["limit"]):
        body = user(doubtful) | REST | {"action": {"name": "graded"}, "context": {"responses": listed}}
        answer = peer.http.post("/access/v1/evaluation", json=body).json()
        assert (answer["decision"], answer["context"]["response"]) == (bool(listed), "limit")


def test_authzen_discovery_names_endpoints_that_answer(peer):
    found = peer.http.get("/.well-known/authzen-configuration").json()
    assert found.pop("policy_decision_point") == f"http://{peer.info['http']}"
    assert [peer.http.post(url, json=user("a") | REST).status_code for url in found.values()] == [200, 200]


@pytest.mark.parametrize(
    ("chain", "proxies", "subject"),
    [
        ("192.0.2.1, 192.0.2.2", "", "192.0.2.2"),
        ("junk, 192.0.2.2:80, ::ffff:10.0.0.1,10.0.0.2", "10.0.0.0/8", "192.0.2.2"),
        ("[2001:db8::1]:80, fd00::1", "10.0.0.1,fd00::/8", "2001:db8::1"),
        ("10.0.0.1, 10.0.0.2", "10.0.0.0/8", "10.0.0.1"),
        ("192.0.2.1, junk, 10.0.0.1", "10.0.0.1", None),
        ("192.0.2.1", "balancer", None),
    ],
)
def test_the_gate_reads_a_forwarded_chain_from_the_right(peer, chain, proxies, subject):
    headers = {"X-Forwarded-For": chain, "Troth-Subject": "mallory"}
    reply = peer.http.get(f"/v1/gate?subject=forwarded&proxies={proxies}", headers=headers)
    assert (reply.status_code, reply.headers.get("Troth-Subject")) == (200 if subject else 400, subject)
