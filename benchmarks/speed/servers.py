"""The servers under test: `peer` is a real peer holding hearsay, and `empty` only parses and answers."""

import asyncio
import random
import socket
import sys
from contextlib import asynccontextmanager

import grpc

from troth.api.doors import open_doors, serving_http
from troth.cli.common import print_json
from troth.cli.daemon import run_until_stopped
from troth.engine.engine import Question
from troth.home import Home
from troth.models.evidence import NOTHING
from troth.peer import PeerCore
from troth.v1 import local_pb2 as pb
from troth.v1.local_pb2_grpc import LocalServicer, add_LocalServicer_to_server


def quality(number):
    return 0.2 if number % 10 == 0 else 0.97


def hold_hearsay(core, subjects):
    """Every witness's word on every subject. The planner would gather far fewer, and take minutes to."""
    rng, now = random.Random(1), core.now()
    words = {quality(number): [] for number in range(10)}
    for chance, kinds in words.items():
        for _ in range(200):
            evidence = NOTHING
            for _ in range(rng.randint(1, 30)):
                evidence = evidence.add(float(rng.random() < chance), 1.0, now)
            kinds.append(evidence)
    with core.lock:
        for number in range(subjects):
            for witness in core.network.links:
                question = Question(witness, "default", f"s{number}")
                core.engine.expect(question, now)
                core.engine.hear(question, rng.choice(words[quality(number)]), now)


@asynccontextmanager
async def peer(home, subjects):
    async with PeerCore.running(Home(home), {}) as core, open_doors(core) as bound:
        await asyncio.to_thread(hold_hearsay, core, int(subjects))
        yield bound


class EmptyService(LocalServicer):
    async def Check(self, request, call):
        return pb.Decision(allow=True)

    async def CheckBatch(self, request, call):
        return pb.Decisions(decisions=[{"allow": True} for _ in request.checks])

    async def CheckStream(self, requests, call):
        while await call.read() is not grpc.aio.EOF:
            await call.write(pb.Decision(allow=True))


async def empty_app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
    await send({"type": "http.response.body", "body": b"{}"})


@asynccontextmanager
async def empty():
    server = grpc.aio.server()
    add_LocalServicer_to_server(EmptyService(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    listener = socket.create_server(("127.0.0.1", 0))
    async with serving_http(empty_app, [listener]):
        yield {"http": f"127.0.0.1:{listener.getsockname()[1]}", "grpc": f"127.0.0.1:{port}"}
    await server.stop(0)


if __name__ == "__main__":
    service = {"peer": peer, "empty": empty}[sys.argv[1]](*sys.argv[2:])
    run_until_stopped(service, lambda bound: print_json(bound, one_line=True), log_json=False)
