"""Reading and showing single values: subjects, contexts, outcomes and durations."""

import re
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

from troth.errors import InvalidInput

DEFAULT_CONTEXT = "default"
MAX_SUBJECT_BYTES = 512
MAX_CONTEXT_BYTES = 128
MAX_DURATION = 100 * 365 * 86400.0
LATEST_SECONDS = 1e11
"""In Unix seconds, about the year 5000. In milliseconds it is 1973, so the two cannot be confused."""

# IPv4-mapped addresses and NAT64's well-known prefix: the last four bytes are the real party.
_IPV4_CARRIERS = (bytes(10) + b"\xff\xff", b"\x00\x64\xff\x9b" + bytes(8))
_UNITS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*")


def quoted(value: object) -> str:
    """A caller's value for an error message: escaped, and cut to a readable length."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it is inert in a terminal or log."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def check_name(what: str, text: str, limit: int) -> str:
    """Return `text` if it can name something; otherwise raise InvalidInput."""
    if not isinstance(text, str):
        raise InvalidInput(f"{what} must be text, not {quoted(text)}")
    if not text or text.isspace():
        raise InvalidInput(f"{what} is empty")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} {quoted(text)} is not valid Unicode") from None
    if size > limit:
        raise InvalidInput(f"{what} is too long: {size} bytes, and the limit is {limit}")
    if "\0" in text:
        raise InvalidInput(f"{what} {quoted(text)} contains a NUL character")
    return text


def check_range(
    what: str, value: float, low: float, high: float, *, above: bool = False, below: bool = False
) -> None:
    """Raise InvalidInput unless the value is in range. `above` and `below` leave out the ends."""
    if not low <= value <= high or (above and value == low) or (below and value == high):
        bounds = f"from {low:,.15g} to {high:,.15g}"
        if above or below:
            least, most = "above" if above else "at least", "below" if below else "at most"
            bounds = f"{least} {low:,.15g} and {most} {high:,.15g}"
        raise InvalidInput(f"{what} must be {bounds}, not {quoted(value)}")


def canonical_subject(subject: str, ipv6_prefix: int = 64) -> str:
    """The one spelling under which a subject is kept. Applying it twice changes nothing.

    IPv6 addresses group by prefix, because one party usually holds a whole /64.
    Anything that is not an address is opaque and case-sensitive.
    """
    if ":" not in check_name("subject", subject, MAX_SUBJECT_BYTES):
        return subject
    address = subject[1:-1] if subject[0] == "[" and subject[-1] == "]" else subject
    try:
        packed = inet_pton(AF_INET6, address.removesuffix(f"/{ipv6_prefix}").partition("%")[0])
    except OSError:
        return subject
    if packed.startswith(_IPV4_CARRIERS):
        return inet_ntop(AF_INET, packed[12:])
    number = int.from_bytes(packed)
    if ipv6_prefix == 128 or number == 1:
        return inet_ntop(AF_INET6, packed)
    spare = 128 - ipv6_prefix
    return f"{inet_ntop(AF_INET6, (number >> spare << spare).to_bytes(16))}/{ipv6_prefix}"


def canonical_target(target: str, ipv6_prefix: int = 64) -> str:
    """The one spelling of what an override covers: a subject, or a CIDR."""
    address, slash, length = canonical_subject(target, ipv6_prefix).partition("/")
    if not (slash and network_of(address) and length.isdecimal()):
        return canonical_subject(target, ipv6_prefix)
    if (network := network_of(f"{address}/{length}")) is None:
        raise InvalidInput(f"{quoted(target)} is not a CIDR: its prefix is too long")
    if isinstance(network, IPv6Network) and network.prefixlen >= 96:
        carried = network.network_address.packed
        if carried.startswith(_IPV4_CARRIERS):
            network = IPv4Network((carried[12:], network.prefixlen - 96))
    if network.prefixlen >= (32 if network.version == 4 else ipv6_prefix):
        return canonical_subject(str(network.network_address), ipv6_prefix)
    return str(network)


@lru_cache(maxsize=4096)
def network_of(subject: str) -> IPv4Network | IPv6Network | None:
    """The addresses that a subject or CIDR stands for; None if it is opaque."""
    try:
        return ip_network(subject, strict=False)
    except ValueError:
        return None


def parse_duration(value: str | float, what: str = "duration") -> float:
    """Seconds, from a number of seconds or text such as `100ms`, `10m` or `1h30m`."""
    try:
        seconds = float(value)
    except ValueError:
        text = str(value).strip().lower()
        if not text or _DURATION_PART.sub("", text):
            raise InvalidInput(
                f"{what} {quoted(value)} is not a duration such as 30s, 10m, 1h or 7d"
            ) from None
        seconds = sum(float(amount) * _UNITS[unit] for amount, unit in _DURATION_PART.findall(text))
    if not 0 < seconds <= MAX_DURATION:
        raise InvalidInput(f"{what} must be above zero and at most 100 years, not {quoted(value)}")
    return seconds


def show_duration(seconds: float) -> str:
    """A duration in its largest whole unit, such as `3m`."""
    unit = next((unit for unit, size in _UNITS.items() if seconds >= size), "ms")
    return f"{seconds / _UNITS[unit]:.0f}{unit}"
