"""Subjects that are network addresses."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from troth.values import network_of

# Listed, because `is_private` also takes in the ranges that documentation uses for public addresses.
_LOCAL = [
    ip_network(cidr)
    for cidr in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.168.0.0/16", "::/64", "fc00::/7", "fe80::/10"),
    )
]
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+(/\d+)?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*(/\d+)?")
_WITH_PORT = re.compile(r"(?:\[(?:::ffff:)?([^\]]+)\]|([^:]+)):\d+")


def addresses_of(subject: str) -> IPv4Network | IPv6Network | None:
    """`network_of`, sparing opaque subjects the cost of a failed parse."""
    return network_of(subject) if _ADDRESS.fullmatch(subject) else None


def is_local(subject: str) -> bool:
    """Whether the subject, with or without a port, would mean a different machine to another peer."""
    if with_port := _WITH_PORT.fullmatch(subject):
        subject = with_port[1] or with_port[2]
    if network := addresses_of(subject):
        return any(network.network_address in local for local in _LOCAL)
    return subject == "localhost"
