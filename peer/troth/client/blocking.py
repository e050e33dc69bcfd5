"""The client for ordinary, threaded programs."""

import select
import socket
from typing import Any, Self

from troth.client.wire import READ_SIZE, BaseClient, Reply, frame
from troth.operations import Blocking, Operation
from troth.types import Request


class Client(BaseClient, Blocking):
    """Talks to a running peer. One client may serve many threads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close_idle()

    def _call(self, operation: Operation, request: Request) -> Any:
        start, end = frame(operation, request)
        reply = Reply()
        try:
            connection = self._reuse() or self._connect()
            try:
                self._exchange(connection, start + self._headers + end, reply)
            finally:
                self._release(connection, reply)
        except OSError as error:
            raise self._unavailable(error) from None
        return reply.result(operation)

    def _exchange(self, connection: socket.socket, request: bytes, reply: Reply) -> None:
        poller = select.poll()
        unsent = memoryview(request)
        while unsent := unsent[connection.send(unsent) :]:
            poller.register(connection, select.POLLOUT)
            self._wait(poller)
        poller.register(connection, select.POLLIN)
        while not reply.complete:
            self._wait(poller)
            reply.feed(connection.recv(READ_SIZE))

    def _wait(self, poller: "select.poll") -> None:
        if not poller.poll(self._timeout * 1000):
            raise TimeoutError
