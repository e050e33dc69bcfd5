"""The registry's gRPC door."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import grpc
from google.protobuf.message import DecodeError

from troth.addresses import Address, parse_id
from troth.errors import InvalidInput, StoreError, Unauthorized
from troth.network.identity import Forged, Identity, PublicKey
from troth.network.records import MAX_LOOKUPS, MAX_SAMPLE, open_record
from troth.network.slots import Crowded, Slots
from troth.network.transport import HANDSHAKE_TIMEOUT, secure_server
from troth.v1 import registry_pb2 as pb
from troth.v1.exchange_pb2 import Signed
from troth_registry.roster import Entry, Roster

MAX_CONNECTIONS = 20_000
MAX_REQUEST_BYTES = 32 * 1024
MAX_CALLS = 1_000
MAX_CALLS_AN_ADDRESS = 64
_GRACE = 5
"""Seconds that calls in flight get to finish when the registry stops."""

logger = logging.getLogger("troth")


class Registry:
    def __init__(self, identity: Identity, roster: Roster, lease: float, *, open_to_all: bool) -> None:
        self._identity = identity
        self._roster = roster
        self._lease = lease
        self._open_to_all = open_to_all
        self._threads = ThreadPoolExecutor(roster.writers, "troth-registry")
        self._calls = Slots(MAX_CALLS_AN_ADDRESS, MAX_CALLS)

    @asynccontextmanager
    async def serving(self, listen: Address) -> AsyncIterator[Address]:
        server, address = secure_server(
            self._identity, listen, connections=MAX_CONNECTIONS, message_bytes=MAX_REQUEST_BYTES
        )
        # The same on the wire as a unary call, whose request gRPC would await for ever.
        handler: grpc.RpcMethodHandler[bytes, pb.Listing]
        handler = grpc.stream_unary_rpc_method_handler(self._serve, None, pb.Listing.SerializeToString)
        service = pb.DESCRIPTOR.services_by_name["Registry"].full_name
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, {"Refresh": handler})])
        await server.start()
        try:
            yield address
        finally:
            await server.stop(_GRACE)
            self._threads.shutdown(cancel_futures=True)

    async def _serve(self, _: object, call: grpc.aio.ServicerContext[bytes, pb.Listing]) -> pb.Listing:
        try:
            with self._calls.held_by(call.peer()):
                async with asyncio.timeout(HANDSHAKE_TIMEOUT):
                    request = await call.read()
                signed = Signed.FromString(request or b"")
                return await asyncio.get_running_loop().run_in_executor(self._threads, self.refresh, signed)
        except Crowded:
            await call.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "it is overloaded")
        except (TimeoutError, DecodeError):
            await call.abort(grpc.StatusCode.INVALID_ARGUMENT, "no readable request came in time")
        except (Forged, InvalidInput) as error:
            await call.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except Unauthorized as error:
            await call.abort(grpc.StatusCode.PERMISSION_DENIED, str(error))
        except StoreError as error:
            logger.error("%s", error)
            await call.abort(grpc.StatusCode.UNAVAILABLE, "it cannot use its database")

    def refresh(self, signed: Signed) -> pb.Listing:
        key = PublicKey.of_signer(signed)
        request = key.open(signed, pb.RefreshRequest)
        record = open_record(request.record)
        if request.registry != self._identity.id or record.id != key.id:
            raise Forged("the request was made for another registry, or carries another peer's record")
        if len(request.lookup) > MAX_LOOKUPS or request.sample > MAX_SAMPLE:
            raise InvalidInput(
                f"a request may look up {MAX_LOOKUPS} members and sample {MAX_SAMPLE}, at most"
            )
        lookup = [parse_id(peer_id, "lookup") for peer_id in request.lookup]

        now = time.time()
        newer = self._roster.renew(
            Entry(key.id, request.record.SerializeToString(), record.sequence, now + self._lease),
            now,
            reachable=bool(record.addresses),
            token=request.join_token,
            open_to_all=self._open_to_all,
        )
        found = [
            pb.Member(id=entry.id, record=Signed.FromString(entry.record), live=entry.lease_ends > now)
            for entry in self._roster.find(lookup, request.sample, now)
        ]
        newer_record = Signed.FromString(newer) if newer else None
        return pb.Listing(members=found, lease_seconds=self._lease, newer_record=newer_record)
