"""Finding the client in a chain of forwarded addresses. The gate and `troth watch` must agree on it."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address
from socket import AF_INET, AF_INET6, inet_pton

from troth.errors import InvalidInput
from troth.values import canonical_subject, network_of, quoted

Networks = Sequence[IPv4Network | IPv6Network]


def parse_proxies(texts: Iterable[str]) -> Networks:
    """Addresses and CIDRs, each text holding any number of them between commas."""
    networks = []
    for text in filter(None, map(str.strip, ",".join(texts).split(","))):
        if (network := network_of(text)) is None:
            raise InvalidInput(f"proxies: {quoted(text)} is not an address or a CIDR")
        networks.append(network)
    return networks


def client_address(chain: str, proxies: Networks) -> str:
    """The last address in an X-Forwarded-For chain that is not one of the operator's `proxies`.

    Each proxy appends the address that it saw, so whatever lies further left is the client's own claim.
    """
    for hop in reversed(chain.split(",")):
        address, packed = parse_ip(without_port(hop.strip()))
        if not any(ip_address(packed) in network for network in proxies):
            break
    return address


def parse_ip(text: str) -> tuple[str, bytes]:
    """An address in its one spelling, and packed. `ipaddress` takes several times as long to read one."""
    try:
        address = canonical_subject(text, ipv6_prefix=128)
        return address, inet_pton(AF_INET6 if ":" in address else AF_INET, address)
    except (OSError, InvalidInput):
        raise InvalidInput(f"the client's address {quoted(text)} is not an IP address") from None


def without_port(address: str) -> str:
    if address.startswith("["):
        return address[1:].partition("]")[0]
    return address.partition(":")[0] if address.count(":") == 1 else address
