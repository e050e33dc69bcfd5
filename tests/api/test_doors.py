"""Every interface of one peer process gives the same verdicts and the same refusals."""

import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import grpc
import httpx
import msgspec
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import troth
from tests.support import record
from troth import types
from troth.addresses import parse_address
from troth.models.evidence import Evidence
from troth.v1 import exchange_pb2
from troth.v1 import local_pb2 as pb
from troth.v1.local_pb2_grpc import LocalStub


@pytest.fixture(scope="module")
def peer(module_peers):
    return module_peers.start()


def verdicts(peer, subject):
    async def asynchronously():
        async with troth.AsyncClient(peer.home) as client:
            return await client.check(subject)

    request = pb.CheckRequest(subject=subject)
    gate = peer.http.get("/v1/gate", headers={"Troth-Subject": subject.encode()})
    with troth.Client(address=peer.info["http"], token=peer.token) as over_tcp:
        return {
            peer.client.check(subject).allow,
            over_tcp.check(subject).allow,
            asyncio.run(asynchronously()).allow,
            peer.http.get("/v1/check", params={"subject": subject}).json()["allow"],
            peer.http.get("/v1/explain", params={"subject": subject}).json()["decision"]["allow"],
            peer.http.post("/v1/choose", json={"subjects": [subject]}).json()["subject"] == subject,
            {200: True, 403: False}[gate.status_code],
            peer.rpc("Check", request).allow,
            peer.rpc("CheckBatch", pb.CheckBatchRequest(checks=[request])).decisions[0].allow,
            *(decision.allow for decision in peer.rpc("CheckStream", iter([request, request]))),
            {0: True, 1: False}[peer.cli("check", subject).returncode],
        }


def test_outcomes_overrides_and_forgiveness_reach_every_door_by_the_next_check(peer):
    subject = "nœud 7&context=x+%41"
    assert verdicts(peer, subject) == {True}
    peer.rpc("Record", pb.RecordRequest(outcomes=[pb.Outcome(subject=subject, outcome="bad")] * 5))
    assert verdicts(peer, subject) == {False}
    peer.cli("allow", subject, "--for", "1h")
    assert verdicts(peer, subject) == {True}
    peer.cli("overrides", "remove", subject)
    assert verdicts(peer, subject) == {False}
    peer.cli("forgive", subject)
    assert verdicts(peer, subject) == {True}
    peer.rpc("Override", pb.OverrideRequest(subject=subject, allow=False))
    assert verdicts(peer, subject) == {False}


GOOD = '{"subject": "first", "outcome": "good"}'


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"subject": "x", "outcome": NaN}', "JSON"),
        ('{"subject": "x", "outcome": "nan"}', "outcome 'nan'"),
        ('{"subject": "x", "outcome": 1.5}', "outcome 1.5"),
        ('{"subject": "x", "outcome": "great"}', "outcome 'great'"),
        ('{"subject": "x", "outcome": "good", "weight": 0}', "weight"),
        ('{"subject": "x", "outcome": "good", "weight": 1e999}', "weight"),
        ('{"subject": "x", "outcome": "good", "time": 1700000000000}', "Unix seconds"),
        ('{"subject": "x", "outcome": "good", "contxt": "a"}', "contxt"),
        ('{"subject": "x", "outcome": "good", "context": ""}', "context is empty"),
        ('{"subject": "", "outcome": "good"}', "subject is empty"),
        (json.dumps({"subject": "x" * 513, "outcome": "good"}), "too long"),
        ('{"subject": "\\ud800", "outcome": "good"}', "JSON"),
        ('{"outcome": "good"}', "subject"),
        ('{"subject": "x", "outcome"', "JSON"),
        (",".join([GOOD] * 10_000), "10000"),
    ],
    ids=lambda value: value[:50],
)
def test_a_bad_outcome_gets_a_clear_error_and_the_batch_stores_nothing(peer, second, cause):
    response = peer.http.post("/v1/outcomes", content=f'{{"outcomes": [{GOOD}, {second}]}}')
    assert response.status_code == 400
    assert cause in response.json()["error"]
    assert peer.client.history("first").outcomes == []


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/check", 400, "subject"),
        ("/v1/check?subject=", 400, "subject is empty"),
        ("/v1/check?subject=a&subject=b", 400, "twice"),
        ("/v1/check?subject=%ff", 400, "UTF-8"),
        ("/v1/check?subject=a&contxt=b", 400, "contxt"),
        ("/v1/gate", 400, "Troth-Subject"),
        ("/v1/outcomes", 405, "POST"),
        ("/v2/check", 404, "/v2/check"),
    ],
)
def test_a_bad_query_gets_a_clear_error(peer, path, status, cause):
    response = peer.http.get(path)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_the_gate_refuses_two_subjects_and_tells_the_denied_nothing(peer):
    assert (
        peer.http.get("/v1/gate", headers=[("Troth-Subject", "a"), ("Troth-Subject", "b")]).status_code == 400
    )
    record(peer.client, "gated", "bad", 9, context="site")
    denial = peer.http.get("/v1/gate?context=site", headers={"Troth-Subject": "gated"})
    assert (denial.status_code, denial.json()) == (403, {"allow": False})
    assert "troth-trust" not in denial.headers


