"""Seeded fuzzing of both ends of the exchange, and of what a registry lists."""

import asyncio
import math
from contextlib import suppress
from itertools import count

import grpc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.network.fuzzing import FUZZ, damaged, mutated, records, seeded_identity
from tests.network.impostors import ScriptedWitness, conversation, evidence
from tests.support import PATIENT, await_connection, record
from troth.network import link
from troth.network.directory import Directory
from troth.network.identity import Forged, Identity
from troth.network.records import MAX_ADDRESSES, may_be_a_peer, open_record
from troth.v1 import exchange_pb2 as pb
from troth.v1.registry_pb2 import Listing, Member

MEMBER = seeded_identity(1)


@pytest.fixture(autouse=True)
def _no_errors_logged(caplog):
    yield
    errors = [r for r in caplog.get_records("call") if r.levelname == "ERROR" and r.name != "grpc._common"]
    assert errors == []


@settings(FUZZ, max_examples=300)
@given(records(MEMBER))
def test_a_record_is_sound_or_called_forged(signed):
    with suppress(Forged):
        opened = open_record(signed)
        assert opened.id == MEMBER.id
        assert len(opened.addresses) <= MAX_ADDRESSES
        assert all(may_be_a_peer(host) and 0 <= port < 65536 for host, port in opened.addresses)


@settings(FUZZ)
@given(st.lists(st.builds(Member, id=st.just(MEMBER.id) | st.text(), record=records(MEMBER)), max_size=3))
def test_a_registry_can_list_only_what_a_member_signed(tmp_path, entries):
    directory = Directory(
        Identity(), [], None, tmp_path / "members", None, None
    )  # never run, so it dials nobody
    directory._take(Listing(members=entries), (), ())
    assert directory.members.keys() <= {MEMBER.id}


names = st.sampled_from(["default", "cheat", "", "\0", "x" * 600, "::ffff:127.0.0.1"]) | st.text()
questions = st.builds(pb.Question, context=names, subject=names, about_witness=st.booleans())
asks = st.builds(pb.FromAsker, questions=st.lists(questions, max_size=4))


def test_a_witness_answers_or_refuses_whatever_it_is_sent(peers):
    witness = peers.start("witness", toml=f'admit = ["{MEMBER.id}"]')
    record(witness.client, "cheat", "bad", 9)
    last = pb.Question(context="default", subject="the last")
    codes = set()

    async def send(data):
        async with conversation(witness.contact, MEMBER) as stream:
            await stream.read()
            with suppress(grpc.RpcError, asyncio.InvalidStateError):
                await stream.write(data)
                await stream.write(pb.FromAsker(questions=[last]))
                while (
                    pb.Recommendation.FromString((await stream.read()).recommendations[-1].payload).question
                    != last
                ):
                    pass
                return grpc.StatusCode.OK
            return await stream.code()

    @settings(FUZZ, max_examples=120)
    @given(asks | damaged(asks))
    def converse(data):
        codes.add(runner.run(send(data)))

    with asyncio.Runner() as runner:
        converse()
    # INTERNAL is what gRPC makes of our second write, when the refusal overtakes it.
    assert codes - {grpc.StatusCode.INTERNAL} == {grpc.StatusCode.OK, grpc.StatusCode.INVALID_ARGUMENT}
    assert "+00:00 error" not in witness.log.read_text()


@st.composite
def evidences(draw):
    """A true summary with some numbers replaced, so that many are only just plausible."""
    summary = evidence(draw(st.integers(1, 30)), draw(st.integers(0, 30)))
    numbers = [
        f.name for f in pb.Evidence.DESCRIPTOR.fields if f.type == f.TYPE_DOUBLE and f.name != "grades"
    ]
    for name in draw(st.lists(st.sampled_from(numbers), max_size=3)):
        setattr(summary, name, draw(st.floats() | st.sampled_from([0, 5e-324, 9e14, -9e11, 0.9])))
    return draw(mutated(st.just(summary)) | st.just(summary))


def test_no_word_of_a_witness_upsets_a_check(peers, monkeypatch):
    # So that a witness which is muted is back for the next example.
    monkeypatch.setattr(link, "MUTED_FOR", 0)
    monkeypatch.setattr("troth.engine.roster.MUTED_FOR", 0)
    monkeypatch.setattr(link, "_LONGEST_RETRY", 0)
    monkeypatch.setattr(link, "_SHORTEST_RETRY", 0)
    monkeypatch.setattr(link, "DIALS_AT_ONCE", 1e6)
    witness = peers.enter_context(ScriptedWitness())
    asker = peers.embed(peer=[witness.contact], policy=PATIENT | {"ask_cost": 0})
    subjects = (f"node-{number}" for number in count())

    @settings(FUZZ, max_examples=120)
    @given(evidences(), st.booleans())
    def hear(summary, outcome):
        await_connection(asker, witness.id)
        once = iter([summary])
        witness.answer = lambda question: [witness.word(question.subject, next(once, None))]
        decision = asker.check(subject := next(subjects))
        assert 0 <= decision.trust <= 1
        assert all(math.isfinite(word.weight) for word in asker.explain(subject).witnesses)
        asker.record(subject, outcome)
        assert 0 <= asker.witnesses().witnesses[0].reliability <= 1

    hear()
    assert asker.witnesses().witnesses[0].knew > 10
    assert witness.sessions > 10
