"""What the HTTP and gRPC doors share: the token, and how each error is reported."""

import logging
from hmac import compare_digest

import grpc
import msgspec

from troth.api.web import TooLarge
from troth.errors import PeerUnavailable, StoreError, TrothError, Unauthorized

REFUSALS = (TrothError, msgspec.DecodeError, UnicodeError, RecursionError)
"""Errors whose message is meant for the caller. msgspec raises the last two on bad JSON."""

_STATUSES: dict[type[Exception], tuple[int, grpc.StatusCode]] = {
    Unauthorized: (401, grpc.StatusCode.UNAUTHENTICATED),
    TooLarge: (413, grpc.StatusCode.RESOURCE_EXHAUSTED),
    PeerUnavailable: (503, grpc.StatusCode.UNAVAILABLE),
    StoreError: (507, grpc.StatusCode.UNAVAILABLE),
}
_ADVICE = "send `Authorization: Bearer` and the `token` file of the peer's home"

logger = logging.getLogger("troth")


def describe(error: Exception) -> tuple[int, grpc.StatusCode, str]:
    """The HTTP status, gRPC status and message for a failed call. A fault of our own goes to the log."""
    if not isinstance(error, REFUSALS):
        logger.error("a call failed", exc_info=error)
        return 500, grpc.StatusCode.INTERNAL, "the peer failed; its log has the cause"
    http, code = _STATUSES.get(type(error), (400, grpc.StatusCode.INVALID_ARGUMENT))
    message = str(error)[:1000]
    if not isinstance(error, TrothError | msgspec.ValidationError):
        message = f"the body is not valid JSON: {message}"
    return http, code, message


class Token:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def require(self, authorization: bytes | None) -> None:
        if authorization is None:
            raise Unauthorized(f"no token: {_ADVICE}")
        scheme, given = authorization[:7], authorization[7:]
        if scheme.lower() != b"bearer " or not compare_digest(given.strip(), self._token):
            raise Unauthorized(f"wrong token: {_ADVICE}")
