"""Opening and closing the local doors. A new door is one module, and one entry in a list here."""

import logging
import os
import socket
import stat
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from ipaddress import ip_address
from typing import Any

import grpc
import uvicorn
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from troth.addresses import Address, parse_address
from troth.api import authzen, envoy, gate, http, metrics, rpc
from troth.api.access import Token
from troth.api.console import door as console
from troth.api.gathering import GatheringProtocol
from troth.api.web import MAX_BODY_BYTES
from troth.network.transport import cannot_listen
from troth.peer import PeerCore

HTTP_DOORS = (http.routes, gate.routes, authzen.routes, metrics.routes, console.routes)
GRPC_DOORS = (rpc.add_to, envoy.add_to)

_GRACE = 5
_BACKLOG = 4096

logger = logging.getLogger("troth")


@asynccontextmanager
async def open_doors(core: PeerCore) -> AsyncIterator[dict[str, str]]:
    """Serve the home's socket and whatever the settings ask for. Yields where `http` and `grpc` were bound.

    On leaving, calls in flight finish first.
    """
    token, settings = Token(core.home.ensure_token()), core.settings
    bound = core.doors
    async with AsyncExitStack() as stack:
        sockets = [stack.enter_context(_unix_socket(stack.enter_context(core.home.socket_path()), 0o600))]
        if settings.http and settings.http.startswith("unix:"):
            # A proxy under another user must be able to connect. The token guards it.
            sockets.append(stack.enter_context(_unix_socket(settings.http.removeprefix("unix:"), 0o666)))
            bound["http"] = settings.http
        elif settings.http:
            sockets.append(stack.enter_context(_tcp_socket(settings.http)))
            bound["http"] = str(Address(*sockets[-1].getsockname()[:2]))
        if settings.grpc:
            bound["grpc"] = await stack.enter_async_context(_serving_grpc(core, token, settings.grpc))
        routes = {path: route for door in HTTP_DOORS for path, route in door(core).items()}
        await stack.enter_async_context(serving_http(http.HttpDoor(routes, token), sockets))
        stack.callback(setattr, core, "stopping", True)
        for name, address in bound.items():
            if not _is_local(address):
                logger.warning(
                    "%s listens on %s, beyond this machine, and its token travels unencrypted", name, address
                )
        yield bound


def _is_local(address: str) -> bool:
    host = "localhost" if address.startswith("unix:") else parse_address(address, "address").host
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


@contextmanager
def _unix_socket(path: str, mode: int) -> Iterator[socket.socket]:
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        try:
            if _is_abandoned_socket(path):
                os.unlink(path)
            listener.bind(path)
        except OSError as error:
            raise cannot_listen(path, error) from None
        stack.enter_context(suppress(FileNotFoundError))
        stack.callback(os.unlink, path)
        os.chmod(path, mode)
        yield listener


def _is_abandoned_socket(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return os.path.exists(path) and stat.S_ISSOCK(os.stat(path).st_mode) and probe.connect_ex(path) != 0


def _tcp_socket(address: str) -> socket.socket:
    where = parse_address(address, "http")
    try:
        return socket.create_server(where, family=socket.AF_INET6 if ":" in where.host else socket.AF_INET)
    except OSError as error:
        raise cannot_listen(address, error) from None


@asynccontextmanager
async def serving_http(app: Any, sockets: list[socket.socket]) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http=GatheringProtocol,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=300,  # longer than proxies keep idle connections, so that they close first
        timeout_graceful_shutdown=_GRACE,
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup(sockets)  # not `serve`, which would take over the program's signals
    try:
        yield
    finally:
        await server.shutdown()


@asynccontextmanager
async def _serving_grpc(core: PeerCore, token: Token, address: str) -> AsyncIterator[str]:
    server = grpc.aio.server(
        options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_BODY_BYTES)]
    )
    services = [door(server, core, token) for door in GRPC_DOORS]
    healthy = health.aio.HealthServicer()
    for service in ("", *services):
        await healthy.set(service, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    reflection.enable_server_reflection([*services, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise cannot_listen(address) from None
    await server.start()
    try:
        yield (
            address
            if address.startswith("unix:")
            else str(Address(parse_address(address, "grpc").host, port))
        )
    finally:
        await healthy.enter_graceful_shutdown()
        await server.stop(_GRACE)
