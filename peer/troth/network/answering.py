"""The witness's side of the exchange: admit members, answer them, and warn them when our view changes."""

import asyncio
import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Protocol

import grpc
from google.protobuf.message import DecodeError

from troth.errors import InvalidInput
from troth.models.evidence import Evidence
from troth.network.host import Host
from troth.network.identity import Forged, Identity, PublicKey
from troth.network.messages import (
    CHALLENGE_BYTES,
    MAX_IN_MESSAGE,
    WARNINGS_A_SECOND,
    Topic,
    evidence_to_wire,
    topic_from_wire,
    topic_to_wire,
)
from troth.network.pace import Pace
from troth.network.slots import Crowded, Slots
from troth.network.subscriptions import Subscriptions
from troth.network.transport import HANDSHAKE_TIMEOUT
from troth.v1 import exchange_pb2 as pb

MAX_ASKERS = 256
MAX_CONNECTIONS = 1_024
MAX_HANDSHAKES = 512
MAX_HANDSHAKES_AN_ADDRESS = 64
HANDSHAKES_A_SECOND = 200
MAX_QUESTIONS_BYTES = 192 * 1024
"""Room for a full message of the longest names."""
MAX_SUBSCRIPTIONS = 400_000
"""Past this, the asker with the most loses its older half, and is told so."""
QUESTIONS_A_SECOND = 2_000
QUESTIONS_A_SECOND_IN_ALL = 4_000
LIGHT_QUESTIONS_A_SECOND = 20
"""An asker within this never queues behind those who ask more."""
WARNING_INTERVAL = 0.05
_BYTES_A_QUESTION = 1_024
"""Bulk is charged as questions are, so that padding is not free."""

Stream = grpc.aio.ServicerContext[pb.FromAsker, pb.FromWitness]


class Membership(Protocol):
    def admits(self, peer_id: str) -> bool: ...

    def knows_well(self, peer_id: str) -> bool:
        """Named by the operator, or proven: there is always room for such a peer."""

    async def meet(self, peer_id: str) -> None:
        """Someone has proved this ID. Look it up if it is not known yet."""


class _Allowance:
    """It outlasts a session, so that connecting again gains nothing."""

    def __init__(self, _asker: str) -> None:
        self.questions = Pace(QUESTIONS_A_SECOND, QUESTIONS_A_SECOND)
        self.light = Pace(LIGHT_QUESTIONS_A_SECOND, 10 * LIGHT_QUESTIONS_A_SECOND)
        self.warnings = Pace(WARNINGS_A_SECOND, 4 * WARNINGS_A_SECOND)


class _Session:
    def __init__(self, proof: pb.Proof, stream: Stream, allowance: _Allowance) -> None:
        self.asker = proof.asker
        self.challenge = proof.challenge
        self.stream = stream
        self.allowance = allowance
        self.sequence = 0
        self.subscriptions = Subscriptions(proof.hold_seconds)
        self.changed: set[Topic] = set()
        self.forgot = False
        """Whether it has yet to be told that some of its subscriptions were dropped."""
        self.wake = asyncio.Event()
        self.writing = asyncio.Lock()
        self.ended: asyncio.Future[tuple[grpc.StatusCode, str]] = asyncio.get_running_loop().create_future()

    def end(self, code: grpc.StatusCode, why: str) -> None:
        if not self.ended.done():
            self.ended.set_result((code, why))


_NOT_A_MEMBER = (
    grpc.StatusCode.PERMISSION_DENIED,
    "it does not count this peer as a member: name this peer there with --peer, or join the same registry",
)


