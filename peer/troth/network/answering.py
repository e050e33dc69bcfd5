"""The witness's side of the exchange: admit members, answer them, and warn them when our view changes."""

import asyncio
import os
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import grpc
from msgspec import msgpack

from troth.errors import InvalidInput
from troth.models.evidence import Evidence, sharply_changed
from troth.network.host import Host
from troth.network.identity import Forged, Identity, PublicKey
from troth.network.messages import MAX_IN_MESSAGE, Topic, evidence_to_wire, topic_from_wire, topic_to_wire
from troth.network.pace import Pace
from troth.network.transport import HANDSHAKE_TIMEOUT
from troth.v1 import exchange_pb2 as pb

MAX_ASKERS = 256
MAX_HANDSHAKES_AN_ADDRESS = 64
MAX_SUBSCRIPTIONS = 400_000
"""Shared evenly among the askers. Past its share, an asker's oldest questions get no more warnings."""
QUESTIONS_A_SECOND = 2_000
QUESTIONS_A_SECOND_IN_ALL = 6_000
WARNING_INTERVAL = 0.05

Stream = grpc.aio.ServicerContext[pb.FromAsker, pb.FromWitness]

_told = msgpack.Decoder(Evidence)


class Membership(Protocol):
    def admits(self, peer_id: str) -> bool: ...

    def knows_well(self, peer_id: str) -> bool:
        """Named by the operator, or proven: there is always room for such a peer."""

    async def meet(self, peer_id: str) -> None:
        """Someone has proved this ID. Look it up if it is not known yet."""


class _Session:
    def __init__(self, asker: str, challenge: bytes, stream: Stream) -> None:
        self.asker = asker
        self.challenge = challenge
        self.stream = stream
        self.sequence = 0
        self.told: OrderedDict[Topic, tuple[float, bytes]] = OrderedDict()
        """When each question was last asked, and what we last said; oldest first."""
        self.changed: set[Topic] = set()
        self.wake = asyncio.Event()
        self.writing = asyncio.Lock()
        self.pace = Pace(QUESTIONS_A_SECOND, QUESTIONS_A_SECOND)
        self.ended: asyncio.Future[tuple[grpc.StatusCode, str]] = asyncio.get_running_loop().create_future()

    def end(self, code: grpc.StatusCode, why: str) -> None:
        if not self.ended.done():
            self.ended.set_result((code, why))


_NOT_A_MEMBER = (
    grpc.StatusCode.PERMISSION_DENIED,
    "it does not count this peer as a member: name this peer there with --peer, or join the same registry",
)


