"""Who gets what from the console, without a browser."""

import random
import time

import httpx
import pytest

from tests.support import PATIENT_TOML, await_connection, contact, record, run
from troth import Outcome
from troth.api.console.passes import LIFETIMES, Passes
from troth.operations import OPERATIONS
from troth.turns import sorted_slice

READS = ["status", "subjects", "subject?subject=alice", "witnesses", "overrides", "recent", "changes"]


@pytest.fixture(scope="module")
def peer(module_peers):
    witness = module_peers.embed("witness", admit=[module_peers.id("peer")])
    record(witness, "stranger", "bad", 20)
    peer = module_peers.start("peer", "--peer", contact(witness), toml=PATIENT_TOML)
    await_connection(peer.client, witness.id)
    record(peer.client, "alice", "good", 5)
    return peer


@pytest.fixture
def visitor(peer):
    with httpx.Client(base_url=peer.http.base_url, trust_env=False, timeout=60) as client:
        yield client


def test_without_the_token_there_is_a_form_and_no_data(peer, visitor):
    page = visitor.get("/console")
    assert page.status_code == 401
    assert 'id="sign-in"' in page.text and peer.id not in page.text
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert visitor.get("/console", params={"token": peer.token}).status_code == 401
    assert visitor.post("/console/sign-in").status_code == 401
    for read in READS:
        for headers in ({}, {"Troth-Pass": "1.2.3"}, {"Authorization": "Bearer wrong"}):
            assert visitor.get(f"/console/data/{read}", headers=headers).status_code == 401


def test_the_token_opens_everything(peer):
    assert peer.http.get("/console/", follow_redirects=True).status_code == 200
    assert {peer.http.get(f"/console/data/{read}").status_code for read in READS} == {200}
    assert "limit" in peer.http.get("/console/data/subjects?limit=0").json()["error"]


def test_a_key_reads_the_console_and_nothing_else(peer, visitor):
    answer = peer.http.post("/console/sign-in")
    assert "set-cookie" not in answer.headers
    key = answer.json()["key"]
    visitor.headers["Troth-Pass"] = key
    assert {visitor.get(f"/console/data/{read}").status_code for read in READS} == {200}
    visitor.headers["Authorization"] = f"Bearer {key}"
    assert {visitor.request(op.method, op.path).status_code for op in OPERATIONS.values()} == {401}
    assert visitor.post("/console/sign-in").status_code == 401, "a key must not renew itself"


def test_passes_expire_and_serve_one_purpose(monkeypatch):
    passes = Passes("one token")
    ticket, late, key = passes.issue("ticket"), passes.issue("ticket"), passes.issue("key")
    assert not passes.admits(ticket) and not Passes("another token").admits(key)
    assert passes.spend(ticket) and not passes.spend(ticket)
    restarted = Passes("one token")
    assert restarted.admits(key) and not restarted.spend(ticket)

    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + LIFETIMES["ticket"] + 1)
    assert passes.admits(key) and not passes.spend(late)
    monkeypatch.setattr(time, "time", lambda: now + LIFETIMES["key"] + 1)
    assert not passes.admits(key)


def test_looking_changes_nothing(peer):
    def state():
        client = peer.client
        return client.witnesses(), client.recent().decisions, client.status().recommendations

    before = state()
    looked = peer.http.get("/console/data/subject?subject=stranger").json()
    assert looked["explanation"]["witnesses"] == []
    assert peer.http.get("/console/data/subject?subject=alice&context=typo").status_code == 400
    assert state() == before
    assert peer.client.explain("stranger").witnesses, "an ordinary explanation would have asked"


def test_the_command_says_when_there_is_no_port(peers):
    peers.embed("closed")
    result = run("console", "--home", peers.home("closed"))
    assert (result.returncode, result.stdout) == (2, "")
    assert "--http" in result.stderr


@pytest.mark.parametrize(("start", "stop"), [(0, 50), (990, 1010), (-30, 20), (-90, -40), (2490, 2600)])
async def test_a_slice_is_that_of_the_whole_order(start, stop):
    names = [str(number) for number in random.Random(1).sample(range(10**6), 2500)]
    assert await sorted_slice(names, start, stop) == sorted(names)[max(start, 0) : max(stop, 0)]


def test_pages_run_on_across_contexts(peers):
    peer = peers.embed()
    everyone = [(context, f"Node-{number:03}") for context in "ab" for number in range(70)]
    peer.record_many(Outcome(name, name[-1] != "7", context, weight=9) for context, name in everyone[::-1])

    def paged(**filters):
        pages = [peer.subjects(offset=offset, limit=9, **filters) for offset in range(0, 150, 9)]
        return [(row.context, row.subject) for page in pages for row in page.subjects]

    assert paged() == everyone
    assert paged(search="node-01") == [row for row in everyone if "-01" in row[1]]
    assert paged(denied=True) == [row for row in everyone if row[1].endswith("7")]
