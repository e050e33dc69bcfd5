"""A witness and an asker that speak the real protocol, and send whatever a test tells them to."""

import os
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import grpc

from troth.addresses import parse_contact
from troth.models.evidence import NOTHING
from troth.network.identity import Identity, PublicKey
from troth.network.messages import evidence_to_wire
from troth.network.transport import dial
from troth.v1 import exchange_pb2 as pb

SERVICE, METHOD = "troth.v1.Exchange", "Converse"


def _as_sent(message):
    """Bytes go as they are, so that a test can send what no message would give."""
    return message if isinstance(message, bytes) else message.SerializeToString()


def evidence(good=0, bad=0):
    summary = NOTHING
    for value in [1.0] * good + [0.0] * bad:
        summary = summary.add(value, 1.0, 0.0)
    return evidence_to_wire(summary, 0.0)


class ScriptedWitness:
    """`answer(question)` returns the signed recommendations to send; by default, that it knows nothing."""

    def __init__(self):
        self.identity = Identity()
        self.id = self.identity.id
        self.sessions = 0
        self.hangs_up = False
        self.answer = lambda question: [self.word(question.subject)]
        self._server = grpc.server(ThreadPoolExecutor(8))
        handler = grpc.stream_stream_rpc_method_handler(self.Converse, pb.FromAsker.FromString, _as_sent)
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE, {METHOD: handler})]
        )
        keys = [(self.identity.private_pem(), self.identity.certificate_pem())]
        port = self._server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials(keys))
        self.contact = f"{self.id}@127.0.0.1:{port}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()

    def word(self, subject, evidence=None, signer=None, **changes):
        self.sequence += 1
        fields = {
            "witness": self.id,
            "asker": self.asker,
            "challenge": self.challenge,
            "sequence": self.sequence,
        }
        question = pb.Question(context="default", subject=subject)
        word = pb.Recommendation(question=question, evidence=evidence, **fields | changes)
        return (signer or self.identity).sign(word, with_key=False)

    def push(self, *signed):
        self.send([pb.FromWitness(recommendations=signed)])

    def send(self, messages):
        self.outbox.put(messages)

    def Converse(self, requests, call):
        self.challenge, self.sequence = os.urandom(16), 0
        self.outbox = outbox = queue.Queue(100)
        yield pb.FromWitness(challenge=self.challenge)
        self.asker = PublicKey.of_signer(next(requests).proof).id
        self.sessions += 1
        yield pb.FromWitness()

        def listen():
            with suppress(grpc.RpcError):
                for message in requests:
                    for question in message.questions:
                        self.push(*self.answer(question))

        threading.Thread(target=listen, daemon=True).start()
        while call.is_active() and not self.hangs_up:
            with suppress(queue.Empty):
                yield from outbox.get(timeout=0.05)


@asynccontextmanager
async def conversation(witness_contact, identity, **changes):
    """A stream on which a proof has been sent: a true one, unless `changes` alter it."""
    witness = parse_contact(witness_contact, "witness")
    async with dial(witness) as (channel, _):
        stream = channel.stream_stream(f"/{SERVICE}/{METHOD}", _as_sent, pb.FromWitness.FromString)()
        challenge = (await stream.read()).challenge
        fields = {"asker": identity.id, "witness": witness.id, "challenge": challenge, "hold_seconds": 3600}
        proof = pb.Proof(**fields | changes)
        await stream.write(pb.FromAsker(proof=identity.sign(proof)))
        yield stream
