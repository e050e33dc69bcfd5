"""The gRPC door: a method for each operation, and streamed checks."""

from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import grpc
import msgspec
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from troth.api.access import REFUSALS, Token, describe
from troth.errors import InvalidInput
from troth.operations import OPERATIONS, Operation
from troth.peer import PeerCore
from troth.types import CheckBatchRequest, CheckRequest, Request
from troth.v1 import local_pb2 as pb
from troth.values import DEFAULT_CONTEXT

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
    fields = {}
    for field, value in message.ListFields():
        if field.is_repeated:
            value = [_fields(item) for item in value] if field.message_type else list(value)
        fields[field.name] = value
    return fields


def _check(message: Any) -> CheckRequest:
    return CheckRequest(message.subject, message.context or DEFAULT_CONTEXT)


# Reading by field name takes under half the time of `_fields`, and checks come in their thousands.
_READERS: dict[type[Request], Callable[[Any], Request]] = {
    CheckRequest: _check,
    CheckBatchRequest: lambda message: CheckBatchRequest(list(map(_check, message.checks))),
}


def _answerer(core: PeerCore, operation: Operation) -> Callable[[bytes], Awaitable[bytes]]:
    """From a request's bytes to the reply's. Parsing is done here, after the token's check."""
    method = SERVICE.methods_by_name[_rpc_name(operation)]
    request, reply = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
    perform = getattr(core, operation.name)
    read = _READERS.get(
        operation.request, lambda message: msgspec.convert(_fields(message), operation.request)
    )

    async def answer(data: bytes) -> bytes:
        try:
            message = request.FromString(data)
        except DecodeError:
            raise InvalidInput(f"the request is not a {method.input_type.full_name}") from None
        result = perform(read(message))
        result = result if isinstance(result, msgspec.Struct) else await result
        return reply(**msgspec.to_builtins(result)).SerializeToString()

    return answer


def _rpc_name(operation: Operation) -> str:
    return operation.name.title().replace("_", "")


def add_to(server: grpc.aio.Server, core: PeerCore, token: Token) -> str:
    """Returns the service's name."""

    def unary(answer: Callable[[bytes], Awaitable[bytes]]) -> Any:
        async def handle(data: bytes, call: Call) -> bytes:
            try:
                authorize(token, call)
                return await answer(data)
            except REFUSALS as error:
                await refuse(call, error)

        return grpc.unary_unary_rpc_method_handler(handle)

    def streamed(answer: Callable[[bytes], Awaitable[bytes]]) -> Any:
        async def handle(_: object, call: Call) -> None:
            try:
                authorize(token, call)
                while isinstance(data := await call.read(), bytes):
                    await call.write(await answer(data))
            except REFUSALS as error:
                await refuse(call, error)

        return grpc.stream_stream_rpc_method_handler(handle)

    handlers = {_rpc_name(operation): unary(_answerer(core, operation)) for operation in OPERATIONS.values()}
    handlers["CheckStream"] = streamed(_answerer(core, OPERATIONS["check"]))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    return str(SERVICE.full_name)
