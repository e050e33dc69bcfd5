from troth.v1 import exchange_pb2 as _exchange_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PeerRecord(_message.Message):
    __slots__ = ("id", "addresses", "sequence")
    ID_FIELD_NUMBER: _ClassVar[int]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    addresses: _containers.RepeatedScalarFieldContainer[str]
    sequence: int
    def __init__(self, id: _Optional[str] = ..., addresses: _Optional[_Iterable[str]] = ..., sequence: _Optional[int] = ...) -> None: ...

class RefreshRequest(_message.Message):
    __slots__ = ("registry", "record", "join_token", "lookup", "sample")
    REGISTRY_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    JOIN_TOKEN_FIELD_NUMBER: _ClassVar[int]
    LOOKUP_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    registry: str
    record: _exchange_pb2.Signed
    join_token: str
    lookup: _containers.RepeatedScalarFieldContainer[str]
    sample: int
    def __init__(self, registry: _Optional[str] = ..., record: _Optional[_Union[_exchange_pb2.Signed, _Mapping]] = ..., join_token: _Optional[str] = ..., lookup: _Optional[_Iterable[str]] = ..., sample: _Optional[int] = ...) -> None: ...

class Listing(_message.Message):
    __slots__ = ("members", "lease_seconds", "newer_record")
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    NEWER_RECORD_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[Member]
    lease_seconds: float
    newer_record: _exchange_pb2.Signed
    def __init__(self, members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., lease_seconds: _Optional[float] = ..., newer_record: _Optional[_Union[_exchange_pb2.Signed, _Mapping]] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("id", "record", "live")
    ID_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    id: str
    record: _exchange_pb2.Signed
    live: bool
    def __init__(self, id: _Optional[str] = ..., record: _Optional[_Union[_exchange_pb2.Signed, _Mapping]] = ..., live: bool = ...) -> None: ...
