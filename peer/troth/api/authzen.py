"""OpenID AuthZEN 1.0: `subject.id` is the subject, and `action.name` the context.

The standard has unknown fields ignored. A denial is a 200, so no proxy's forward-auth may point here.
"""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct, field

from troth.api import web
from troth.api.web import Headers, Receive, Response, Route, Scope
from troth.core.deciding import Pending
from troth.errors import InvalidInput
from troth.peer import PeerCore
from troth.turns import in_steps, side_by_side
from troth.types import MAX_BATCH, Decision

_ONE, _MANY = "/access/v1/evaluation", "/access/v1/evaluations"

Answer = dict[str, Any]


class _Entity(Struct):
    type: str
    id: str


class _Action(Struct):
    name: str


class _Context(Struct):
    responses: list[str] = []
    """The graded responses that the caller carries out."""


class _Evaluation(Struct):
    subject: _Entity | None = None
    action: _Action | None = None
    resource: _Entity | None = None
    context: _Context | None = None


class _Options(Struct):
    evaluations_semantic: Literal["execute_all", "deny_on_first_deny", "permit_on_first_permit"] = (
        "execute_all"
    )


class _Batch(_Evaluation):
    evaluations: Annotated[list[_Evaluation], msgspec.Meta(max_length=MAX_BATCH)] = []
    options: _Options = field(default_factory=_Options)


def _start(core: PeerCore, evaluation: _Evaluation) -> Pending:
    subject, action = evaluation.subject, evaluation.action
    if not (subject and action and evaluation.resource):
        missing = "subject" if not subject else "action" if not action else "resource"
        raise InvalidInput(f"{missing} is missing: an evaluation needs a subject, an action and a resource")
    return core.decide(subject.id, action.name)


def _answer(evaluation: _Evaluation, decision: Decision | InvalidInput) -> Answer:
    if isinstance(decision, InvalidInput):
        return {"decision": False, "context": {"error": {"status": 400, "message": str(decision)}}}
    why = {name: getattr(decision, name) for name in ("trust", "uncertainty", "rule", "reason")}
    if decision.response:
        why["response"] = decision.response
    carried_out = evaluation.context.responses if evaluation.context else ()
    return {"decision": decision.passes(carried_out), "context": why}


async def _evaluate(core: PeerCore, evaluation: _Evaluation) -> Answer:
    decision = _start(core, evaluation)
    return _answer(evaluation, decision if isinstance(decision, Decision) else await decision)


async def _evaluate_all(core: PeerCore, batch: _Batch) -> list[Answer]:
    """The batch supplies what an evaluation leaves out. A faulty one is denied, and the rest go on."""

    def start(evaluation: _Evaluation) -> Pending | InvalidInput:
        try:
            return _start(core, evaluation)
        except InvalidInput as error:
            return error

    evaluations = [
        _Evaluation(*[getattr(own, name) or getattr(batch, name) for name in _Evaluation.__struct_fields__])
        for own in batch.evaluations
    ]
    if (semantic := batch.options.evaluations_semantic) == "execute_all":
        decisions: list[Decision | InvalidInput] = await side_by_side(start, evaluations)
        return list(map(_answer, evaluations, decisions))
    answers = []
    async for [evaluation] in in_steps(evaluations, 1):
        decisions = await side_by_side(start, [evaluation])
        answers.append(_answer(evaluation, decisions[0]))
        if answers[-1]["decision"] == (semantic == "permit_on_first_permit"):
            break
    return answers


def _request_id(scope: Scope) -> Headers:
    return [(name, value) for name, value in scope["headers"] if name == b"x-request-id"]


def _route(method: str, answer: Callable[[Scope, bytes], Awaitable[Answer]]) -> Route:
    async def handle(scope: Scope, receive: Receive) -> Response:
        return web.json_response(await answer(scope, await web.body(scope, receive)), 200, _request_id(scope))

    return Route((method,), handle, failure_headers=_request_id)


def routes(core: PeerCore) -> dict[str, Route]:
    async def one(_: Scope, body: bytes) -> Answer:
        return await _evaluate(core, msgspec.json.decode(body, type=_Evaluation))

    async def many(_: Scope, body: bytes) -> Answer:
        batch = msgspec.json.decode(body, type=_Batch)
        if not batch.evaluations:
            return await _evaluate(core, batch)
        return {"evaluations": await _evaluate_all(core, batch)}

    async def discovery(scope: Scope, _: bytes) -> Answer:
        # Callers compare this with the URL that they used, which may be a TLS proxy's.
        scheme = "https" if web.header(scope, b"x-forwarded-proto") == b"https" else "http"
        base = f"{scheme}://{web.text(web.header(scope, b'host') or b'localhost', 'Host')}"
        return {
            "policy_decision_point": base,
            "access_evaluation_endpoint": base + _ONE,
            "access_evaluations_endpoint": base + _MANY,
        }

    return {
        _ONE: _route("POST", one),
        _MANY: _route("POST", many),
        "/.well-known/authzen-configuration": _route("GET", discovery),
    }
