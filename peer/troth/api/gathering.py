"""One system call for each HTTP response.

Uvicorn writes a response's head and body apart, and on loopback a write costs more than the check.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class _Gathering:
    """A transport whose writes go out together, once the event loop has run what is ready."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._soon = asyncio.get_running_loop().call_soon
        self._gathered = b""
        # Uvicorn calls this for every request, and `__getattr__` is slow.
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._gathered:
            self._soon(self._flush)
        self._gathered += data

    def _flush(self) -> None:
        data, self._gathered = self._gathered, b""
        if not self._transport.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()


class GatheringProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        gathering: Any = _Gathering(transport)
        super().connection_made(gathering)
