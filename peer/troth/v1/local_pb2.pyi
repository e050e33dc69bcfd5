from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ("subject", "context")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    subject: str
    context: str
    def __init__(self, subject: _Optional[str] = ..., context: _Optional[str] = ...) -> None: ...

class Decision(_message.Message):
    __slots__ = ("subject", "context", "allow", "trust", "uncertainty", "confidence", "rule", "reason", "asked", "outcomes", "response")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    TRUST_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    subject: str
    context: str
    allow: bool
    trust: float
    uncertainty: float
    confidence: float
    rule: str
    reason: str
    asked: int
    outcomes: int
    response: str
    def __init__(self, subject: _Optional[str] = ..., context: _Optional[str] = ..., allow: bool = ..., trust: _Optional[float] = ..., uncertainty: _Optional[float] = ..., confidence: _Optional[float] = ..., rule: _Optional[str] = ..., reason: _Optional[str] = ..., asked: _Optional[int] = ..., outcomes: _Optional[int] = ..., response: _Optional[str] = ...) -> None: ...

class CheckBatchRequest(_message.Message):
    __slots__ = ("checks",)
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    checks: _containers.RepeatedCompositeFieldContainer[CheckRequest]
    def __init__(self, checks: _Optional[_Iterable[_Union[CheckRequest, _Mapping]]] = ...) -> None: ...

