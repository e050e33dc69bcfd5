"""A member's newest record wins, at the registry and at peers."""

import time

import pytest

from tests.registry.members import request
from tests.support import await_connection
from troth.addresses import Contact, parse_address
from troth.home import Home
from troth.network.directory import Directory
from troth.network.identity import Forged, Identity
from troth.v1 import registry_pb2 as pb
from troth_registry.roster import Roster
from troth_registry.service import Registry

MEMBER = Identity()


def record(member, port, sequence):
    return member.sign(pb.PeerRecord(id=member.id, addresses=[f"127.0.0.1:{port}"], sequence=sequence))


def unstarted(identity, folder):
    """It is never run, so it dials nobody."""
    registries = [Contact("a" * 32, parse_address("127.0.0.1:1", "registry"))]
    return Directory(identity, registries, None, folder / "members", None, None)


def port_after_listing(directory, port, sequence):
    entry = pb.Member(id=MEMBER.id, record=record(MEMBER, port, sequence), live=True)
    directory._take(pb.Listing(members=[entry]), [MEMBER.id], [MEMBER.id])
    return directory.members[MEMBER.id].record.addresses[0].port


async def test_a_peer_never_goes_back_to_an_older_record_even_after_a_restart(tmp_path):
    directory = unstarted(Identity(), tmp_path)
    assert port_after_listing(directory, 7001, sequence=1) == 7001
    assert port_after_listing(directory, 7002, sequence=2) == 7002
    assert port_after_listing(directory, 7001, sequence=1) == 7002
    await directory._save()
    assert port_after_listing(unstarted(Identity(), tmp_path), 7001, sequence=1) == 7002


@pytest.mark.parametrize(
    ("signer", "sequence"), [(Identity(), 9), (MEMBER, 4)], ids=["not ours", "not newer"]
)
def test_a_registry_cannot_make_up_a_peers_sequence(tmp_path, signer, sequence):
    directory = unstarted(MEMBER, tmp_path)
    directory._publish([], 5)
    with pytest.raises(Forged):
        directory._supersede(record(signer, 7001, sequence))


def test_a_member_whose_clock_was_set_back_is_found_at_its_new_address(peers):
    registry = peers.registry("registry", "--open", "--lease", "3s")
    moves, next_year = Identity.of(Home(peers.home("moves"))), time.time_ns() + 365 * 86400 * 10**9
    with Roster(registry.home / "registry.db") as roster:
        beside = Registry(Identity.of(Home(registry.home)), roster, 600, open_to_all=True)
        beside.refresh(request(moves, registry.id, ["127.0.0.1:1"], sequence=next_year))
    stays = peers.embed("stays", registry=[registry.contact])
    peers.embed("moves", registry=[registry.contact])
    await_connection(stays, moves.id)
