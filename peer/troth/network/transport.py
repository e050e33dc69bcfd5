"""gRPC over TLS with no certificate authority: the server's key is checked against its ID."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import grpc

from troth.addresses import Address, Contact
from troth.errors import InvalidInput
from troth.network.identity import Forged, Identity, PublicKey, tls_name

MAX_MESSAGE_BYTES = 512 * 1024
HANDSHAKE_TIMEOUT = 5.0

_SHARED_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # A small fixed window, so that a sender who floods is held back rather than buffered.
    ("grpc.http2.bdp_probe", 0),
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


def secure_server(identity: Identity, listen: Address) -> tuple[grpc.aio.Server, Address]:
    """A server that is bound but not started, and its address with the port filled in."""
    server = grpc.aio.server(options=_SHARED_OPTIONS + _SERVER_OPTIONS)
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
async def dial(contact: Contact) -> AsyncIterator[tuple[grpc.aio.Channel, PublicKey]]:
    """A channel that only the holder of the contact's key can read.

    gRPC has no hook for checking a certificate. So a bare handshake fetches it, its key is
    checked against the ID, and the channel then accepts that certificate and no other.
    """
    certificate, reached = await _fetch_certificate(contact)
    key = PublicKey.of_certificate(certificate)
    if key.id != contact.id:
        raise Forged(f"the party at that address has another ID: {key.id}")
    credentials = grpc.ssl_channel_credentials(ssl.DER_cert_to_PEM_cert(certificate).encode())
    options = [
        *_SHARED_OPTIONS,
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


async def _fetch_certificate(contact: Contact) -> tuple[bytes, Address]:
    async with asyncio.timeout(HANDSHAKE_TIMEOUT):
        transport, _ = await asyncio.get_running_loop().create_connection(
            asyncio.Protocol, *contact.address, ssl=_unverified(), server_hostname=tls_name(contact.id)
        )
    try:
        certificate = transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
        return certificate, Address(*transport.get_extra_info("peername")[:2])
    finally:
        transport.abort()


NETWORK_ERRORS = (OSError, grpc.RpcError, asyncio.InvalidStateError, Forged)
"""What a call to a remote party may raise. TimeoutError is an OSError."""


def describe(error: BaseException) -> str:
    """A network error in a few words. The remote party may have chosen them."""
    if isinstance(error, grpc.aio.AioRpcError):
        return (error.details() or error.code().name)[:200]
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens at that address"
    return "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, grpc.aio.AioRpcError) and error.code() == grpc.StatusCode.PERMISSION_DENIED
