"""Troth: a trust sidecar for peer-to-peer services.

`Client` and `AsyncClient` talk to a running peer, and `Peer` embeds one. All three have the same methods.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from troth.errors import InvalidInput, PeerUnavailable, StoreError, TrothError, Unauthorized
from troth.types import Choice, Decision, Explanation, Outcome, Prior

if TYPE_CHECKING:
    from troth.client.aio import AsyncClient
    from troth.client.blocking import Client
    from troth.embedded import Peer

__all__ = [
    "AsyncClient",
    "Choice",
    "Client",
    "Decision",
    "Explanation",
    "InvalidInput",
    "Outcome",
    "Peer",
    "PeerUnavailable",
    "Prior",
    "StoreError",
    "TrothError",
    "Unauthorized",
]

# Loaded on first use, so that a program which only wants `Client` loads no asyncio, gRPC or SQLAlchemy.
_LAZY = {"AsyncClient": "troth.client.aio", "Client": "troth.client.blocking", "Peer": "troth.embedded"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'troth' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)
