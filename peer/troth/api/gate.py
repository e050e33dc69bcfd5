"""`/v1/gate`: a check in the form that reverse proxies want, 200 or 403."""

from troth.api import web
from troth.api.web import Receive, Response, Route, Scope
from troth.errors import InvalidInput
from troth.peer import PeerCore
from troth.types import Decision
from troth.values import DEFAULT_CONTEXT, quoted

# Proxies hand a denial's body and headers to the client, so they tell it nothing of its standing.
_DENIED = b'{"allow":false}'


def routes(core: PeerCore) -> dict[str, Route]:
    async def gate(scope: Scope, _: Receive) -> Response:
        parameters = web.query(scope)
        context = parameters.pop("context", DEFAULT_CONTEXT)
        carried_out = parameters.pop("responses", "")
        for unknown in parameters:
            raise InvalidInput(f"unknown parameter {quoted(unknown)}: the gate takes context and responses")
        if (subject := web.header(scope, b"troth-subject")) is None:
            raise InvalidInput("the Troth-Subject header is missing: the proxy must set it")

        decision = core.decide(web.text(subject, "Troth-Subject").strip(" \t"), context)
        if not isinstance(decision, Decision):
            decision = await decision
        response = decision.response
        if not (decision.allow or (response and response != "deny" and response in carried_out.split(","))):
            return 403, [(b"troth-verdict", b"deny"), (b"content-type", b"application/json")], _DENIED
        headers = [(b"troth-verdict", b"allow"), (b"troth-trust", b"%.3f" % decision.trust)]
        if response:
            headers.append((b"troth-response", response.encode()))
        return 200, headers, b""

    return {"/v1/gate": Route(None, gate)}
