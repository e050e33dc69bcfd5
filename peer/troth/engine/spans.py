"""Subjects that are network addresses, as plain numbers: `ipaddress` would cost more than a whole check."""

import re
from socket import AF_INET, AF_INET6, inet_pton

Span = tuple[int, int, int]
"""The bits in an address of its family, the bits that are fixed, and those bits as a number."""

_WITH_PORT = re.compile(r"(?:\[(?:::ffff:)?([^\]]+)\]|([^:]+)):\d+")


def span_of(subject: str) -> Span | None:
    """The addresses that a canonical subject or CIDR stands for; None if it is opaque."""
    address, slash, fixed = subject.partition("/")
    if ":" in address:
        family, bits = AF_INET6, 128
    elif address[-1:].isdigit() and address.count(".") == 3:
        family, bits = AF_INET, 32
    else:
        return None
    try:
        number = int.from_bytes(inet_pton(family, address))
    except (OSError, ValueError):
        return None
    if not slash:
        return bits, bits, number
    if not (fixed.isascii() and fixed.isdigit() and int(fixed) <= bits):
        return None
    return widened((bits, bits, number), int(fixed))


def widened(span: Span, length: int) -> Span:
    bits, fixed, number = span
    return bits, length, number >> (fixed - length)


# Listed, because `is_private` also takes in the ranges that documentation uses for public addresses.
_LOCAL = [
    span
    for cidr in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.168.0.0/16", "::/64", "fc00::/7", "fe80::/10"),
    )
    if (span := span_of(cidr))
]


def is_local(subject: str) -> bool:
    """Whether the subject, with or without a port, would mean a different machine to another peer."""
    if with_port := _WITH_PORT.fullmatch(subject):
        subject = with_port[1] or with_port[2]
    if span := span_of(subject):
        return any(local[1] <= span[1] and widened(span, local[1]) == local for local in _LOCAL)
    return subject == "localhost"
