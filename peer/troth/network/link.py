"""The asker's side of the exchange: one stream to one witness, opened again whenever it breaks."""

import asyncio
import logging
import random
from collections.abc import Sequence
from contextlib import suppress

import grpc

from troth.addresses import Address, Contact
from troth.engine.engine import Question
from troth.engine.roster import MUTED_FOR
from troth.errors import InvalidInput
from troth.network.host import Host
from troth.network.identity import Forged, Identity, PublicKey
from troth.network.messages import (
    CHALLENGE_BYTES,
    MAX_IN_MESSAGE,
    WARNINGS_A_SECOND,
    evidence_from_wire,
    topic_from_wire,
    topic_to_wire,
)
from troth.network.pace import Pace
from troth.network.transport import (
    HANDSHAKE_TIMEOUT,
    MAX_MESSAGE_BYTES,
    NETWORK_ERRORS,
    describe,
    dial,
    is_refusal,
)
from troth.types import Connection
from troth.v1 import exchange_pb2 as pb
from troth.v1.exchange_pb2_grpc import ExchangeStub

MAX_PENDING = 4_096
DIALS_A_SECOND = 0.5
DIALS_AT_ONCE = 12
UNASKED_A_SECOND = 1.5 * WARNINGS_A_SECOND
UNASKED_AT_ONCE = 30 * WARNINGS_A_SECOND
"""More than an honest witness can pile up in the longest stall that a connection survives."""
_FORGOTTEN_AT_LEAST = 128
"""An honest witness that runs out of room drops far more of our subscriptions than this."""
_SHORTEST_RETRY = 0.05
_LONGEST_RETRY = 10.0

Stream = grpc.aio.StreamStreamCall[pb.FromAsker, pb.FromWitness]

logger = logging.getLogger("troth")


class _Misconduct(Exception):
    """The witness, proved by TLS, sent what no honest one would. No fault of the network can cause it."""


