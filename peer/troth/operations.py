"""The table of operations. The HTTP routes, the gRPC methods and the Python API all come from it.

A new one takes its types, a method below, a method of `PeerCore` and an rpc in local.proto.
"""

from collections.abc import Callable, Coroutine, Iterable
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, overload

import msgspec
from msgspec import Struct

from troth import types as t
from troth.errors import InvalidInput
from troth.values import DEFAULT_CONTEXT

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class Operation(Struct, frozen=True):
    name: str
    method: str
    path: str
    request: type[t.Request]
    response: type[Any]


OPERATIONS: dict[str, Operation] = {}


def checked(operation: Operation, request: t.Request) -> t.Request:
    """Python checks no types. Unchecked, None would be sent as "None", and bytes as their Base64."""
    try:
        fields = msgspec.to_builtins(request, builtin_types=(bytes, bytearray, memoryview))
        return msgspec.convert(fields, operation.request)
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise InvalidInput(str(error)) from None


class Blocking:
    """Marks a caller whose methods return answers."""


class Awaiting:
    """Marks a caller whose methods return coroutines."""


class _Method(Protocol, Generic[P, R_co]):
    @overload
    def __get__(self, caller: Blocking, owner: type) -> Callable[P, R_co]: ...
    @overload
    def __get__(self, caller: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, R_co]]: ...


def _calls(
    name: str, route: str, request: type[t.Request], response: type[R]
) -> "Callable[[Callable[Concatenate[Any, P], t.Request]], _Method[P, R]]":
    """Turn a method that builds a request into one that sends it."""
    verb, path = route.split()
    operation = OPERATIONS.setdefault(name, Operation(name, verb, path, request, response))

    def decorate(build: Callable[Concatenate[Any, P], t.Request]) -> "_Method[P, R]":
        def method(self: "Operations", *args: P.args, **kwargs: P.kwargs) -> Any:
            return self._call(operation, build(self, *args, **kwargs))

        return cast("_Method[P, R]", wraps(build)(method))

    return decorate


def _listed(subjects: Iterable[str]) -> list[str]:
    if isinstance(subjects, str):
        raise InvalidInput("subjects must be a list of subjects, not one string")
    return list(subjects)


