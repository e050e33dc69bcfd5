"""`/v1/gate`: a check in the form that reverse proxies want, 200 or 403."""

from troth.api import web
from troth.api.web import Receive, Response, Route, Scope
from troth.errors import InvalidInput
from troth.peer import PeerCore
from troth.traffic.forwarded import client_address, parse_proxies
from troth.types import Decision
from troth.values import DEFAULT_CONTEXT, quoted

# Proxies hand a denial's body and headers to the client, so they tell it nothing of its standing.
_DENIED = b'{"allow":false}'


def _subject(scope: Scope, source: str, proxies: str | None) -> str:
    if source == "forwarded":
        if (chain := web.header(scope, b"x-forwarded-for")) is None:
            raise InvalidInput("the X-Forwarded-For header is missing: the proxy must set it")
        return client_address(chain.decode("latin-1"), parse_proxies([proxies or ""]))
    if source != "header":
        raise InvalidInput(f"subject must be header or forwarded, not {quoted(source)}")
    if proxies is not None:
        raise InvalidInput("proxies has no meaning without subject=forwarded")
    if (subject := web.header(scope, b"troth-subject")) is None:
        raise InvalidInput("the Troth-Subject header is missing: the proxy must set it")
    return web.text(subject, "Troth-Subject").strip(" \t")


def routes(core: PeerCore) -> dict[str, Route]:
    async def gate(scope: Scope, _: Receive) -> Response:
        parameters = web.query(scope)
        context = parameters.pop("context", DEFAULT_CONTEXT)
        carried_out = parameters.pop("responses", "").split(",")
        source, proxies = parameters.pop("subject", "header"), parameters.pop("proxies", None)
        for unknown in parameters:
            raise InvalidInput(
                f"unknown parameter {quoted(unknown)}: the gate takes context, responses, subject and proxies"
            )

        subject = _subject(scope, source, proxies)
        decision = core.decide(subject, context)
        if not isinstance(decision, Decision):
            decision = await decision
        if not decision.passes(carried_out):
            return 403, [(b"troth-verdict", b"deny"), (b"content-type", b"application/json")], _DENIED
        headers = [(b"troth-verdict", b"allow"), (b"troth-trust", b"%.3f" % decision.trust)]
        if decision.response:
            headers.append((b"troth-response", decision.response.encode()))
        if source == "forwarded":
            headers.append((b"troth-subject", subject.encode()))
        return 200, headers, b""

    route = Route(
        None,
        gate,
        # Traefik can only add a header to the request itself, whose Authorization belongs to the service.
        token_header=b"troth-token",
        # Unmarked, a wrong token would stand in the access log as every visitor's failed login.
        failure_headers=lambda _: [(b"troth-verdict", b"error")],
    )
    return {"/v1/gate": route}