class Decisions(_message.Message):
    __slots__ = ("decisions",)
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    decisions: _containers.RepeatedCompositeFieldContainer[Decision]
    def __init__(self, decisions: _Optional[_Iterable[_Union[Decision, _Mapping]]] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ("subject", "outcome", "context", "weight", "id", "time", "source")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    subject: str
    outcome: str
    context: str
    weight: float
    id: str
    time: float
    source: str
    def __init__(self, subject: _Optional[str] = ..., outcome: _Optional[str] = ..., context: _Optional[str] = ..., weight: _Optional[float] = ..., id: _Optional[str] = ..., time: _Optional[float] = ..., source: _Optional[str] = ...) -> None: ...

class RecordRequest(_message.Message):
    __slots__ = ("outcomes",)
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    def __init__(self, outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ...) -> None: ...

class Recorded(_message.Message):
    __slots__ = ("recorded", "duplicates")
    RECORDED_FIELD_NUMBER: _ClassVar[int]
    DUPLICATES_FIELD_NUMBER: _ClassVar[int]
    recorded: int
    duplicates: int
    def __init__(self, recorded: _Optional[int] = ..., duplicates: _Optional[int] = ...) -> None: ...

class OwnEvidence(_message.Message):
    __slots__ = ("good", "bad", "recent", "age", "availability")
    GOOD_FIELD_NUMBER: _ClassVar[int]
    BAD_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    AVAILABILITY_FIELD_NUMBER: _ClassVar[int]
    good: float
    bad: float
    recent: _containers.RepeatedScalarFieldContainer[float]
    age: float
    availability: float
    def __init__(self, good: _Optional[float] = ..., bad: _Optional[float] = ..., recent: _Optional[_Iterable[float]] = ..., age: _Optional[float] = ..., availability: _Optional[float] = ...) -> None: ...

class Word(_message.Message):
    __slots__ = ("witness", "good", "bad", "age", "reliability", "weight")
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    GOOD_FIELD_NUMBER: _ClassVar[int]
    BAD_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    RELIABILITY_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    witness: str
    good: float
    bad: float
    age: float
    reliability: float
    weight: float
    def __init__(self, witness: _Optional[str] = ..., good: _Optional[float] = ..., bad: _Optional[float] = ..., age: _Optional[float] = ..., reliability: _Optional[float] = ..., weight: _Optional[float] = ...) -> None: ...

class ActionValue(_message.Message):
    __slots__ = ("action", "value", "witness")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    action: str
    value: float
    witness: str
    def __init__(self, action: _Optional[str] = ..., value: _Optional[float] = ..., witness: _Optional[str] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("decision", "model", "alpha", "beta", "base_rate", "own", "witnesses", "actions")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    BETA_FIELD_NUMBER: _ClassVar[int]
    BASE_RATE_FIELD_NUMBER: _ClassVar[int]
    OWN_FIELD_NUMBER: _ClassVar[int]
    WITNESSES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    decision: Decision
    model: str
    alpha: float
    beta: float
    base_rate: float
    own: OwnEvidence
    witnesses: _containers.RepeatedCompositeFieldContainer[Word]
    actions: _containers.RepeatedCompositeFieldContainer[ActionValue]
    def __init__(self, decision: _Optional[_Union[Decision, _Mapping]] = ..., model: _Optional[str] = ..., alpha: _Optional[float] = ..., beta: _Optional[float] = ..., base_rate: _Optional[float] = ..., own: _Optional[_Union[OwnEvidence, _Mapping]] = ..., witnesses: _Optional[_Iterable[_Union[Word, _Mapping]]] = ..., actions: _Optional[_Iterable[_Union[ActionValue, _Mapping]]] = ...) -> None: ...

class ChooseRequest(_message.Message):
    __slots__ = ("subjects", "context")
    SUBJECTS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    subjects: _containers.RepeatedScalarFieldContainer[str]
    context: str
    def __init__(self, subjects: _Optional[_Iterable[str]] = ..., context: _Optional[str] = ...) -> None: ...

class Choice(_message.Message):
    __slots__ = ("subject", "reason", "asked", "candidates")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    subject: str
    reason: str
    asked: int
    candidates: _containers.RepeatedCompositeFieldContainer[Decision]
    def __init__(self, subject: _Optional[str] = ..., reason: _Optional[str] = ..., asked: _Optional[int] = ..., candidates: _Optional[_Iterable[_Union[Decision, _Mapping]]] = ...) -> None: ...

class SubjectsRequest(_message.Message):
    __slots__ = ("context", "search", "denied", "offset", "limit")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    DENIED_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    context: str
    search: str
    denied: bool
    offset: int
    limit: int
    def __init__(self, context: _Optional[str] = ..., search: _Optional[str] = ..., denied: bool = ..., offset: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class Subjects(_message.Message):
    __slots__ = ("subjects", "total")
    SUBJECTS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    subjects: _containers.RepeatedCompositeFieldContainer[Decision]
    total: int
    def __init__(self, subjects: _Optional[_Iterable[_Union[Decision, _Mapping]]] = ..., total: _Optional[int] = ...) -> None: ...

class HistoryRequest(_message.Message):
    __slots__ = ("subject", "context", "limit")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    subject: str
    context: str
    limit: int
    def __init__(self, subject: _Optional[str] = ..., context: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class PastOutcome(_message.Message):
    __slots__ = ("time", "kind", "value", "weight", "id", "source", "forgiven")
    TIME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    FORGIVEN_FIELD_NUMBER: _ClassVar[int]
    time: float
    kind: str
    value: float
    weight: float
    id: str
    source: str
    forgiven: bool
    def __init__(self, time: _Optional[float] = ..., kind: _Optional[str] = ..., value: _Optional[float] = ..., weight: _Optional[float] = ..., id: _Optional[str] = ..., source: _Optional[str] = ..., forgiven: bool = ...) -> None: ...

class History(_message.Message):
    __slots__ = ("outcomes",)
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    outcomes: _containers.RepeatedCompositeFieldContainer[PastOutcome]
    def __init__(self, outcomes: _Optional[_Iterable[_Union[PastOutcome, _Mapping]]] = ...) -> None: ...

class WitnessSummary(_message.Message):
    __slots__ = ("witness", "context", "named", "blocked", "proven", "reliability", "asked", "answered", "knew")
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    NAMED_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_FIELD_NUMBER: _ClassVar[int]
    PROVEN_FIELD_NUMBER: _ClassVar[int]
    RELIABILITY_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_FIELD_NUMBER: _ClassVar[int]
    KNEW_FIELD_NUMBER: _ClassVar[int]
    witness: str
    context: str
    named: bool
    blocked: bool
    proven: bool
    reliability: float
    asked: int
    answered: int
    knew: int
    def __init__(self, witness: _Optional[str] = ..., context: _Optional[str] = ..., named: bool = ..., blocked: bool = ..., proven: bool = ..., reliability: _Optional[float] = ..., asked: _Optional[int] = ..., answered: _Optional[int] = ..., knew: _Optional[int] = ...) -> None: ...

class Witnesses(_message.Message):
    __slots__ = ("witnesses",)
    WITNESSES_FIELD_NUMBER: _ClassVar[int]
    witnesses: _containers.RepeatedCompositeFieldContainer[WitnessSummary]
    def __init__(self, witnesses: _Optional[_Iterable[_Union[WitnessSummary, _Mapping]]] = ...) -> None: ...

class BlockRequest(_message.Message):
    __slots__ = ("witness", "blocked")
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_FIELD_NUMBER: _ClassVar[int]
    witness: str
    blocked: bool
    def __init__(self, witness: _Optional[str] = ..., blocked: bool = ...) -> None: ...

class Connection(_message.Message):
    __slots__ = ("witness", "address", "state", "detail")
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    witness: str
    address: str
    state: str
    detail: str
    def __init__(self, witness: _Optional[str] = ..., address: _Optional[str] = ..., state: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class Status(_message.Message):
    __slots__ = ("id", "version", "uptime", "listen", "subjects", "recommendations", "contexts", "shadow", "connections", "askers", "registry", "problems", "http", "grpc")
    ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    UPTIME_FIELD_NUMBER: _ClassVar[int]
    LISTEN_FIELD_NUMBER: _ClassVar[int]
    SUBJECTS_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDATIONS_FIELD_NUMBER: _ClassVar[int]
    CONTEXTS_FIELD_NUMBER: _ClassVar[int]
    SHADOW_FIELD_NUMBER: _ClassVar[int]
    CONNECTIONS_FIELD_NUMBER: _ClassVar[int]
    ASKERS_FIELD_NUMBER: _ClassVar[int]
    REGISTRY_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    HTTP_FIELD_NUMBER: _ClassVar[int]
    GRPC_FIELD_NUMBER: _ClassVar[int]
    id: str
    version: str
    uptime: float
    listen: str
    subjects: int
    recommendations: int
    contexts: _containers.RepeatedScalarFieldContainer[str]
    shadow: _containers.RepeatedScalarFieldContainer[str]
    connections: _containers.RepeatedCompositeFieldContainer[Connection]
    askers: int
    registry: str
    problems: _containers.RepeatedScalarFieldContainer[str]
    http: str
    grpc: str
    def __init__(self, id: _Optional[str] = ..., version: _Optional[str] = ..., uptime: _Optional[float] = ..., listen: _Optional[str] = ..., subjects: _Optional[int] = ..., recommendations: _Optional[int] = ..., contexts: _Optional[_Iterable[str]] = ..., shadow: _Optional[_Iterable[str]] = ..., connections: _Optional[_Iterable[_Union[Connection, _Mapping]]] = ..., askers: _Optional[int] = ..., registry: _Optional[str] = ..., problems: _Optional[_Iterable[str]] = ..., http: _Optional[str] = ..., grpc: _Optional[str] = ...) -> None: ...

class OverrideRequest(_message.Message):
    __slots__ = ("subject", "allow", "context", "duration")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    subject: str
    allow: bool
    context: str
    duration: float
    def __init__(self, subject: _Optional[str] = ..., allow: bool = ..., context: _Optional[str] = ..., duration: _Optional[float] = ...) -> None: ...

class RemoveOverrideRequest(_message.Message):
    __slots__ = ("subject", "context")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    subject: str
    context: str
    def __init__(self, subject: _Optional[str] = ..., context: _Optional[str] = ...) -> None: ...

class Override(_message.Message):
    __slots__ = ("subject", "allow", "context", "expires_in")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_FIELD_NUMBER: _ClassVar[int]
    subject: str
    allow: bool
    context: str
    expires_in: float
    def __init__(self, subject: _Optional[str] = ..., allow: bool = ..., context: _Optional[str] = ..., expires_in: _Optional[float] = ...) -> None: ...

class Overrides(_message.Message):
    __slots__ = ("overrides",)
    OVERRIDES_FIELD_NUMBER: _ClassVar[int]
    overrides: _containers.RepeatedCompositeFieldContainer[Override]
    def __init__(self, overrides: _Optional[_Iterable[_Union[Override, _Mapping]]] = ...) -> None: ...

class ForgiveRequest(_message.Message):
    __slots__ = ("subject", "since", "context")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    subject: str
    since: float
    context: str
    def __init__(self, subject: _Optional[str] = ..., since: _Optional[float] = ..., context: _Optional[str] = ...) -> None: ...

class Forgiven(_message.Message):
    __slots__ = ("outcomes", "subjects")
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    SUBJECTS_FIELD_NUMBER: _ClassVar[int]
    outcomes: int
    subjects: int
    def __init__(self, outcomes: _Optional[int] = ..., subjects: _Optional[int] = ...) -> None: ...

class Prior(_message.Message):
    __slots__ = ("subject", "base_rate", "context")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    BASE_RATE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    subject: str
    base_rate: float
    context: str
    def __init__(self, subject: _Optional[str] = ..., base_rate: _Optional[float] = ..., context: _Optional[str] = ...) -> None: ...

class PriorsRequest(_message.Message):
    __slots__ = ("priors",)
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    priors: _containers.RepeatedCompositeFieldContainer[Prior]
    def __init__(self, priors: _Optional[_Iterable[_Union[Prior, _Mapping]]] = ...) -> None: ...

class EventsRequest(_message.Message):
    __slots__ = ("after", "wait")
    AFTER_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    after: int
    wait: float
    def __init__(self, after: _Optional[int] = ..., wait: _Optional[float] = ...) -> None: ...

class Notice(_message.Message):
    __slots__ = ("time", "kind", "message", "decision")
    TIME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    time: float
    kind: str
    message: str
    decision: Decision
    def __init__(self, time: _Optional[float] = ..., kind: _Optional[str] = ..., message: _Optional[str] = ..., decision: _Optional[_Union[Decision, _Mapping]] = ...) -> None: ...

class Events(_message.Message):
    __slots__ = ("events", "next", "missed")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    MISSED_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Notice]
    next: int
    missed: int
    def __init__(self, events: _Optional[_Iterable[_Union[Notice, _Mapping]]] = ..., next: _Optional[int] = ..., missed: _Optional[int] = ...) -> None: ...

class RecentDecisions(_message.Message):
    __slots__ = ("decisions",)
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    decisions: _containers.RepeatedCompositeFieldContainer[Notice]
    def __init__(self, decisions: _Optional[_Iterable[_Union[Notice, _Mapping]]] = ...) -> None: ...

class FoldedOutcomes(_message.Message):
    __slots__ = ("subject", "context", "id", "totals")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    subject: str
    context: str
    id: str
    totals: str
    def __init__(self, subject: _Optional[str] = ..., context: _Optional[str] = ..., id: _Optional[str] = ..., totals: _Optional[str] = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ("cursor",)
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    cursor: str
    def __init__(self, cursor: _Optional[str] = ...) -> None: ...

class Exported(_message.Message):
    __slots__ = ("totals", "outcomes", "next")
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    totals: _containers.RepeatedCompositeFieldContainer[FoldedOutcomes]
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    next: str
    def __init__(self, totals: _Optional[_Iterable[_Union[FoldedOutcomes, _Mapping]]] = ..., outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ..., next: _Optional[str] = ...) -> None: ...

class ImportTotalsRequest(_message.Message):
    __slots__ = ("totals",)
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    totals: _containers.RepeatedCompositeFieldContainer[FoldedOutcomes]
    def __init__(self, totals: _Optional[_Iterable[_Union[FoldedOutcomes, _Mapping]]] = ...) -> None: ...
