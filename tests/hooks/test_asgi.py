import asyncio
from contextlib import ExitStack, asynccontextmanager

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect as open_websocket

from tests.hooks.servers import cable, connect, serving
from tests.proxies.visitors import HOSTILE, ORDINARY
from tests.support import eventually
from troth import InvalidInput
from troth.detectors.access_log.lines import read_line
from troth.hooks import Guard
from troth.hooks.asgi import TrothMiddleware

ME = "127.0.0.1"


def service(guard, **options):
    """An application that behaves as each request tells it to."""
    seen, five = [], asyncio.Barrier(5)

    async def respond(request):
        seen.append(what := request.path_params["what"])
        match what:
            case "crash":
                raise RuntimeError
            case "stream":
                return StreamingResponse(iter([b"a", b"b"]))
            case "report":
                request.scope["troth"].report("bad")
            case "upload":
                await request.body()
            case "impatient":
                await five.wait()  # so that they overlap
                await asyncio.wait_for(request.body(), 0.05)
        return Response(status_code=int(what) if what.isdigit() else 200)

    async def talk(websocket):
        await websocket.accept()
        async for code in websocket.iter_text():
            await websocket.close(int(code))
            break

    @asynccontextmanager
    async def lifespan(_):
        seen.append("started")
        yield

    routes = [Route("/do/{what}", respond, methods=["GET", "POST"]), WebSocketRoute("/talk", talk)]
    app = Starlette(routes=routes, lifespan=lifespan)
    app.add_middleware(TrothMiddleware, guard=guard, **options)
    app.seen = seen
    return app


def browser(address):
    return httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60, verify=False)


def account(scope):
    return scope["query_string"].decode()


def test_each_ending_has_its_outcome(guard, recorded):
    expected = {
        **dict.fromkeys(["200", "302", "stream"], "good"),
        **dict.fromkeys(["400", "401", "403", "report", "422"], "bad"),
        **dict.fromkeys(["500", "504", "crash"], "own_fault"),
        **dict.fromkeys(["404", "405", "409", "413", "429", "502"], None),
        "408": "unreachable",
    }
    app = service(guard, subject=account, statuses=["422=bad", "413=ignore", "502=ignore"])
    with serving(app) as address, browser(address) as http:
        for what in expected:
            http.post(f"/do/{what}?{what}", headers={"Connection": "close"})
    assert {what: recorded(what) for what in expected} == {
        what: [outcome] if outcome else [] for what, outcome in expected.items()
    }


def test_a_guesser_is_denied_and_its_headers_change_nothing(peer, guard, recorded):
    forged = dict.fromkeys(["Troth-Subject", "X-Forwarded-For", "X-Real-IP"], "203.0.113.9")
    with serving(app := service(guard)) as address, browser(address) as http:
        eventually(lambda: http.post("/do/401", headers=forged).status_code == 403)
        assert {http.get("/do/200", headers=forged).status_code for _ in range(5)} == {403}
    assert app.seen[0] == "started"
    assert recorded() == ["bad"] * len(app.seen[1:])
    assert recorded("203.0.113.9") == []
    assert not peer.client.check(ME, guard.context).allow


def test_an_ordinary_visitor_is_not_denied(guard, recorded):
    with serving(service(guard)) as address, browser(address) as http:
        for _ in range(20):
            assert http.get("/favicon.ico").status_code == 404
            assert http.get("/do/401").status_code == 401
            assert http.get("/do/401", headers={"Authorization": "Bearer expired"}).status_code == 401
        assert recorded() == ["bad"]
        http.get("/do/401", headers={"Authorization": "Bearer a-guess"})
    assert recorded() == ["bad", "bad"]


@pytest.mark.parametrize("name", [name for name in ORDINARY | HOSTILE if name != "a git client"])
async def test_the_defaults_deny_the_hostile_alone_as_in_troth_watch(name, guard):
    """Git's bare requests are GETs, which `test_an_ordinary_visitor_is_not_denied` covers."""

    async def answer(scope, _, send):
        await send({"type": "http.response.start", "status": scope["wanted"]})

    async def discard(_):
        pass

    app = TrothMiddleware(answer, guard)
    hits = [read_line(text.encode(), [], now=0) for text in (ORDINARY | HOSTILE)[name].splitlines()]
    for hit in hits:
        scope = {"type": "http", "method": "POST", "path": hit.request, "client": (hit.subject, 1)}
        await app(scope | {"wanted": hit.status}, None, discard)
    assert guard.flush()
    assert guard.admit(hits[0].subject).allow is (name in ORDINARY)