class Link:
    def __init__(
        self, identity: Identity, host: Host, witness: str, addresses: Sequence[Address], *, listed: bool
    ) -> None:
        self.witness = witness
        self.addresses = addresses
        self.state = "connecting"
        self.lost_at = host.now()
        """When it was last connected, if it is not now."""
        self.tried = asyncio.Event()
        """Set once the first attempt to connect has ended, either way."""
        self._detail = ""
        self._identity = identity
        self._host = host
        self._listed = listed
        self._attempts = 0
        self._dialling = Pace(DIALS_A_SECOND, DIALS_AT_ONCE)
        self._owed = self._given = 0
        """Answers that the witness has yet to give in this session, and those that it could yet forget."""
        self._pending: dict[Question, tuple[asyncio.Future[None], asyncio.TimerHandle]] = {}
        self._unsent: dict[Question, None] = {}
        self._wanted = asyncio.Event()
        self._unasked = Pace(UNASKED_A_SECOND, UNASKED_AT_ONCE)
        self.task = asyncio.create_task(self._keep_connected())

    def report(self) -> Connection:
        return Connection(self.witness, ", ".join(map(str, self.addresses)), self.state, self._detail)

    def ask(self, question: Question, deadline: float) -> "asyncio.Future[None]":
        """Resolves once the engine has been told the answer, or that none came. Identical asks merge."""
        if (pending := self._pending.get(question)) is None:
            loop = self.task.get_loop()
            patience = deadline if len(self._pending) < MAX_PENDING else 0
            timer = loop.call_later(patience, self._give_up, question)
            pending = self._pending[question] = loop.create_future(), timer
            self._unsent[question] = None
            self._wanted.set()
        return pending[0]

    def retry_now(self) -> None:
        self._wanted.set()

    def close(self) -> None:
        self.task.cancel()
        self._give_up_all()

    def _settle(self, question: Question) -> bool:
        """Stop waiting for an answer. False if none was awaited."""
        self._unsent.pop(question, None)
        if (pending := self._pending.pop(question, None)) is None:
            return False
        future, timer = pending
        timer.cancel()
        future.set_result(None)
        return True

    def _give_up(self, question: Question) -> None:
        if self._settle(question):
            with self._host.lock:
                self._host.engine.unanswered(question, self._host.now())

    def _give_up_all(self) -> None:
        for question in list(self._pending):
            self._give_up(question)

    async def _keep_connected(self) -> None:
        pause = _SHORTEST_RETRY
        while True:
            await self._dialling.wait_for(1)  # or a witness that keeps hanging up would keep us shaking hands
            began, misconduct = self._host.now(), None
            try:
                await self._converse()
            except _Misconduct as error:
                misconduct = describe(error)
            except NETWORK_ERRORS as error:
                self._become("refused" if is_refusal(error) else "unreachable", describe(error))
            except Exception:  # a link that died would stay silent for ever
                logger.exception("witness %s: the connection failed, and starts again", self.witness)
                self._become("unreachable", "a fault in this peer; see its log")
            self._give_up_all()
            if misconduct:
                await self._mute(misconduct)
            self._attempts += 1
            lasted = self._host.now() - began > _LONGEST_RETRY
            pause = _SHORTEST_RETRY if lasted else min(2 * pause, _LONGEST_RETRY)
            self._wanted.clear()
            await asyncio.sleep(_SHORTEST_RETRY)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause * random.uniform(0.5, 1)):
                    await self._wanted.wait()

    async def _mute(self, why: str) -> None:
        with self._host.lock:
            self._host.engine.mute(self.witness, self._host.now())
        self._become("muted", why)
        await asyncio.sleep(MUTED_FOR)

    def _become(self, state: str, detail: str = "") -> None:
        if state != self.state:
            level = logging.INFO if state == "connected" else logging.WARNING
            logger.log(level, "witness %s: %s", self.witness, f"{state}: {detail}" if detail else state)
        if self.state == "connected":
            self.lost_at = self._host.now()
        self.state, self._detail = state, detail
        self.tried.set()

    async def _converse(self) -> None:
        contact = Contact(self.witness, self.addresses[self._attempts % len(self.addresses)])
        async with dial(contact, listed=self._listed) as (channel, key):
            stream = ExchangeStub(channel).Converse()  # type: ignore[no-untyped-call]
            async with asyncio.timeout(HANDSHAKE_TIMEOUT):
                challenge = (await _read(stream)).challenge[:CHALLENGE_BYTES]
                with self._host.lock:
                    hold = self._host.engine.limits.recommendation_ttl
                proof = pb.Proof(
                    asker=self._identity.id, witness=self.witness, challenge=challenge, hold_seconds=hold
                )
                await stream.write(pb.FromAsker(proof=self._identity.sign(proof)))
                await _read(stream)  # the welcome
            self._owed = self._given = 0
            self._become("connected")
            self._lose_subscriptions()
            # Not a TaskGroup: in Python 3.11.2, a failed one turns this task's next timeout into its end.
            # A write fails only once the stream has ended, and the reader then learns why.
            sending = asyncio.create_task(self._send(stream))
            sending.add_done_callback(lambda task: task.cancelled() or task.exception())
            try:
                await self._receive(stream, key, challenge)
            finally:
                sending.cancel()

    def _lose_subscriptions(self) -> None:
        with self._host.lock:
            self._host.engine.reconnected(self.witness)

    async def _send(self, stream: Stream) -> None:
        while True:
            self._wanted.clear()
            questions, self._unsent = list(self._unsent), {}
            self._owed += len(questions)
            for start in range(0, len(questions), MAX_IN_MESSAGE):
                topics = [(q.context, q.subject, q.about) for q in questions[start : start + MAX_IN_MESSAGE]]
                await stream.write(pb.FromAsker(questions=map(topic_to_wire, topics)))
            await self._wanted.wait()

    async def _receive(self, stream: Stream, key: PublicKey, challenge: bytes) -> None:
        newest, ours = 0, (self.witness, self._identity.id, challenge)
        while True:
            try:
                message = await _read(stream)
                self._charge(message)
                for signed in message.recommendations:
                    word = key.open(signed, pb.Recommendation)
                    if (word.witness, word.asker, word.challenge) != ours:
                        raise Forged("it sent a recommendation made for another peer or session")
                    if word.sequence <= newest:
                        raise Forged("it replayed an older recommendation")
                    newest = word.sequence
                    self._hear(word)
            except (Forged, InvalidInput) as error:
                raise _Misconduct(error) from None
            except grpc.aio.AioRpcError as error:
                if "larger than max" in (error.details() or ""):  # its status code has innocent causes too
                    raise _Misconduct(f"it sent a message of over {MAX_MESSAGE_BYTES} bytes") from None
                raise
            if message.forgot:
                self._lose_subscriptions()

    def _charge(self, message: pb.FromWitness) -> None:
        """Answers are free. All else comes out of an allowance that an honest witness stays within."""
        words = len(message.recommendations)
        if words > MAX_IN_MESSAGE:
            raise Forged(f"it sent over {MAX_IN_MESSAGE} recommendations at once")
        answers = min(words, self._owed)
        self._owed -= answers
        self._given += answers - _FORGOTTEN_AT_LEAST * message.forgot
        if self._given < 0:  # each time, we would ask it about everything again
            raise Forged("it says that it forgot more than it was asked")
        # A message counts as at least one word, and as its share of the largest if it is padded.
        weight = max(words, 1, message.ByteSize() * MAX_IN_MESSAGE // MAX_MESSAGE_BYTES)
        if not self._unasked.affords(weight - answers):
            raise Forged("it floods us with what we did not ask for")

    def _hear(self, word: pb.Recommendation) -> None:
        question = Question(self.witness, *topic_from_wire(word.question))
        now = self._host.now()
        evidence = evidence_from_wire(word, now)
        if not evidence.plausible(now):
            raise Forged("it sent evidence that no outcomes could have made")
        pushed = not self._settle(question)
        with self._host.lock:
            if question.about == "witness":
                if referral := self._host.engine.referral(question, evidence, now):
                    self._host.keep(referral)
            elif self._host.engine.hear(question, evidence, now) and pushed:
                self._host.reconsider(question.subject, question.context)


async def _read(stream: Stream) -> pb.FromWitness:
    message = await stream.read()
    if message is grpc.aio.EOF:
        raise ConnectionResetError("it closed the stream")
    if not isinstance(message, pb.FromWitness):
        raise Forged("it sent something unreadable")
    return message
