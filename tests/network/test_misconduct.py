"""Members that are slow, flood or send nonsense, and strangers that only take up room."""

import asyncio
import socket
import time
from contextlib import ExitStack, suppress

import grpc
import psutil
import pytest

import troth
from tests.network.impostors import ScriptedWitness, conversation, evidence
from tests.support import PATIENT, await_connection, contact, eventually, record, states
from troth.addresses import parse_address, parse_contact
from troth.network.answering import MAX_HANDSHAKES_AN_ADDRESS, MAX_QUESTIONS_BYTES, QUESTIONS_A_SECOND
from troth.network.identity import Identity
from troth.network.link import DIALS_AT_ONCE, UNASKED_AT_ONCE
from troth.network.messages import MAX_IN_MESSAGE
from troth.network.pace import Pace
from troth.network.slots import Crowded, Slots
from troth.network.transport import MAX_MESSAGE_BYTES, dial
from troth.v1 import exchange_pb2 as pb
from troth.v1.exchange_pb2_grpc import ExchangeStub
from troth.values import MAX_CONTEXT_BYTES, MAX_SUBJECT_BYTES


def reliability(peer, witness):
    return next(w.reliability for w in peer.witnesses().witnesses if w.witness == witness.id)


def flood(witness):
    for _ in range(2 * UNASKED_AT_ONCE // MAX_IN_MESSAGE):
        yield pb.FromWitness(recommendations=[witness.word("victim") for _ in range(MAX_IN_MESSAGE)])


def padding(_):
    yield from [pb.FromWitness(challenge=bytes(MAX_MESSAGE_BYTES - 9))] * 200


MISCONDUCT = {
    "floods": flood,
    "floods us": padding,
    "bytes": lambda _: [pb.FromWitness(challenge=bytes(MAX_MESSAGE_BYTES))],
    "at once": lambda _: [pb.FromWitness(recommendations=[pb.Signed()] * (MAX_IN_MESSAGE + 1))],
    "unreadable": lambda _: [b"\xff" * 9],
    "subject": lambda w: [pb.FromWitness(recommendations=[w.word("x" * 9999)])],
    "no outcomes could": lambda w: [pb.FromWitness(recommendations=[w.word("other", pb.Evidence(count=7))])],
    "forgot more": lambda _: [pb.FromWitness(forgot=True)],
}


@pytest.mark.parametrize("cause", MISCONDUCT)
def test_a_witness_that_breaks_the_protocol_loses_its_word_and_others_keep_theirs(peers, monkeypatch, cause):
    # Or on a slow machine, the allowance would refill as fast as a flood can be signed and checked.
    monkeypatch.setattr("troth.network.link.UNASKED_A_SECOND", 10)
    rogue = peers.enter_context(ScriptedWitness())
    rogue.answer = lambda question: [rogue.word(question.subject, evidence(bad=9))]
    honest = peers.embed("honest", admit=[peers.id("asker")])
    record(honest, "cheat", "bad", 9)
    asker = peers.embed("asker", peer=[rogue.contact, contact(honest)], policy=PATIENT)
    await_connection(asker, rogue.id, honest.id)
    assert not asker.check("victim").allow

    rogue.send(MISCONDUCT[cause](rogue))
    eventually(lambda: states(asker)[rogue.id] == "muted", timeout=90)
    assert cause in asker.status().problems[0]
    assert reliability(asker, rogue) == 0 < reliability(asker, honest)
    assert asker.check("victim").allow
    assert not asker.check("cheat").allow
    assert rogue.sessions == 1


def test_an_honest_witness_with_much_to_tell_is_not_taken_for_a_flood(peers, monkeypatch):
    monkeypatch.setattr("troth.network.link.UNASKED_AT_ONCE", 2_600)
    witness = peers.embed("witness", admit=[peers.id("asker")])
    unhurried = {"policy": {"deadline": 60}, "limits": {"asks_per_second": 1e6}}
    asker = peers.embed("asker", peer=[contact(witness)], **unhurried)
    await_connection(asker, witness.id)
    subjects = [f"node-{number}" for number in range(3_500)]
    asker.check_many(subjects)
    witness.record_many(troth.Outcome(subject, "bad", weight=9) for subject in subjects)
    eventually(lambda: not any(decision.allow for decision in asker.check_many(subjects).decisions), 120)
    assert states(asker) == {witness.id: "connected"}
    assert asker.witnesses().witnesses[0].asked == len(subjects)


def test_a_slow_witness_is_asked_less_and_less(peers):
    slow = peers.enter_context(ScriptedWitness())
    slow.answer = lambda _: []
    asker = peers.embed(peer=[slow.contact])
    await_connection(asker, slow.id)
    end, checks = time.monotonic() + 2, 0
    while time.monotonic() < end or checks < 20:
        checks += 1
        assert asker.check(f"node-{checks}").allow
    # Its rests double from 0.25 s. A question whose check gave up just before it is merged, but counted.
    assert asker.witnesses().witnesses[0].asked <= 8


def test_a_witness_that_keeps_hanging_up_is_dialled_slowly(peers):
    witness = peers.enter_context(ScriptedWitness())
    witness.hangs_up = True
    began, asker = time.monotonic(), peers.embed(peer=[witness.contact])
    while (elapsed := time.monotonic() - began) < 3:
        asker.check(f"node-{elapsed}")
    eventually(lambda: witness.sessions > 1)
    assert witness.sessions <= DIALS_AT_ONCE + time.monotonic() - began


def questions(number, name="node"):
    return pb.FromAsker(
        questions=[pb.Question(context="default", subject=f"{name}-{n}") for n in range(number)]
    )


LONGEST = pb.Question(context="c" * MAX_CONTEXT_BYTES, subject="s" * MAX_SUBJECT_BYTES, about_witness=True)
NONSENSE = {
    "unreadable": b"\xff" * 9,
    "too many": questions(MAX_IN_MESSAGE + 1),
    "too long": questions(1, "x" * MAX_SUBJECT_BYTES),
    "no context": pb.FromAsker(questions=[pb.Question(subject="node")]),
    "oversized": pb.FromAsker(proof=pb.Signed(payload=bytes(MAX_QUESTIONS_BYTES))),
}


@pytest.mark.parametrize("kind", NONSENSE)
async def test_an_asker_that_sends_nonsense_is_cut_off(peers, kind):
    rogue = peers.enter_context(ScriptedWitness())
    witness = peers.embed(peer=[rogue.contact])
    await_connection(witness, rogue.id)
    async with conversation(contact(witness), rogue.identity) as stream:
        await stream.read()
        await stream.write(pb.FromAsker(questions=[LONGEST] * MAX_IN_MESSAGE))
        assert len((await stream.read()).recommendations) == MAX_IN_MESSAGE
        with pytest.raises((grpc.RpcError, asyncio.InvalidStateError)):
            await stream.write(NONSENSE[kind])
            await stream.read()
    eventually(lambda: witness.status().askers == 0)
    if kind != "oversized":  # gRPC ends that call itself, and does not say why
        assert reliability(witness, rogue) == 0


async def test_askers_that_flood_are_held_to_their_rate_while_others_are_served(peers):
    rogues = [Identity() for _ in range(4)]
    admitted = [peers.id("asker"), *(rogue.id for rogue in rogues)]
    witness = peers.start("witness", toml=f"admit = {admitted}")
    asker = peers.embed("asker", peer=[witness.contact], policy=PATIENT)
    await_connection(asker, witness.id)
    process = psutil.Process(witness.process.pid)
    before, answers = process.memory_info().rss, dict.fromkeys(rogues, 0)

    async def flood(rogue, reads):
        """It connects anew all the time, in the hope of a new allowance."""
        while True:
            async with conversation(witness.contact, rogue) as stream:
                await stream.read()
                for turn in range(7 if reads else 10_000):
                    await stream.write(questions(MAX_IN_MESSAGE, f"{turn}-{'x' * 400}"))
                    if reads:
                        answers[rogue] += len((await stream.read()).recommendations)

    began = time.monotonic()
    floods = asyncio.gather(*(flood(rogue, reads=number > 0) for number, rogue in enumerate(rogues)))
    while (elapsed := time.monotonic() - began) < 4 or not any(answers.values()):
        await asyncio.to_thread(record, witness.client, f"cheat-{elapsed}", "bad", 9)
        assert not (await asyncio.to_thread(asker.check, f"cheat-{elapsed}")).allow
        assert not floods.done()
        await asyncio.sleep(0.1)
    assert floods.cancel()
    with suppress(asyncio.CancelledError):
        await floods
    assert 0 < max(answers.values()) <= QUESTIONS_A_SECOND * (elapsed + 1)
    assert process.memory_info().rss - before < 40e6


async def test_hanging_up_leaves_no_debt_for_others():
    pace = Pace(rate=1, burst=2)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(pace.wait_for(1_000), 0.01)
    assert pace.affords(2)


def test_addresses_in_one_ipv6_network_share_their_slots():
    slots = Slots(an_address=1, in_all=9)
    with slots.held_by("ipv6:%5B2001:db8::1%5D:5000"), slots.held_by("ipv4:192.0.2.1:5000"):
        for crowded in "ipv6:%5B2001:db8::2%5D:5001", "ipv4:192.0.2.1:5001":
            with pytest.raises(Crowded), slots.held_by(crowded):
                pass
        with slots.held_by("ipv6:%5B2001:db8:0:1::1%5D:5000"), slots.held_by("ipv4:192.0.2.2:5000"):
            pass


def test_strangers_cannot_use_up_a_peers_descriptors(peers):
    limit = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh"]
    witness = peers.start("witness", toml=f'admit = ["{peers.id("asker")}"]', prefix=limit)
    asker = peers.embed("asker", peer=[witness.contact], policy=PATIENT)
    await_connection(asker, witness.id)
    process = psutil.Process(witness.process.pid)
    before = process.num_fds()
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(socket.create_connection(parse_address(witness.info["listen"], "listen")))
        eventually(lambda: process.num_fds() > before + 32)
        record(witness.client, "cheat", "bad", 9)
        assert not asker.check("cheat").allow
        assert process.num_fds() <= before + 64 + 4
        eventually(lambda: process.num_fds() <= before + 4)  # it hangs up, although they do not


async def test_handshakes_that_stall_are_capped_and_ended(peers):
    witness = parse_contact(contact(peers.embed()), "witness")

    async def stall():
        async with dial(witness) as (channel, _):
            streams = [ExchangeStub(channel).Converse() for _ in range(4)]

            async def end(stream):
                with suppress(grpc.RpcError):
                    while await stream.read():
                        pass
                return await stream.code()

            return await asyncio.gather(*map(end, streams))

    stalls = await asyncio.gather(*(stall() for _ in range(MAX_HANDSHAKES_AN_ADDRESS // 4 + 4)))
    codes = {code for codes in stalls for code in codes}
    assert codes == {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED}