class Answering:
    def __init__(self, identity: Identity, host: Host, membership: Membership) -> None:
        self._identity = identity
        self._host = host
        self._membership = membership
        self.sessions: dict[str, _Session] = {}
        self._changed: set[Topic] = set()
        self._handshakes = Slots(MAX_HANDSHAKES_AN_ADDRESS, MAX_HANDSHAKES)
        self._handshake_pace = Pace(HANDSHAKES_A_SECOND, 2 * HANDSHAKES_A_SECOND)
        self._allowance = lru_cache(4 * MAX_ASKERS)(_Allowance)
        self._pace = Pace(QUESTIONS_A_SECOND_IN_ALL, QUESTIONS_A_SECOND_IN_ALL)
        self._uncounted = 0

    def changed(self, topics: Iterable[Topic]) -> None:
        """Our evidence on these has changed. Warnings are gathered briefly, so that a burst sends one."""
        if self.sessions:
            idle = not self._changed
            self._changed.update(topics)
            if idle and self._changed:
                asyncio.get_running_loop().call_later(WARNING_INTERVAL, self._fan_out)

    def expel_strangers(self) -> None:
        for session in self.sessions.values():
            if not self._membership.admits(session.asker):
                session.end(*_NOT_A_MEMBER)

    def end_sessions(self) -> None:
        for session in self.sessions.values():
            session.end(grpc.StatusCode.UNAVAILABLE, "it is shutting down")

    async def Converse(self, _: Any, stream: Stream) -> None:
        try:
            with self._handshakes.held_by(stream.peer()):
                async with asyncio.timeout(HANDSHAKE_TIMEOUT):
                    proof = await self._identify(stream)
        except Crowded:
            await stream.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "too many callers are shaking hands")
        except TimeoutError:
            await stream.abort(grpc.StatusCode.UNAVAILABLE, "the handshake did not finish in time")
        except (Forged, DecodeError):
            await stream.abort(grpc.StatusCode.UNAUTHENTICATED, "the proof of identity is not valid")
        if not self._membership.admits(asker := proof.asker):
            await stream.abort(*_NOT_A_MEMBER)

        if earlier := self.sessions.get(asker):
            earlier.end(grpc.StatusCode.ABORTED, "another process with this peer's key connected")
        elif len(self.sessions) >= MAX_ASKERS and not self._membership.knows_well(asker):
            await stream.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, f"it answers {MAX_ASKERS} peers already")
        session = self.sessions[asker] = _Session(proof, stream, self._allowance(asker))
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
            session.subscriptions.expire(float("inf"))  # an asker that does not read can hold up the abort
        await stream.abort(code, why)

    async def _identify(self, stream: Stream) -> pb.Proof:
        await self._handshake_pace.wait_for(1)
        await stream.write(pb.FromWitness(challenge=(challenge := os.urandom(CHALLENGE_BYTES))))
        message = await stream.read()
        if not isinstance(message, pb.FromAsker):
            raise Forged("no proof")
        key = PublicKey.of_signer(message.proof)
        proof = key.open(message.proof, pb.Proof)
        if (proof.asker, proof.witness, proof.challenge) != (key.id, self._identity.id, challenge):
            raise Forged("the proof was made for another session")
        if not 0 < proof.hold_seconds < float("inf"):
            raise Forged("the proof does not say for how long answers are held")
        await self._membership.meet(key.id)
        return proof

    async def _answer(self, session: _Session) -> None:
        async with session.writing:
            await session.stream.write(pb.FromWitness())  # the welcome
        while True:
            try:
                if not isinstance(message := await session.stream.read(), pb.FromAsker):
                    return None
                if len(message.questions) > MAX_IN_MESSAGE:
                    raise InvalidInput(f"a message may hold at most {MAX_IN_MESSAGE} questions")
                topics = [topic_from_wire(question) for question in message.questions]
            except (InvalidInput, DecodeError) as error:
                with self._host.lock:
                    self._host.engine.mute(session.asker, self._host.now())
                return session.end(grpc.StatusCode.INVALID_ARGUMENT, str(error))
            cost = len(topics) + 1 + message.ByteSize() // _BYTES_A_QUESTION
            await session.allowance.questions.wait_for(cost)
            if not session.allowance.light.affords(cost):
                await self._pace.wait_for(cost)
            await self._tell(session, topics, asked=True)
            self._make_room(len(topics))

    def _make_room(self, added: int) -> None:
        """Keep to MAX_SUBSCRIPTIONS. Counting visits every session, so it waits for a message's worth."""
        self._uncounted += added
        if self._uncounted >= MAX_IN_MESSAGE:
            self._uncounted, now = 0, self._host.now()
            for session in self.sessions.values():
                session.subscriptions.expire(now)
            if sum(len(session.subscriptions) for session in self.sessions.values()) > MAX_SUBSCRIPTIONS:
                largest = max(self.sessions.values(), key=lambda session: len(session.subscriptions))
                largest.subscriptions.shed()
                largest.forgot = True
                largest.wake.set()

    def _fan_out(self) -> None:
        changed, self._changed = {hash(topic): topic for topic in self._changed}, set()
        for session in self.sessions.values():
            session.changed.update(session.subscriptions.among(changed))
            if session.changed:
                session.wake.set()

    async def _warn(self, session: _Session) -> None:
        while True:
            await session.wake.wait()
            session.wake.clear()
            topics = [session.changed.pop() for _ in range(min(len(session.changed), MAX_IN_MESSAGE))]
            sent = await self._tell(session, topics, asked=False)
            await session.allowance.warnings.wait_for(sent)
            await asyncio.sleep(0)  # neither waits if there was nothing to send, and checks must get a turn
            if session.changed:
                session.wake.set()

    async def _tell(self, session: _Session, topics: list[Topic], *, asked: bool) -> int:
        """Returns how many recommendations were sent."""
        # Numbers are handed out and sent under one lock, so that they arrive in order.
        async with session.writing:
            if not self._membership.admits(session.asker):
                session.end(*_NOT_A_MEMBER)
                return 0
            now = self._host.now()
            with self._host.lock:
                views = [self._host.engine.recommend(session.asker, *topic, now) for topic in topics]
            session.subscriptions.expire(now)
            signed = []
            for topic, view in zip(topics, views, strict=True):
                if asked:
                    session.subscriptions.answered(topic, view, now)
                if asked or session.subscriptions.warrants_warning(topic, view):
                    signed.append(self._sign(session, topic, view, now))
            forgot, session.forgot = session.forgot, False
            if signed or forgot:
                await session.stream.write(pb.FromWitness(recommendations=signed, forgot=forgot))
        return len(signed)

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
