"""What a dishonest party sends changes nothing, and tells it nothing."""

import grpc
import pytest

from tests.network.impostors import ScriptedWitness, conversation, evidence
from tests.support import PATIENT, await_connection, contact, eventually, record, states
from troth.network.identity import Identity
from troth.v1 import exchange_pb2 as pb

DAMNING = evidence(bad=9)


@pytest.fixture
def witness(peers):
    return peers.enter_context(ScriptedWitness())


@pytest.fixture
def asker(peers, witness):
    peer = peers.embed(peer=[witness.contact], policy=PATIENT)
    await_connection(peer, witness.id)
    assert peer.check("victim").asked == 1
    return peer


def test_a_true_warning_is_heeded(witness, asker):
    witness.push(witness.word("victim", DAMNING))
    eventually(lambda: not asker.check("victim").allow)


def altered(witness):
    signed = witness.word("victim", evidence(good=9))
    word = pb.Recommendation.FromString(signed.payload)
    word.evidence.CopyFrom(DAMNING)
    return pb.Signed(payload=word.SerializeToString(), signature=signed.signature)


FORGERIES = {
    "signed by another key": lambda w: w.word("victim", DAMNING, signer=Identity()),
    "altered after signing": altered,
    "unsigned": lambda w: pb.Signed(payload=w.word("victim", DAMNING).payload),
    "in another witness's name": lambda w: w.word("victim", DAMNING, witness="b" * 32),
    "made for another asker": lambda w: w.word("victim", DAMNING, asker="b" * 32),
    "from another session": lambda w: w.word("victim", DAMNING, challenge=b"an earlier one"),
}


@pytest.mark.parametrize("forge", FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_changes_nothing(witness, asker, forge):
    before = asker.check("victim").trust
    witness.push(forge(witness))
    eventually(lambda: states(asker)[witness.id] == "muted")
    assert asker.subjects(denied=True).total == 0
    assert asker.events(0).events == []
    assert asker.check("victim").trust == before


def test_an_older_word_cannot_replace_a_newer_one(witness, asker):
    older, newer = witness.word("victim", DAMNING), witness.word("victim", evidence(good=9))
    witness.push(newer, older)
    eventually(lambda: states(asker)[witness.id] == "muted")
    assert asker.events(0).events == []
    assert asker.check("victim").allow


def test_an_unasked_for_word_changes_nothing(witness, asker):
    witness.push(witness.word("bystander", DAMNING), witness.word("victim", DAMNING))
    eventually(lambda: not asker.check("victim").allow)  # so the word before it has been read too
    assert asker.check("bystander").allow


@pytest.mark.parametrize("field", ["good", "bad", "last", "fast_bad", "slow_bad"])
@pytest.mark.parametrize("number", [float("nan"), float("inf"), -1e13])
def test_absurd_evidence_is_not_believed(witness, asker, field, number):
    absurd = evidence(bad=9)
    setattr(absurd, field, number)
    witness.answer = lambda question: [witness.word(question.subject, absurd)]
    assert asker.check("other").allow
    assert not any(word.weight for word in asker.explain("other").witnesses)


MEMBER = Identity()


@pytest.mark.parametrize(
    ("identity", "changes", "code"),
    [
        (Identity(), {}, grpc.StatusCode.PERMISSION_DENIED),
        (Identity(), {"asker": MEMBER.id}, grpc.StatusCode.UNAUTHENTICATED),
        (MEMBER, {"witness": "b" * 32}, grpc.StatusCode.UNAUTHENTICATED),
        (MEMBER, {"challenge": b"an earlier one"}, grpc.StatusCode.UNAUTHENTICATED),
    ],
    ids=["a stranger", "claiming a member's ID", "a relayed proof", "a replayed proof"],
)
async def test_only_a_members_own_proof_opens_the_stream(peers, identity, changes, code):
    witness = peers.embed(admit=[MEMBER.id])
    record(witness, "cheat", "bad", 9)
    async with conversation(contact(witness), identity, **changes) as stream:
        with pytest.raises(grpc.RpcError) as refusal:
            await stream.read()
        assert refusal.value.code() == code

    async with conversation(contact(witness), MEMBER) as stream:
        await stream.read()
        await stream.write(pb.FromAsker(questions=[pb.Question(context="default", subject="cheat")]))
        [signed] = (await stream.read()).recommendations
        assert pb.Recommendation.FromString(signed.payload).evidence.bad == 9
