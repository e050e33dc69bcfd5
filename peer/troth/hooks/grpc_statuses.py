"""What the gRPC hooks share: the statuses of a guard's refusals, and tables from status to outcome."""

from collections.abc import Mapping

import grpc

from troth.errors import InvalidInput
from troth.hooks.guard import Rating, Visit
from troth.types import read_outcome
from troth.values import quoted

Outcomes = Mapping[grpc.StatusCode, Rating]

_REFUSALS = {
    "deny": (grpc.StatusCode.PERMISSION_DENIED, "denied by Troth"),
    "unavailable": (grpc.StatusCode.UNAVAILABLE, "Troth is unavailable"),
}


class Refused(grpc.aio.AioRpcError):
    """Our own Troth refused the call. It is a `grpc.RpcError`, on blocking channels too."""

    def __init__(self, visit: Visit) -> None:
        code, details = _REFUSALS[visit.verdict]
        super().__init__(code, grpc.aio.Metadata(), grpc.aio.Metadata(), details, None)
        self.visit = visit


def with_changes(defaults: Outcomes, changes: Outcomes | None) -> Outcomes:
    """A hook's table under the application's changes, which are checked before the first call."""
    for status, outcome in (changes or {}).items():
        if not isinstance(status, grpc.StatusCode):
            raise InvalidInput(f"the keys of outcomes must be grpc.StatusCode, not {quoted(status)}")
        if outcome is not None:
            read_outcome(outcome)
    return {**defaults, **(changes or {})}