class Answering:
    def __init__(
        self, identity: Identity, host: Host, membership: Membership, subscription_ttl: float
    ) -> None:
        self._identity = identity
        self._host = host
        self._membership = membership
        self._ttl = subscription_ttl
        self.sessions: dict[str, _Session] = {}
        self._changed: set[Topic] = set()
        self._handshakes: Counter[str] = Counter()
        self._handshake_pace = Pace(200, 400)
        self._pace = Pace(QUESTIONS_A_SECOND_IN_ALL, QUESTIONS_A_SECOND_IN_ALL)

    def changed(self, topics: Iterable[Topic]) -> None:
        """Our evidence on these has changed. Warnings are gathered briefly, so that a burst sends one."""
        if self.sessions:
            if not self._changed:
                asyncio.get_running_loop().call_later(WARNING_INTERVAL, self._fan_out)
            self._changed.update(topics)

    def expel_strangers(self) -> None:
        for session in self.sessions.values():
            if not self._membership.admits(session.asker):
                session.end(*_NOT_A_MEMBER)

    def end_sessions(self) -> None:
        for session in self.sessions.values():
            session.end(grpc.StatusCode.UNAVAILABLE, "it is shutting down")

    async def Converse(self, _: Any, stream: Stream) -> None:
        challenge = os.urandom(16)
        try:
            with self._handshake_slot(stream.peer().rpartition(":")[0]):
                async with asyncio.timeout(HANDSHAKE_TIMEOUT):
                    asker = await self._identify(stream, challenge)
        except TimeoutError:
            await stream.abort(grpc.StatusCode.UNAVAILABLE, "the handshake did not finish in time")
        except Forged:
            await stream.abort(grpc.StatusCode.UNAUTHENTICATED, "the proof of identity is not valid")
        if not self._membership.admits(asker):
            await stream.abort(*_NOT_A_MEMBER)

        session = _Session(asker, challenge, stream)
        if earlier := self.sessions.get(asker):
            session.pace = earlier.pace
            earlier.end(grpc.StatusCode.ABORTED, "another process with this peer's key connected")
        elif len(self.sessions) >= MAX_ASKERS and not self._membership.knows_well(asker):
            await stream.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, f"it answers {MAX_ASKERS} peers already")
        self.sessions[asker] = session
        tasks = [asyncio.create_task(self._answer(session)), asyncio.create_task(self._warn(session))]
        for task in tasks:
            task.add_done_callback(lambda _: session.end(grpc.StatusCode.CANCELLED, "the stream closed"))
        try:
            code, why = await session.ended
        finally:
            if self.sessions.get(asker) is session:
                del self.sessions[asker]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        await stream.abort(code, why)

    @contextmanager
    def _handshake_slot(self, source: str) -> Iterator[None]:
        if self._handshakes[source] >= MAX_HANDSHAKES_AN_ADDRESS:
            raise TimeoutError
        self._handshakes[source] += 1
        try:
            yield
        finally:
            self._handshakes -= Counter([source])

    async def _identify(self, stream: Stream, challenge: bytes) -> str:
        await self._handshake_pace.spend(1)
        await stream.write(pb.FromWitness(challenge=challenge))
        message = await stream.read()
        if not isinstance(message, pb.FromAsker):
            raise Forged("no proof")
        key = PublicKey.of_signer(message.proof)
        proof = key.open(message.proof, pb.Proof)
        if (proof.asker, proof.witness, proof.challenge) != (key.id, self._identity.id, challenge):
            raise Forged("the proof was made for another session")
        await self._membership.meet(key.id)
        return key.id

    async def _answer(self, session: _Session) -> None:
        async with session.writing:
            await session.stream.write(pb.FromWitness())
        while isinstance(message := await session.stream.read(), pb.FromAsker):
            try:
                if len(message.questions) > MAX_IN_MESSAGE:
                    raise InvalidInput(f"a message may hold at most {MAX_IN_MESSAGE} questions")
                topics = [topic_from_wire(question) for question in message.questions]
            except InvalidInput as error:
                return session.end(grpc.StatusCode.INVALID_ARGUMENT, str(error))
            cost = len(topics) + 1 + message.ByteSize() // 1024
            await session.pace.spend(cost)
            await self._pace.spend(cost)
            await self._tell(session, topics, asked=True)
        return None

    def _fan_out(self) -> None:
        changed, self._changed = self._changed, set()
        for session in self.sessions.values():
            if subscribed := session.told.keys() & changed:
                session.changed |= subscribed
                session.wake.set()

    async def _warn(self, session: _Session) -> None:
        while await session.wake.wait():
            session.wake.clear()
            topics = [session.changed.pop() for _ in range(min(len(session.changed), MAX_IN_MESSAGE))]
            await self._tell(session, topics, asked=False)
            await asyncio.sleep(0)
            if session.changed:
                session.wake.set()

    async def _tell(self, session: _Session, topics: list[Topic], *, asked: bool) -> None:
        # Numbers are handed out and sent under one lock, so that they arrive in order.
        async with session.writing:
            if not self._membership.admits(session.asker):
                return session.end(*_NOT_A_MEMBER)
            now = self._host.now()
            with self._host.lock:
                views = [self._host.engine.recommend(session.asker, *topic, now) for topic in topics]
            signed = []
            for topic, view in zip(topics, views, strict=True):
                if asked:
                    session.told[topic] = (now, msgpack.encode(view))
                    session.told.move_to_end(topic)
                elif (told := session.told.get(topic)) and sharply_changed(_told.decode(told[1]), view):
                    session.told[topic] = (told[0], msgpack.encode(view))
                else:
                    continue
                signed.append(self._sign(session, topic, view, now))
            self._trim(session, now)
            if signed:
                await session.stream.write(pb.FromWitness(recommendations=signed))
        return None

    def _sign(self, session: _Session, topic: Topic, view: Evidence, now: float) -> pb.Signed:
        session.sequence += 1
        recommendation = pb.Recommendation(
            witness=self._identity.id,
            asker=session.asker,
            challenge=session.challenge,
            sequence=session.sequence,
            question=topic_to_wire(topic),
            evidence=evidence_to_wire(view, now),
        )
        return self._identity.sign(recommendation, with_key=False)

    def _trim(self, session: _Session, now: float) -> None:
        told, share = session.told, MAX_SUBSCRIPTIONS // max(len(self.sessions), 1)
        while told and (len(told) > share or next(iter(told.values()))[0] + self._ttl < now):
            session.changed.discard(told.popitem(last=False)[0])
