"""Registry processes that share a key and a PostgreSQL database."""

import asyncio

import grpc
import psycopg
import pytest

from tests.registry.members import manage, request
from tests.support import await_connection, eventually, free_port
from troth.addresses import parse_contact
from troth.demo.processes import Service
from troth.network.identity import Identity
from troth.network.transport import dial
from troth.v1.registry_pb2_grpc import RegistryStub


def replicas(peers, url, number, *flags):
    """All started at one moment, so that they race to make the key and the tables."""
    started = []
    for _ in range(number):
        own = ["--listen", f"127.0.0.1:{free_port()}", "--database", url, *flags]
        started.append(peers.enter_context(Service(peers.home("registry"), own, program="troth_registry")))
    assert len({replica.id for replica in started}) == 1
    return started


def test_members_meet_across_replicas_and_fail_over(peers, postgres):
    url = postgres.new_database()
    first, second = replicas(peers, url, 2, "--lease", "2s")
    both = [first.contact, second.contact]
    token = manage(first, "token", "--uses", 3, "--database", url)
    here = peers.embed("here", registry=[first.contact], join=token)
    there = peers.embed("there", registry=[second.contact], join=token)
    await_connection(here, there.id)

    first.kill()
    here.close()
    here = peers.embed("here", registry=both)
    eventually(lambda: here.status().registry == "joined")
    peers.registry("registry", "--listen", first.info["listen"], "--database", url, "--lease", "2s")
    second.kill()
    newcomer = peers.embed("newcomer", registry=both, join=token)
    await_connection(newcomer, here.id)
    await_connection(here, newcomer.id)


def test_replicas_behind_one_address_match_one_pin():
    identity = Identity()
    assert identity.certificate_pem() == identity.certificate_pem()


def test_an_outage_of_the_database_expels_nobody_and_needs_no_restart(peers, postgres):
    [registry] = replicas(peers, postgres.new_database(), 1, "--open", "--lease", "2s")
    one, other = (peers.embed(name, registry=[registry.contact]) for name in ("one", "other"))
    await_connection(one, other.id)
    with postgres.stopped():
        eventually(lambda: "cannot use its database" in one.status().registry)
        await_connection(one, other.id)
    eventually(lambda: one.status().registry == "joined")
    assert "cannot use the registry's database" in registry.log.read_text()
    assert postgres.password not in registry.log.read_text()


async def test_sigterm_lets_a_join_under_way_finish(peers, postgres):
    url, member = postgres.new_database(), Identity()
    [registry] = replicas(peers, url, 1, "--open")
    async with dial(parse_contact(registry.contact, "registry")) as (channel, _):
        refresh = RegistryStub(channel).Refresh
        with psycopg.connect(url) as blocker:
            blocker.execute("LOCK TABLE members")
            call = refresh(request(member, registry.id, lookup=[member.id]))
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            await asyncio.to_thread(eventually, lambda: blocker.execute(waiting).fetchone()[0])
            registry.process.terminate()
            with pytest.raises(grpc.RpcError):  # so it has begun to stop
                async with asyncio.timeout(30):
                    while True:
                        await refresh_nothing(refresh)
        assert len((await call).members) == 1
    assert registry.process.wait(30) == 0


async def refresh_nothing(refresh):
    """A call that needs no database. Raises once the registry takes no more calls."""
    try:
        await refresh(request(Identity(), "another registry"))
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.INVALID_ARGUMENT:
            raise
