"""What the HTTP and gRPC doors share: the token, and how each error is reported."""

from hmac import compare_digest

import grpc
import msgspec

from troth.api.web import Response, TooLarge, json_response
from troth.errors import PeerUnavailable, StoreError, TrothError, Unauthorized

REFUSALS = (TrothError, msgspec.DecodeError, UnicodeError, RecursionError)
"""Errors whose message is meant for the caller. msgspec raises the last two on bad JSON."""

_STATUSES: dict[type[Exception], tuple[int, grpc.StatusCode]] = {
    Unauthorized: (401, grpc.StatusCode.UNAUTHENTICATED),
    TooLarge: (413, grpc.StatusCode.RESOURCE_EXHAUSTED),
    PeerUnavailable: (503, grpc.StatusCode.UNAVAILABLE),
    StoreError: (507, grpc.StatusCode.UNAVAILABLE),
}


def describe(error: Exception) -> tuple[int, grpc.StatusCode, str]:
    """The HTTP status, gRPC status and message for one of the REFUSALS."""
    http, code = _STATUSES.get(type(error), (400, grpc.StatusCode.INVALID_ARGUMENT))
    message = str(error)[:1000]
    if not isinstance(error, TrothError | msgspec.ValidationError):
        message = f"the body is not valid JSON: {message}"
    return http, code, message


def refusal(error: Exception, *headers: tuple[bytes, bytes]) -> Response:
    """One of the REFUSALS, as an HTTP response."""
    status, _, message = describe(error)
    challenge = [(b"www-authenticate", b"Bearer")] if status == 401 else []
    return json_response({"error": message}, status, [*headers, *challenge])


class Token:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def require(self, authorization: bytes | None) -> None:
        if authorization is None:
            raise Unauthorized(
                "no token: send `Authorization: Bearer` and the `token` file of the peer's home"
            )
        if authorization[:7].lower() != b"bearer " or not compare_digest(
            authorization[7:].strip(), self._token
        ):
            raise Unauthorized(
                "wrong token: send `Authorization: Bearer` and the `token` file of the peer's home"
            )
