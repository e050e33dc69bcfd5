"""All that the console can ask of a peer. None of it writes, asks a witness or counts as a check."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from msgspec import Struct
from scipy.special import betaincinv

from troth import types as t
from troth.errors import InvalidInput
from troth.peer import PeerCore
from troth.values import quoted

_OUTCOMES_SHOWN = 200
_CHANGES_SHOWN = 200

Read = tuple[type[t.Request], Callable[[Any], Coroutine[Any, Any, Any]]]
"""The type of a query, and what answers it."""


class Portrait(Struct):
    explanation: t.Explanation
    history: list[t.PastOutcome]
    interval: tuple[float, float]
    """The subject's quality lies between these, nine times in ten."""
    break_even: float
    """The quality at which a deal gains as much as it risks."""


def reads(core: PeerCore) -> dict[str, Read]:
    async def subject(request: t.CheckRequest) -> Portrait:
        context = request.context
        # The engine sets up any context that it is asked about.
        if context not in core.monitor.checks and context not in core.status(t.Empty()).contexts:
            raise InvalidInput(f"this peer knows no context {quoted(context)}")
        explanation = await core.explain(request, ask=False)
        history = await core.history(t.HistoryRequest(request.subject, context, _OUTCOMES_SHOWN))
        low, high = betaincinv(explanation.alpha, explanation.beta, [0.05, 0.95])
        policy = core.engine.policies.of(context)
        break_even = policy.loss / (policy.gain + policy.loss)
        return Portrait(explanation, history.outcomes, (float(low), float(high)), break_even)

    async def changes(_: t.Empty) -> t.Events:
        now = await core.events(t.EventsRequest())
        return await core.events(t.EventsRequest(now.next - _CHANGES_SHOWN))

    return {
        "subjects": (t.SubjectsRequest, core.subjects),
        "subject": (t.CheckRequest, subject),
        "changes": (t.Empty, changes),
        **{
            name: (t.Empty, partial(core.perform, name))
            for name in ("status", "witnesses", "overrides", "recent")
        },
    }
