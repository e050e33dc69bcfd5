"""The signed records in which members say where they can be reached."""

from ipaddress import ip_address
from typing import NamedTuple

from troth.addresses import Address, parse_address
from troth.errors import InvalidInput
from troth.network.identity import Forged, PublicKey
from troth.v1.exchange_pb2 import Signed
from troth.v1.registry_pb2 import PeerRecord

MAX_ADDRESSES = 4
MAX_RECORD_BYTES = 768
MAX_SEQUENCE = 2**63 - 1
"""The most that a database's integer holds."""
MAX_LOOKUPS = 512
MAX_SAMPLE = 64
"""With MAX_LOOKUPS, how many members one refresh may ask for."""


class Record(NamedTuple):
    id: str
    addresses: list[Address]
    sequence: int


def open_record(signed: Signed) -> Record:
    """Raises Forged unless the record is signed by the peer that it names, and its addresses are sound."""
    if signed.ByteSize() > MAX_RECORD_BYTES:
        raise Forged(f"its record is over {MAX_RECORD_BYTES} bytes")
    key = PublicKey.of_signer(signed)
    record = key.open(signed, PeerRecord)
    if record.id != key.id:
        raise Forged("its record names another peer")
    if len(record.addresses) > MAX_ADDRESSES:
        raise Forged(f"its record has over {MAX_ADDRESSES} addresses")
    if record.sequence > MAX_SEQUENCE:
        raise Forged(f"its record's sequence is over {MAX_SEQUENCE}")
    return Record(record.id, [_dialable(text) for text in record.addresses], record.sequence)


def _dialable(text: str) -> Address:
    try:
        address = parse_address(text, "address")
    except InvalidInput as error:
        raise Forged(f"in its record, {error}") from None
    if not may_be_a_peer(address.host):
        raise Forged(f"no peer can be reached at {address}")
    return address


def may_be_a_peer(host: str) -> bool:
    """A host name passes, so what it resolves to must be checked too."""
    try:
        ip = ip_address(host)
    except ValueError:
        return True
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return not (ip.is_unspecified or ip.is_multicast or ip.is_link_local)