class Operations:
    """The methods of `troth.Client`, `troth.AsyncClient` and `troth.Peer`."""

    def _call(self, operation: Operation, request: t.Request) -> Any:
        raise NotImplementedError

    @_calls("check", "GET /v1/check", t.CheckRequest, t.Decision)
    def check(self, subject: str, context: str = DEFAULT_CONTEXT) -> t.Request:
        """Should I deal with this subject? Asks witnesses when that is worth its cost."""
        return t.CheckRequest(subject, context)

    @_calls("check_batch", "POST /v1/checks", t.CheckBatchRequest, t.Decisions)
    def check_many(self, subjects: Iterable[str], context: str = DEFAULT_CONTEXT) -> t.Request:
        """Check up to 10,000 subjects in one call. The decisions come in the same order."""
        return t.CheckBatchRequest([t.CheckRequest(subject, context) for subject in _listed(subjects)])

    @_calls("record", "POST /v1/outcomes", t.RecordRequest, t.Recorded)
    def record(
        self,
        subject: str,
        outcome: str | float,
        context: str = DEFAULT_CONTEXT,
        *,
        weight: float = 1.0,
        id: str | None = None,
        time: float | str | None = None,
    ) -> t.Request:
        """Store one outcome: good, bad, unreachable, own_fault or 0 to 1. Returns once it is durable."""
        return t.RecordRequest([t.Outcome(subject, outcome, context, weight, id, time)])

    @_calls("record", "POST /v1/outcomes", t.RecordRequest, t.Recorded)
    def record_many(self, outcomes: Iterable[t.Outcome]) -> t.Request:
        """Store up to 10,000 outcomes, all or none."""
        return t.RecordRequest(list(outcomes))

    @_calls("explain", "GET /v1/explain", t.CheckRequest, t.Explanation)
    def explain(self, subject: str, context: str = DEFAULT_CONTEXT) -> t.Request:
        """A check, with the evidence, the witnesses' words and the value of each action."""
        return t.CheckRequest(subject, context)

    @_calls("choose", "POST /v1/choose", t.ChooseRequest, t.Choice)
    def choose(self, subjects: Iterable[str], context: str = DEFAULT_CONTEXT) -> t.Request:
        """Pick one of several subjects to deal with."""
        return t.ChooseRequest(_listed(subjects), context)

    @_calls("subjects", "GET /v1/subjects", t.SubjectsRequest, t.Subjects)
    def subjects(
        self,
        context: str | None = None,
        *,
        search: str = "",
        denied: bool = False,
        offset: int = 0,
        limit: int = 100,
    ) -> t.Request:
        """A page of the subjects that this peer has dealt with."""
        return t.SubjectsRequest(context, search, denied, offset, limit)

    @_calls("witnesses", "GET /v1/witnesses", t.Empty, t.Witnesses)
    def witnesses(self) -> t.Request:
        """Each witness's reliability and record of answering."""
        return t.Empty()

    @_calls("block", "POST /v1/witnesses/block", t.BlockRequest, t.Empty)
    def block(self, witness: str, blocked: bool = True) -> t.Request:
        """Drop a witness's word and stop answering it; `blocked=False` undoes that."""
        return t.BlockRequest(witness, blocked)

    @_calls("status", "GET /v1/status", t.Empty, t.Status)
    def status(self) -> t.Request:
        """The peer's size, connections and problems."""
        return t.Empty()

    @_calls("override", "POST /v1/overrides", t.OverrideRequest, t.Override)
    def allow(
        self, subject: str, context: str | None = None, *, duration: float | str | None = None
    ) -> t.Request:
        """Allow a subject or CIDR whatever the evidence, in one context or all."""
        return t.OverrideRequest(subject, True, context, duration)

    @_calls("override", "POST /v1/overrides", t.OverrideRequest, t.Override)
    def deny(
        self, subject: str, context: str | None = None, *, duration: float | str | None = None
    ) -> t.Request:
        """Deny a subject or CIDR whatever the evidence, in one context or all."""
        return t.OverrideRequest(subject, False, context, duration)

    @_calls("remove_override", "POST /v1/overrides/remove", t.RemoveOverrideRequest, t.Overrides)
    def remove_override(self, subject: str, context: str | None = None) -> t.Request:
        """Lift a subject's override in one context, or all its overrides. Returns those lifted."""
        return t.RemoveOverrideRequest(subject, context)

    @_calls("overrides", "GET /v1/overrides", t.Empty, t.Overrides)
    def overrides(self) -> t.Request:
        """The overrides in force."""
        return t.Empty()

    @_calls("forgive", "POST /v1/forgive", t.ForgiveRequest, t.Forgiven)
    def forgive(
        self, subject: str | None = None, context: str | None = None, *, since: float | str | None = None
    ) -> t.Request:
        """Undo a subject's bad marks, or everyone's over the last `since`."""
        return t.ForgiveRequest(subject, since, context)

    @_calls("set_priors", "POST /v1/priors", t.PriorsRequest, t.Empty)
    def set_priors(self, priors: Iterable[t.Prior]) -> t.Request:
        """Give up to 10,000 subjects a base rate. Priors are never shared."""
        return t.PriorsRequest(list(priors))

    @_calls("history", "GET /v1/history", t.HistoryRequest, t.History)
    def history(self, subject: str, context: str = DEFAULT_CONTEXT, *, limit: int = 100) -> t.Request:
        """A subject's latest outcomes, from the log."""
        return t.HistoryRequest(subject, context, limit)

    @_calls("events", "GET /v1/events", t.EventsRequest, t.Events)
    def events(self, after: int | None = None, *, wait: float = 0.0) -> t.Request:
        """Changed decisions and alarms. To follow them, pass each answer's `next` to the next call."""
        return t.EventsRequest(after, wait)

    @_calls("recent", "GET /v1/recent", t.Empty, t.RecentDecisions)
    def recent(self) -> t.Request:
        """The latest checks."""
        return t.Empty()

    @_calls("reload", "POST /v1/reload", t.Empty, t.Empty)
    def reload(self) -> t.Request:
        """Read the policies in troth.toml now. A broken file raises InvalidInput and changes nothing."""
        return t.Empty()

    @_calls("export", "GET /v1/export", t.ExportRequest, t.Exported)
    def export(self, cursor: str = "") -> t.Request:
        """A page of this peer's own evidence. `record_many` and `import_totals` take it back."""
        return t.ExportRequest(cursor)

    @_calls("import_totals", "POST /v1/totals", t.ImportTotalsRequest, t.Recorded)
    def import_totals(self, totals: Iterable[t.FoldedOutcomes]) -> t.Request:
        """Add exported totals to the own evidence. Those seen before are skipped."""
        return t.ImportTotalsRequest(list(totals))
