"""Loopback servers for the hooks' tests."""

import asyncio
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import uvicorn

from tests.support import eventually


@contextmanager
def listening(handle):
    """Calls `handle` with each connection, on a thread of its own. Yields HOST:PORT."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                handle(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=30)


def hang(connection):
    while connection.recv(65536):
        pass


def answering(reply):
    def handle(connection):
        connection.recv(65536)
        connection.sendall(reply)

    return handle


def pipe(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def cable(address):
    """A relay to `address`. Yields its own address, and a function that drops every connection."""
    ends = []

    def relay(near):
        with connect(address) as far:
            ends.extend((near, far))
            threading.Thread(target=pipe, args=(far, near), daemon=True).start()
            pipe(near, far)

    def cut():
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    with listening(relay) as near:
        yield near, cut


@contextmanager
def serving(app):
    """A real uvicorn. Yields HOST:PORT, and on leaving waits for the requests under way."""
    config = uvicorn.Config(app, port=0, proxy_headers=False, log_config=None, lifespan="on")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        eventually(lambda: server.started)
        yield f"127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


async def soon(condition):
    """`eventually`, leaving the event loop free."""
    return await asyncio.to_thread(eventually, condition)
