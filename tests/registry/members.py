"""Talking to a registry as a member does, and managing one as an operator does."""

from tests.support import run
from troth.v1 import registry_pb2 as pb


def request(member, registry_id, addresses=("127.0.0.1:7400",), sequence=0, **fields):
    record = member.sign(pb.PeerRecord(id=member.id, addresses=addresses, sequence=sequence))
    return member.sign(pb.RefreshRequest(**{"registry": registry_id, "record": record} | fields))


def manage(registry, *arguments):
    result = run(*arguments, "--home", registry.home, program="troth_registry")
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