def test_many_requests_at_once_all_get_a_decision(guard):
    with serving(service(guard)) as address, ExitStack() as stack:
        connections = [stack.enter_context(connect(address)) for _ in range(150)]
        for connection in connections:
            connection.sendall(b"GET /do/200 HTTP/1.1\r\nHost: a\r\n\r\n")
        assert {connection.recv(12) for connection in connections} == {b"HTTP/1.1 200"}


@pytest.mark.parametrize("what", ["upload", "impatient"])
def test_uploads_that_stall_or_break_off_together_are_one_unreachable(guard, recorded, what):
    with serving(app := service(guard)) as address, ExitStack() as stack:
        connections = [stack.enter_context(connect(address)) for _ in range(5)]
        for connection in connections:
            connection.sendall(
                b"POST /do/%b HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nabc" % what.encode()
            )
        eventually(lambda: len(app.seen) == 6 and (what == "upload" or recorded()))
    assert recorded() == ["unreachable"]


def test_an_inner_denial_is_no_outcome_for_an_outer_hook(peer, guard, recorded):
    peer.client.deny(ME, "inner")
    with Guard("inner", home=peer.home, timeout=30) as inner:
        with serving(TrothMiddleware(service(inner), guard)) as address, browser(address) as http:
            assert http.get("/do/200").status_code == 403
        assert recorded() == []


@pytest.mark.parametrize("fail_open", [False, True])
def test_with_the_peer_down(tmp_path, fail_open):
    guard = Guard(home=tmp_path, fail_open=fail_open, timeout=0.1)
    app = service(guard, subject=account, exempt=["/do/204"], statuses=["200=ignore"])
    with serving(app) as address, browser(address) as http:
        assert http.get("/do/200?me").status_code == (200 if fail_open else 503)
        assert http.get("/do/200?" + "x" * 600).status_code == http.get("/do/200").status_code == 403
        assert http.get("/do/204").status_code == 204


def test_shutdown_waits_for_the_outcomes(peer, guard, monkeypatch):
    monkeypatch.setattr("troth.hooks.recorder._PAUSE", 1)
    with serving(service(guard)) as address, browser(address) as http:
        http.get("/do/200")
        assert guard.flush()
        http.get("/do/400")
    assert peer.client.check(ME, guard.context).outcomes == 2


def test_websockets(peer, guard, recorded):
    peer.client.deny("denied", guard.context)
    with serving(service(guard, subject=account)) as address, cable(address) as (relay, cut):
        for path in ("talk?denied", "nowhere?lost"):
            with (
                pytest.raises(InvalidStatus, match="403"),
                open_websocket(f"ws://{address}/{path}", proxy=None),
            ):
                pass
        for subject, said in [("done", "1000"), ("rude", "1008"), ("crash", "no number")]:
            with open_websocket(f"ws://{address}/talk?{subject}", proxy=None) as websocket:
                websocket.send(said)
                with pytest.raises(ConnectionClosed):
                    websocket.recv(30)
        with open_websocket(f"ws://{address}/talk?left", proxy=None):
            pass
        with open_websocket(f"ws://{relay}/talk?dropped", proxy=None):
            cut()
    subjects = ["denied", "lost", "done", "rude", "crash", "left"]
    assert [recorded(subject) for subject in subjects] == [
        *([], [], ["good"], ["bad"], ["own_fault"], ["good"])
    ]
    assert recorded("dropped") in ([], ["unreachable"])  # servers differ in whether they tell


@pytest.mark.parametrize(
    "options",
    [{"statuses": ["404=awful"]}, {"statuses": {404: "bad"}}, {"statuses": "404=bad"}, {"exempt": "/a"}],
)
def test_wrong_options_are_refused_before_the_first_request(options):
    with pytest.raises(InvalidInput):
        TrothMiddleware(Starlette(), **options)
