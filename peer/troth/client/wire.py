"""What the blocking and the asyncio client share: where the peer is, and HTTP without any I/O.

General HTTP clients cost several times the whole check, so requests are framed here and parsed by httptools.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httptools
import msgspec

from troth.addresses import Address, parse_address
from troth.errors import InvalidInput, PeerUnavailable, StoreError, TrothError, Unauthorized
from troth.home import Home
from troth.operations import Operation, Operations, checked
from troth.types import Request

READ_SIZE = 65536

_ERRORS = {400: InvalidInput, 401: Unauthorized, 413: InvalidInput, 503: PeerUnavailable, 507: StoreError}


class _Failure(msgspec.Struct):
    error: str


class Reply:
    """One response, fed as it arrives."""

    def __init__(self) -> None:
        self.complete = False
        self.reusable = False
        self._body: list[bytes] = []
        self.on_body = self._body.append
        self._parser = httptools.HttpResponseParser(self)

    def on_message_complete(self) -> None:
        self.complete = True
        self.reusable = self._parser.should_keep_alive()

    def feed(self, data: bytes) -> None:
        if not data:
            raise ConnectionResetError("the connection closed before the answer came")
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserCallbackError as error:  # Ctrl-C landed in one of the methods above
            raise error.__context__ or error from None
        except httptools.HttpParserError:
            raise ConnectionError("the answer is not HTTP") from None

    def result(self, operation: Operation) -> Any:
        status, body = self._parser.get_status_code(), b"".join(self._body)
        del self._parser  # it points back here, and the cycle would wait for the collector
        try:
            if status == 200:
                return msgspec.json.decode(body, type=operation.response)
            message = msgspec.json.decode(body, type=_Failure).error
        except msgspec.DecodeError:
            raise PeerUnavailable(f"the answer (HTTP {status}) did not come from a Troth peer") from None
        raise _ERRORS.get(status, TrothError)(message)


class BaseClient(Operations):
    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        address: str | None = None,
        token: str | None = None,
        timeout: float = 30.0,
    ) -> None:
        """Find the peer by its `home`, or at the `address` given to `troth serve --http`.

        The token is read from the home unless given. Nothing is opened until the first call, and a
        call after the peer restarts reconnects. `timeout` bounds each wait, in seconds.
        """
        if token is not None and not (token := token.strip()).isprintable():
            raise InvalidInput("token contains a control character")
        self._home = Home(home)
        self._address: Address | None = None
        if address is not None:
            self._address = parse_address(address.removeprefix("http://").rstrip("/"), "address")
        self._given_token = token
        self._timeout = timeout
        self._headers = b""
        self._idle: list[socket.socket] = []
        self._process = os.getpid()

    def _reuse(self) -> socket.socket | None:
        """An idle connection that the peer has not closed. A request is never sent twice."""
        if self._process != os.getpid():  # after a fork, the parent would read our answers
            self._process, self._idle = os.getpid(), []
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            try:
                connection.recv(1, socket.MSG_PEEK)
            except BlockingIOError:
                return connection
            except OSError:
                pass
            connection.close()

    def _release(self, connection: socket.socket, reply: Reply) -> None:
        if reply.reusable:
            self._idle.append(connection)
        else:
            connection.close()

    def _close_idle(self) -> None:
        while connection := self._reuse():
            connection.close()

    def _connect(self) -> socket.socket:
        """A new connection, in non-blocking mode."""
        if self._address:
            connection = socket.create_connection(self._address, self._timeout)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            connection = socket.socket(socket.AF_UNIX)
        with _closed_on_error(connection):
            if not self._address:
                connection.settimeout(self._timeout)
                with self._home.socket_path() as path:
                    connection.connect(path)
            token = self._given_token or self._home.read_token()
        self._headers = f" HTTP/1.1\r\nHost: troth\r\nAuthorization: Bearer {token}\r\n".encode()
        connection.setblocking(False)
        return connection

    def _unavailable(self, error: OSError) -> PeerUnavailable:
        where = f"at {self._address}" if self._address else f"in {self._home.path}"
        if isinstance(error, TimeoutError):
            return PeerUnavailable(f"the peer {where} did not answer within {self._timeout:g} s")
        if isinstance(error, ConnectionRefusedError | FileNotFoundError) and error.filename != str(
            self._home.token
        ):
            flag = f"--http {self._address}" if self._address else f"--home {self._home.path}"
            return PeerUnavailable(f"no peer is running {where}. Start one with: troth serve {flag}")
        return PeerUnavailable(f"cannot reach the peer {where}: {error}")


def frame(operation: Operation, request: Request) -> tuple[bytes, bytes]:
    """A request's bytes before and after the connection's headers."""
    request = checked(operation, request)
    try:
        if operation.method == "POST":
            body = msgspec.json.encode(request)
            return f"POST {operation.path}".encode(), b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        fields = msgspec.to_builtins(request)
        query = "&".join([f"{name}={quote(str(value))}" for name, value in fields.items()])
    except UnicodeEncodeError as error:
        raise InvalidInput(f"the request cannot be sent: {error}") from None
    return f"GET {operation.path}?{query}".encode(), b"\r\n"


@contextmanager
def _closed_on_error(connection: socket.socket) -> Iterator[None]:
    try:
        yield
    except BaseException:
        connection.close()
        raise
