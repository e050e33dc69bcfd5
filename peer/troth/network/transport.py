"""gRPC over TLS with no certificate authority: the server's key is checked against its ID."""

import asyncio
import random
import resource
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

import grpc

from troth.addresses import Address, Contact
from troth.errors import InvalidInput
from troth.network.identity import Forged, Identity, PublicKey, tls_name
from troth.network.records import may_be_a_peer

MAX_MESSAGE_BYTES = 512 * 1024
HANDSHAKE_TIMEOUT = 5.0
_HOSTS_TRIED = 4
"""Of those that one name resolves to."""
_LONGEST_CAUSE = 200

_SHARED_OPTIONS = [
    # A small fixed window, so that a sender who floods is held back rather than buffered.
    ("grpc.http2.bdp_probe", 0),
    # No compression, so that no small message unpacks to a large one.
    ("grpc.compression_enabled_algorithms_bitset", 1),
    # Pings find a partition, or a frozen process, that TCP alone would not report for hours.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
]
_SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server on the port would silently take half its callers
    ("grpc.http2.min_ping_interval_without_data_ms", 2_000),
    ("grpc.server_handshake_timeout_ms", int(HANDSHAKE_TIMEOUT * 1000)),
    ("grpc.max_connection_idle_ms", 15_000),
    ("grpc.max_concurrent_streams", 4),
]


def secure_server(
    identity: Identity, listen: Address, *, connections: int, message_bytes: int
) -> tuple[grpc.aio.Server, Address]:
    """A server that is bound but not started, and its address with the port filled in."""
    # Callers get half of the descriptors at most, so that they cannot starve the store or the local doors.
    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors != resource.RLIM_INFINITY:
        connections = min(connections, descriptors // 2)
    limits = [
        ("grpc.max_allowed_incoming_connections", connections),
        ("grpc.max_receive_message_length", message_bytes),
    ]
    server = grpc.aio.server(options=_SHARED_OPTIONS + _SERVER_OPTIONS + limits)
    credentials = grpc.ssl_server_credentials([(identity.private_pem(), identity.certificate_pem())])
    try:
        port = server.add_secure_port(str(listen), credentials)
    except RuntimeError:
        raise cannot_listen(str(listen)) from None
    return server, Address(listen.host, port)


def cannot_listen(address: str, error: OSError | None = None) -> InvalidInput:
    """gRPC does not say why it could not bind."""
    cause = (
        (error.strerror or error)
        if error
        else "it is in use, not permitted, or not an address of this machine"
    )
    return InvalidInput(f"cannot listen on {address}: {cause}")


@asynccontextmanager
async def dial(
    contact: Contact, *, listed: bool = False
) -> AsyncIterator[tuple[grpc.aio.Channel, PublicKey]]:
    """A channel that only the holder of the contact's key can read.

    gRPC has no hook for checking a certificate. So a bare handshake fetches it, its key is
    checked against the ID, and the channel then accepts that certificate and no other.
    A `listed` address was chosen by a member, not by the operator.
    """
    async with asyncio.timeout(HANDSHAKE_TIMEOUT):
        *others, last = await _resolve(contact.address, listed)
        for reached in others:
            with suppress(OSError):
                certificate = await _fetch_certificate(contact.id, reached)
                break
        else:
            reached, certificate = last, await _fetch_certificate(contact.id, last)
    key = PublicKey.of_certificate(certificate)
    if key.id != contact.id:
        raise Forged(f"the party at that address has another ID: {key.id}")
    credentials = grpc.ssl_channel_credentials(ssl.DER_cert_to_PEM_cert(certificate).encode())
    options = [
        *_SHARED_OPTIONS,
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ("grpc.ssl_target_name_override", tls_name(contact.id)),
        ("grpc.enable_http_proxy", 0),
        ("grpc.use_local_subchannel_pool", 1),
    ]
    target = f"{'ipv6' if ':' in reached.host else 'ipv4'}:{reached}"
    async with grpc.aio.secure_channel(target, credentials, options) as channel:
        yield channel, key


@cache
def _unverified() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    return context


async def _resolve(address: Address, listed: bool) -> list[Address]:
    """In random order, so that replicas under one name share the load and a silent one is got past."""
    found = await asyncio.get_running_loop().getaddrinfo(*address, type=socket.SOCK_STREAM)
    hosts = [str(entry[4][0]) for entry in found]
    if listed and not all(map(may_be_a_peer, hosts)):
        raise Forged(f"no peer can be reached at {address}")
    return [Address(host, address.port) for host in random.sample(hosts, min(len(hosts), _HOSTS_TRIED))]


async def _fetch_certificate(peer_id: str, address: Address) -> bytes:
    transport, _ = await asyncio.get_running_loop().create_connection(
        asyncio.Protocol, *address, ssl=_unverified(), server_hostname=tls_name(peer_id)
    )
    try:
        if not (certificate := transport.get_extra_info("ssl_object").getpeercert(binary_form=True)):
            raise Forged("it showed no certificate")
        return bytes(certificate)
    finally:
        transport.abort()


NETWORK_ERRORS = (OSError, grpc.RpcError, asyncio.InvalidStateError, Forged)
"""What a call to a remote party may raise. TimeoutError is an OSError."""


def describe(error: BaseException) -> str:
    """A network error in a few words. The remote party may have chosen them."""
    if isinstance(error, grpc.aio.AioRpcError):
        if error.details() == "Internal error from Core":  # gRPC's words for a write that failed
            return "the connection broke"
        return (error.details() or error.code().name)[:_LONGEST_CAUSE]
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens at that address"
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return str(error)[:_LONGEST_CAUSE] or type(error).__name__


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, grpc.aio.AioRpcError) and error.code() == grpc.StatusCode.PERMISSION_DENIED
