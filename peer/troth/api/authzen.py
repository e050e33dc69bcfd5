"""OpenID AuthZEN 1.0: `subject.id` is the subject, and `action.name` the context.

The standard has unknown fields ignored. A denial is a 200, so no proxy's forward-auth may point here.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct, field

from troth.api import web
from troth.api.access import REFUSALS, describe
from troth.api.web import Receive, Response, Route, Scope
from troth.errors import InvalidInput
from troth.peer import PeerCore
from troth.types import MAX_BATCH, Decision

_ONE, _MANY = "/access/v1/evaluation", "/access/v1/evaluations"
_AT_ONCE = 200  # evaluations started before other callers get a turn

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


async def _evaluate(core: PeerCore, evaluation: _Evaluation) -> Answer:
    subject, action, context = evaluation.subject, evaluation.action, evaluation.context
    if not (subject and action and evaluation.resource):
        missing = "subject" if not subject else "action" if not action else "resource"
        raise InvalidInput(f"{missing} is missing: an evaluation needs a subject, an action and a resource")
    decision = core.decide(subject.id, action.name)
    if not isinstance(decision, Decision):
        decision = await decision
    why = {name: getattr(decision, name) for name in ("trust", "uncertainty", "rule", "reason")}
    if decision.response:
        why["response"] = decision.response
    return {"decision": decision.passes(context.responses if context else ()), "context": why}


async def _evaluate_in(core: PeerCore, batch: _Batch, own: _Evaluation) -> Answer:
    """The batch supplies what the evaluation leaves out. A faulty one is denied, and the rest go on."""
    parts = (getattr(own, name) or getattr(batch, name) for name in _Evaluation.__struct_fields__)
    try:
        return await _evaluate(core, _Evaluation(*parts))
    except InvalidInput as error:
        return {"decision": False, "context": {"error": {"status": 400, "message": str(error)}}}


async def _evaluate_all(core: PeerCore, batch: _Batch) -> list[Answer]:
    semantic = batch.options.evaluations_semantic
    answers, tasks = [], []
    for number, evaluation in enumerate(batch.evaluations, 1):
        if number % _AT_ONCE == 0:
            await asyncio.sleep(0)
        if semantic == "execute_all":  # side by side, so that waits for witnesses do not add up
            tasks.append(asyncio.create_task(_evaluate_in(core, batch, evaluation)))
        else:
            answers.append(await _evaluate_in(core, batch, evaluation))
            if answers[-1]["decision"] == (semantic == "permit_on_first_permit"):
                break
    return answers or [await task for task in tasks]


def _route(method: str, answer: Callable[[Scope, bytes], Awaitable[Answer]]) -> Route:
    async def handle(scope: Scope, receive: Receive) -> Response:
        echoed = [(name, value) for name, value in scope["headers"] if name == b"x-request-id"]
        try:
            return web.json_response(await answer(scope, await web.body(scope, receive)), 200, echoed)
        except REFUSALS as error:
            status, _, message = describe(error)
            return web.json_response({"error": message}, status, echoed)

    return Route((method,), handle)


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
