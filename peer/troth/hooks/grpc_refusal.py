"""A guard's refusal, in gRPC's terms."""

import grpc

from troth.hooks.guard import Visit

_STATUSES = {
    "deny": (grpc.StatusCode.PERMISSION_DENIED, "denied by Troth"),
    "unavailable": (grpc.StatusCode.UNAVAILABLE, "Troth is unavailable"),
}


class Refused(grpc.aio.AioRpcError):
    """Our own Troth refused the call. It is a `grpc.RpcError`, on blocking channels too."""

    def __init__(self, visit: Visit) -> None:
        code, details = _STATUSES[visit.verdict]
        super().__init__(code, grpc.aio.Metadata(), grpc.aio.Metadata(), details, None)
        self.visit = visit
