from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Signed(_message.Message):
    __slots__ = ("payload", "signature", "public_key")
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    PUBLIC_KEY_FIELD_NUMBER: _ClassVar[int]
    payload: bytes
    signature: bytes
    public_key: bytes
    def __init__(self, payload: _Optional[bytes] = ..., signature: _Optional[bytes] = ..., public_key: _Optional[bytes] = ...) -> None: ...

class FromAsker(_message.Message):
    __slots__ = ("proof", "questions")
    PROOF_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    proof: Signed
    questions: _containers.RepeatedCompositeFieldContainer[Question]
    def __init__(self, proof: _Optional[_Union[Signed, _Mapping]] = ..., questions: _Optional[_Iterable[_Union[Question, _Mapping]]] = ...) -> None: ...

class FromWitness(_message.Message):
    __slots__ = ("challenge", "recommendations", "forgot")
    CHALLENGE_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDATIONS_FIELD_NUMBER: _ClassVar[int]
    FORGOT_FIELD_NUMBER: _ClassVar[int]
    challenge: bytes
    recommendations: _containers.RepeatedCompositeFieldContainer[Signed]
    forgot: bool
    def __init__(self, challenge: _Optional[bytes] = ..., recommendations: _Optional[_Iterable[_Union[Signed, _Mapping]]] = ..., forgot: bool = ...) -> None: ...

class Proof(_message.Message):
    __slots__ = ("asker", "witness", "challenge", "hold_seconds")
    ASKER_FIELD_NUMBER: _ClassVar[int]
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    CHALLENGE_FIELD_NUMBER: _ClassVar[int]
    HOLD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    asker: str
    witness: str
    challenge: bytes
    hold_seconds: float
    def __init__(self, asker: _Optional[str] = ..., witness: _Optional[str] = ..., challenge: _Optional[bytes] = ..., hold_seconds: _Optional[float] = ...) -> None: ...

class Question(_message.Message):
    __slots__ = ("context", "subject", "about_witness")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    ABOUT_WITNESS_FIELD_NUMBER: _ClassVar[int]
    context: str
    subject: str
    about_witness: bool
    def __init__(self, context: _Optional[str] = ..., subject: _Optional[str] = ..., about_witness: bool = ...) -> None: ...

class Recommendation(_message.Message):
    __slots__ = ("witness", "asker", "challenge", "sequence", "question", "evidence")
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    ASKER_FIELD_NUMBER: _ClassVar[int]
    CHALLENGE_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    witness: str
    asker: str
    challenge: bytes
    sequence: int
    question: Question
    evidence: Evidence
    def __init__(self, witness: _Optional[str] = ..., asker: _Optional[str] = ..., challenge: _Optional[bytes] = ..., sequence: _Optional[int] = ..., question: _Optional[_Union[Question, _Mapping]] = ..., evidence: _Optional[_Union[Evidence, _Mapping]] = ...) -> None: ...

class Evidence(_message.Message):
    __slots__ = ("count", "good", "bad", "grades", "recent", "last", "first", "last_bad", "fast_good", "fast_bad", "slow_good", "slow_bad", "lapses", "last_lapse")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    GOOD_FIELD_NUMBER: _ClassVar[int]
    BAD_FIELD_NUMBER: _ClassVar[int]
    GRADES_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_BAD_FIELD_NUMBER: _ClassVar[int]
    FAST_GOOD_FIELD_NUMBER: _ClassVar[int]
    FAST_BAD_FIELD_NUMBER: _ClassVar[int]
    SLOW_GOOD_FIELD_NUMBER: _ClassVar[int]
    SLOW_BAD_FIELD_NUMBER: _ClassVar[int]
    LAPSES_FIELD_NUMBER: _ClassVar[int]
    LAST_LAPSE_FIELD_NUMBER: _ClassVar[int]
    count: int
    good: float
    bad: float
    grades: _containers.RepeatedScalarFieldContainer[float]
    recent: bytes
    last: float
    first: float
    last_bad: float
    fast_good: float
    fast_bad: float
    slow_good: float
    slow_bad: float
    lapses: float
    last_lapse: float
    def __init__(self, count: _Optional[int] = ..., good: _Optional[float] = ..., bad: _Optional[float] = ..., grades: _Optional[_Iterable[float]] = ..., recent: _Optional[bytes] = ..., last: _Optional[float] = ..., first: _Optional[float] = ..., last_bad: _Optional[float] = ..., fast_good: _Optional[float] = ..., fast_bad: _Optional[float] = ..., slow_good: _Optional[float] = ..., slow_bad: _Optional[float] = ..., lapses: _Optional[float] = ..., last_lapse: _Optional[float] = ...) -> None: ...
