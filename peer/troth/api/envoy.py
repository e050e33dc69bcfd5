"""Envoy's ext_authz over gRPC.

Every failure is answered as a denial, because `failure_mode_allow` would let a failed call through.
"""

import logging
from functools import lru_cache

import grpc
from google.protobuf.message import DecodeError

from troth.api.access import Token, describe
from troth.api.rpc import Call, authorize
from troth.errors import InvalidInput
from troth.peer import PeerCore
from troth.types import Decision
from troth.v1 import envoy_pb2 as pb
from troth.values import DEFAULT_CONTEXT, quoted

ENVOYS_NAME = "envoy.service.auth.v3.Authorization"
OWN_NAME = pb.DESCRIPTOR.services_by_name["Authorization"].full_name

logger = logging.getLogger("troth")


def _read(raw: bytes) -> tuple[str, str, list[str]]:
    """The subject, the context and the graded responses that the service carries out."""
    try:
        attributes = pb.CheckRequest.FromString(raw).attributes
    except DecodeError:
        raise InvalidInput("the message is not an Envoy CheckRequest") from None
    extensions = dict(attributes.context_extensions)
    context = extensions.pop("context", DEFAULT_CONTEXT)
    carried_out = extensions.pop("responses", "").split(",")
    kind = extensions.pop("subject", "address")
    for unknown in extensions:
        raise InvalidInput(
            f"unknown context extension {quoted(unknown)}: Troth takes context, responses and subject"
        )
    source = attributes.source
    subjects = {
        "address": source.address.socket_address.address,
        "principal": source.principal,
        # The source is the connection's even behind a load balancer, so there Envoy must set this header.
        "header": attributes.request.http.headers.get("troth-subject", b"").decode(errors="replace"),
    }
    if kind not in subjects:
        raise InvalidInput(f"subject must be address, principal or header, not {quoted(kind)}")
    # Falling back on another would let a denied client start afresh by leaving out its certificate.
    if not subjects[kind]:
        raise InvalidInput(f"the request has no {kind} to take as the subject")
    return subjects[kind], context, carried_out


def _allowed(decision: Decision) -> pb.CheckResponse:
    reply = pb.CheckResponse(status=pb.Status(code=0))
    reply.dynamic_metadata["verdict"] = "allow"
    headers = {
        "troth-verdict": "allow",
        "troth-trust": f"{decision.trust:.3f}",
        "troth-response": decision.response,
        "troth-subject": decision.subject if decision.subject.isprintable() else None,
    }
    for key, value in headers.items():
        if value:
            header = pb.Header(key=key, value=value)
            reply.ok_response.headers.add(header=header, append_action=pb.HeaderOption.OVERWRITE)
        else:
            reply.ok_response.headers_to_remove.append(key)
    return reply


def _refused(verdict: str, status: int, code: grpc.StatusCode, message: str = "") -> pb.CheckResponse:
    """The client sees `status` alone. The message is for whoever calls this door by hand."""
    reply = pb.CheckResponse(status=pb.Status(code=code.value[0], message=message))
    reply.denied_response.status.code = status
    reply.dynamic_metadata["verdict"] = verdict
    return reply


def add_to(server: grpc.aio.Server, core: PeerCore, token: Token) -> str:
    """Returns the name under which reflection describes the service."""

    @lru_cache(maxsize=100)
    def warn_once(message: str) -> None:
        """Envoy shows nobody the message."""
        logger.warning("refusing Envoy's requests: %s", message)

    async def check(raw: bytes, call: Call) -> pb.CheckResponse:
        try:
            authorize(token, call)
            subject, context, carried_out = _read(raw)
            decision = core.decide(subject, context)
            if not isinstance(decision, Decision):
                decision = await decision
            if decision.passes(carried_out):
                return _allowed(decision)
            return _refused("deny", 403, grpc.StatusCode.PERMISSION_DENIED)
        except Exception as error:
            _, code, message = describe(error)
            warn_once(message)
            return _refused("error", 500, code, message)

    handlers: dict[str, grpc.RpcMethodHandler[bytes, pb.CheckResponse]] = {
        "Check": grpc.unary_unary_rpc_method_handler(check, None, pb.CheckResponse.SerializeToString)
    }
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(name, handlers) for name in (ENVOYS_NAME, OWN_NAME)]
    )
    return str(OWN_NAME)
