"""The gRPC door: a method for each operation, and streamed checks."""

from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import grpc
import msgspec
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from troth.api.access import REFUSALS, Token, describe
from troth.operations import OPERATIONS, Operation
from troth.peer import PeerCore
from troth.types import CheckRequest, Decision
from troth.v1 import local_pb2 as pb

Call = grpc.aio.ServicerContext[Any, Any]

SERVICE = pb.DESCRIPTOR.services_by_name["Local"]


def authorize(token: Token, call: Call) -> None:
    for key, value in call.invocation_metadata() or ():
        if key == "authorization":
            return token.require(str(value).encode())
    return token.require(None)


async def refuse(call: Call, error: Exception) -> NoReturn:
    _, code, message = describe(error)
    await call.abort(code, message)


def _fields(message: Message) -> dict[str, Any]:
    """A request as plain values. Requests nest only as lists of messages."""
    return {
        field.name: ([_fields(item) for item in value] if field.message_type else list(value))
        if field.is_repeated
        else value
        for field, value in message.ListFields()
    }


def _unary(
    core: PeerCore, token: Token, operation: Operation, reply: type[Message]
) -> Callable[..., Awaitable[Message]]:
    perform = getattr(core, operation.name)

    async def handle(message: Message, call: Call) -> Message:
        try:
            authorize(token, call)
            result = perform(msgspec.convert(_fields(message), operation.request))
            return reply(
                **msgspec.to_builtins(result if isinstance(result, msgspec.Struct) else await result)
            )
        except REFUSALS as error:
            await refuse(call, error)

    return handle


def add_to(server: grpc.aio.Server, core: PeerCore, token: Token) -> str:
    """Returns the service's name."""

    async def check_stream(_: object, call: Call) -> None:
        try:
            authorize(token, call)
            while isinstance(message := await call.read(), pb.CheckRequest):
                decision = core.check(msgspec.convert(_fields(message), CheckRequest))
                decision = decision if isinstance(decision, Decision) else await decision
                await call.write(pb.Decision(**msgspec.to_builtins(decision)))
        except REFUSALS as error:
            await refuse(call, error)

    handlers: dict[str, Any] = {
        "CheckStream": grpc.stream_stream_rpc_method_handler(
            check_stream, pb.CheckRequest.FromString, pb.Decision.SerializeToString
        )
    }
    for operation in OPERATIONS.values():
        method = SERVICE.methods_by_name[operation.name.title().replace("_", "")]
        request, reply = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        handlers[method.name] = grpc.unary_unary_rpc_method_handler(
            _unary(core, token, operation, reply), request.FromString, reply.SerializeToString
        )
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    return str(SERVICE.full_name)
