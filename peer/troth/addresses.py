"""Peer IDs and network addresses as operators write them."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from troth.errors import InvalidInput
from troth.values import quoted

ID_LENGTH = 32

_ID = re.compile(f"[a-z2-7]{{{ID_LENGTH}}}")
_ADDRESS = re.compile(
    r"(?:\[([0-9A-Fa-f:.]{2,45})\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):([0-9]{1,5})", re.ASCII
)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def every_interface(self) -> bool:
        """Whether it can only be listened on: nobody can dial it."""
        return self.host in ("0.0.0.0", "::")


class Contact(NamedTuple):
    """Someone to reach, written `ID@HOST:PORT`."""

    id: str
    address: Address

    def to_pass_on(self) -> str:
        """For an operator, who must fill in the host if this one listens on every interface."""
        host = "THIS_HOST" if self.address.every_interface() else self.address.host
        return f"{self.id}@{Address(host, self.address.port)}"


def host_of_caller(caller: str) -> str | None:
    """From gRPC's name for the other end, such as `ipv6:%5B::1%5D:7400`. None if it is not on IP."""
    scheme, _, address = unquote(caller).partition(":")
    return address.rpartition(":")[0].strip("[]") if scheme in ("ipv4", "ipv6") else None


def parse_id(text: str, what: str = "witness") -> str:
    if not _ID.fullmatch(text):
        raise InvalidInput(
            f"{what} {quoted(text)} is not an ID: that is {ID_LENGTH} characters, as `troth id` prints"
        )
    return text


def parse_address(text: str, what: str) -> Address:
    match = _ADDRESS.fullmatch(text) if len(text) < 260 else None
    if not match or int(match[3]) > 65535:
        raise InvalidInput(f"{what} {quoted(text)} is not HOST:PORT, such as 127.0.0.1:7400 or [::1]:7400")
    return Address(match[1] or match[2], int(match[3]))


def parse_contact(text: str, what: str) -> Contact:
    peer_id, at, address = text.partition("@")
    if not at:
        raise InvalidInput(f"{what} {quoted(text)} is not ID@HOST:PORT")
    return Contact(parse_id(peer_id, what), parse_address(address, what))