def test_an_oversized_body_is_refused_before_it_is_sent(peer):
    with socket.create_connection(parse_address(peer.info["http"], "http"), timeout=30) as connection:
        head = f"Host: x\r\nAuthorization: Bearer {peer.token}\r\nContent-Length: {2**30}"
        connection.sendall(f"POST /v1/outcomes HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}])
def test_only_healthz_answers_without_the_token(peer, headers):
    with httpx.Client(base_url=peer.http.base_url, headers=headers, trust_env=False) as stranger:
        assert stranger.get("/healthz").status_code == 200
        for path in ("/v1/check?subject=a", "/v1/gate", "/v1/status", "/metrics", "/nowhere"):
            assert stranger.get(path).status_code == 401
        assert stranger.post("/v1/outcomes", content=f'{{"outcomes": [{GOOD}]}}').status_code == 401
    assert peer.client.history("first").outcomes == []


def test_grpc_needs_the_token_and_names_bad_input(peer):
    stub, request = LocalStub(peer.channel), pb.CheckRequest(subject="a")
    for call in (lambda: stub.Check(request), lambda: list(stub.CheckStream(iter([request])))):
        with pytest.raises(grpc.RpcError) as refusal:
            call()
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
    with pytest.raises(grpc.RpcError) as refusal:
        peer.rpc(
            "Record",
            pb.RecordRequest(outcomes=[pb.Outcome(subject="a", outcome="good", weight=float("nan"))]),
        )
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "weight" in refusal.value.details()


def test_grpc_offers_the_rest_of_the_operations(peer):
    peer.rpc("Record", pb.RecordRequest(outcomes=[pb.Outcome(subject="rpc", outcome="0.25", context="c")]))
    assert peer.rpc("Explain", pb.CheckRequest(subject="rpc", context="c")).own.bad == 0.75
    assert peer.rpc("Choose", pb.ChooseRequest(subjects=["rpc"])).subject == "rpc"
    assert peer.rpc("Subjects", pb.SubjectsRequest(context="c")).total == 1
    assert peer.rpc("Forgive", pb.ForgiveRequest(subject="rpc", since=60)).outcomes == 1
    assert peer.rpc("History", pb.HistoryRequest(subject="rpc", context="c")).outcomes[0].forgiven
    assert peer.rpc("Status", pb.Empty()).id == peer.id


def test_grpc_health_and_reflection(peer):
    health = health_pb2_grpc.HealthStub(peer.channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert "troth.v1.Local" in ProtoReflectionDescriptorDatabase(peer.channel).get_services()


def test_the_protos_mirror_the_types():
    mirrored = {name: getattr(types, name) for name in pb.DESCRIPTOR.message_types_by_name}
    for name, message in pb.DESCRIPTOR.message_types_by_name.items():
        assert set(message.fields_by_name) == set(mirrored[name].__struct_fields__), name
        for field in msgspec.structs.fields(mirrored[name]):
            if type(None) in get_args(field.type):
                assert message.fields_by_name[field.name].has_presence, (name, field.name)
    assert tuple(exchange_pb2.Evidence.DESCRIPTOR.fields_by_name) == Evidence.__struct_fields__


def test_a_client_serves_many_threads_and_raises_the_peers_errors(peer):
    subjects = [f"thread-{n}" for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert [decision.subject for decision in pool.map(peer.client.check, subjects)] == subjects
    with pytest.raises(troth.InvalidInput, match="subject is empty"):
        peer.client.check(" ")
    with pytest.raises(troth.InvalidInput, match="Expected `str`, got `null`"):
        peer.client.check(None)
    for call in (peer.client.check, peer.client.deny, lambda subject: peer.client.record(subject, "bad")):
        with pytest.raises(troth.InvalidInput, match="got `bytes`"):
            call(b"node-7")
    with pytest.raises(troth.Unauthorized), troth.Client(peer.home, token="wrong") as client:
        client.status()


async def test_the_async_client_sends_large_and_concurrent_calls(peer):
    async with troth.AsyncClient(peer.home) as client:
        await client.record_many(troth.Outcome("x" * 500, "good") for _ in range(10_000))
        decisions = await asyncio.gather(*(client.check("x" * 500) for _ in range(100)))
    assert {decision.outcomes for decision in decisions} == {10_000}


def test_a_client_outlives_a_restart_in_a_deep_home(peers):
    name = "deep-" + "x" * 120
    peer = peers.start(name)
    with troth.Client(peer.home) as client:
        record(client, "node", "good", 5000)
        peer.kill()
        with pytest.raises(troth.PeerUnavailable, match="troth serve"):
            client.check("node")
        peers.start(name)
        assert client.check("node").outcomes == 5000


def test_the_client_loads_nothing_heavy():
    program = "import sys, troth; troth.Client, troth.AsyncClient; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "troth.client.blocking" in loaded
    assert not loaded & {"numpy", "scipy", "sqlalchemy", "grpc"}


def test_a_grpc_batch_reads_each_checks_own_context(peer):
    peer.client.deny("two-faced", "relay")
    checks = [pb.CheckRequest(subject="two-faced", context=context) for context in ("relay", "")]
    decisions = peer.rpc("CheckBatch", pb.CheckBatchRequest(checks=checks)).decisions
    assert [(each.context, each.allow) for each in decisions] == [("relay", False), ("default", True)]
