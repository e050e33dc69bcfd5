"""Hypothesis strategies for what a remote party could send."""

from cryptography.hazmat.primitives.asymmetric import ec
from google.protobuf.message import DecodeError
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from troth.network.identity import Identity
from troth.v1.registry_pb2 import PeerRecord

FUZZ = settings(max_examples=200, suppress_health_check=list(HealthCheck))


def seeded_identity(seed):
    return Identity(ec.derive_private_key(seed, ec.SECP256R1()))


@st.composite
def damaged(draw, messages):
    """A message's bytes, with a few runs of them replaced."""
    data = bytearray(draw(messages).SerializeToString())
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        patch = draw(st.binary(max_size=4))
        data[start : start + draw(st.sampled_from([len(patch), len(patch), 0, 8]))] = patch
    return bytes(data)


@st.composite
def mutated(draw, messages):
    """A damaged message that still parses, or else the whole one."""
    message = draw(messages)
    try:
        return type(message).FromString(draw(damaged(st.just(message))))
    except DecodeError:
        return message


def records(member):
    """Signed records. Their addresses are made up, so give them to nothing that dials."""
    hosts = st.text("ab1.-_:[]%", max_size=20) | st.ip_addresses().map(lambda ip: f"[{ip}]")
    addresses = st.builds("{}:{}".format, hosts, st.integers(-1, 70_000)) | st.text()
    plain = st.builds(
        PeerRecord,
        id=st.just(member.id),
        addresses=st.lists(addresses, max_size=5),
        sequence=st.integers(0, 2**64 - 1),
    )
    return (plain | mutated(plain)).map(member.sign) | mutated(plain.map(member.sign))
