"""Reading one line of an access log: the combined format, or JSON from nginx, Caddy, Traefik or Envoy.

The subject comes from a field that the proxy fills in, never from a header or any other text of the client's.
"""

import re
from datetime import datetime
from functools import lru_cache

import msgspec
from msgspec import Struct, field

from troth.errors import InvalidInput
from troth.traffic.forwarded import Networks, client_address, parse_ip, without_port
from troth.traffic.statuses import Hit
from troth.types import read_time
from troth.values import quoted

Verdict = str | None
"""The gate's, if the log shows it."""

# A client chooses its user name, which may hold spaces and brackets. But servers escape quotes, so the first
# bare one opens the request, and the time stands just before it. Apache writes an empty name as "".
_TEXT = r'(?:[^"\\]++|\\.)*+'
_COMBINED = re.compile(
    rf'(\S++) \S++ ((?:"" )?{_TEXT})(?<=\[(.{{26}})\] )"({_TEXT})" (\d{{3}}) \S++'
    rf'(?: "{_TEXT}" "{_TEXT}" troth=(\w++))?'
)


class _CaddyRequest(Struct):
    remote_ip: str = ""
    client_ip: str = ""
    method: str = ""
    uri: str = ""


class _Json(Struct):
    troth_verdict: str | None = None
    status: int | str | None = None
    request: _CaddyRequest | str | None = None
    # nginx, under the names of its variables
    remote_addr: str = ""
    remote_user: str = ""
    request_method: str = ""
    request_uri: str = ""
    uri: str = ""
    time: float | str = ""
    time_iso8601: str = ""
    time_local: str = ""
    msec: float | str = ""
    # Caddy
    ts: float | str = ""
    user_id: str = ""
    # Traefik
    ClientAddr: str = ""
    ClientHost: str = ""
    ClientUsername: str = ""
    DownstreamStatus: int = 0
    OriginStatus: int = 0
    ServiceAddr: str = ""
    RequestMethod: str = ""
    RequestPath: str = ""
    StartUTC: str = ""
    answered_verdict: str | None = field(default=None, name="downstream_Troth-Verdict")


_decode = msgspec.json.Decoder(_Json).decode


def read_line(raw: bytes, proxies: Networks, now: float) -> Hit | None:
    """The line's request, dated `now` if it has no time. None if Troth itself refused it.

    Raises InvalidInput for a line that tells of no request.
    """
    line = raw.decode(errors="replace").lstrip("\ufeff \t")  # nginx copies a client's bytes into its JSON
    try:
        hit, verdict = _read_json(_decode(line), proxies, now) if line[:1] == "{" else _read_combined(line)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InvalidInput(str(error)) from None
    # Counting refusals would keep a denied subject denied, and turn hearsay into first-hand evidence.
    refused = verdict in ("deny", "error") or (hit.status == 403 and verdict != "allow")
    return None if refused else hit


def _read_combined(line: str) -> tuple[Hit, Verdict]:
    if not (match := _COMBINED.match(line)):
        raise InvalidInput(f"{quoted(line)} is neither in the combined format nor JSON")
    address, user_and_time, time, request, status, verdict = match.groups()
    has_user = user_and_time != f"- [{time}] "
    return Hit(_address(address), _time(time), int(status), request, has_user), verdict


def _read_json(entry: _Json, proxies: Networks, now: float) -> tuple[Hit, Verdict]:
    verdict, request = entry.troth_verdict, entry.request
    if entry.DownstreamStatus:
        # ClientHost is the X-Forwarded-For that came with the request, if one did.
        chain = ",".join(filter(None, (entry.ClientHost, entry.ClientAddr)))
        address = client_address(chain, proxies) if proxies else without_port(entry.ClientAddr or chain)
        request, user = f"{entry.RequestMethod} {entry.RequestPath}", entry.ClientUsername
        reached_service = entry.OriginStatus and entry.ServiceAddr
        verdict = entry.answered_verdict or ("allow" if reached_service else None)
    elif isinstance(request, _CaddyRequest):
        address, user = request.client_ip or request.remote_ip, entry.user_id
        request = f"{request.method} {request.uri}"
    else:
        address, user = entry.remote_addr, entry.remote_user
        request = request or f"{entry.request_method} {entry.request_uri or entry.uri}"
    status = entry.DownstreamStatus or entry.status
    if not address or status is None:
        raise InvalidInput("a JSON line needs remote_addr and status, or the fields of Caddy or Traefik")
    time = entry.ts or entry.time or entry.time_iso8601 or entry.time_local or entry.msec or entry.StartUTC
    has_user = user not in ("", "-")
    return Hit(_address(address), _time(time) if time else now, int(status), request, has_user), verdict


def _address(text: str) -> str:
    return parse_ip(text)[0]


@lru_cache(maxsize=64)  # a busy log has many lines to a second
def _time(value: float | str) -> float:
    if isinstance(value, str) and value[2:3] == "/":  # 17/May/2015:10:05:03 +0000
        value = _minute(value[:17] + value[20:]) + int(value[18:20])
    elif isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        value = float(value)
    return read_time(value)  # by the peer's own rules, so it is never refused


@lru_cache(maxsize=16)
def _minute(text: str) -> float:
    """Without the seconds, so that the cache spares most lines `strptime`, which costs more than the rest."""
    return datetime.strptime(text, "%d/%b/%Y:%H:%M %z").timestamp()
