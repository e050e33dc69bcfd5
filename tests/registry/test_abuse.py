"""A registry under bad requests, floods and fuzzing. It dials nobody, so any address may be made up."""

import asyncio
import time
from contextlib import suppress

import grpc
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.network.fuzzing import FUZZ, mutated, records, seeded_identity
from tests.registry.members import request
from troth.addresses import parse_contact
from troth.errors import InvalidInput
from troth.network.identity import Forged, Identity
from troth.network.records import MAX_LOOKUPS, MAX_SAMPLE, MAX_SEQUENCE, open_record
from troth.network.transport import dial
from troth.v1 import registry_pb2 as pb
from troth.v1.exchange_pb2 import Signed
from troth.v1.registry_pb2_grpc import RegistryStub
from troth_registry.roster import Roster
from troth_registry.service import MAX_CALLS_AN_ADDRESS, MAX_REQUEST_BYTES, Registry

MEMBER, OTHER, KEY = map(seeded_identity, (1, 2, 3))
METHOD = "/troth.v1.Registry/Refresh"
Code = grpc.StatusCode


@pytest.fixture(scope="module")
def registry(module_peers):
    return module_peers.registry("registry", "--open")


@pytest.fixture
async def channel(registry):
    async with dial(parse_contact(registry.contact, "registry")) as (opened, _):
        yield opened


BAD = {
    "for another registry": lambda _: request(MEMBER, OTHER.id),
    "another's record": lambda r: request(MEMBER, r, record=OTHER.sign(pb.PeerRecord(id=OTHER.id))),
    "a record in another's name": lambda r: request(
        MEMBER, r, record=MEMBER.sign(pb.PeerRecord(id=OTHER.id))
    ),
    "unsigned": lambda r: Signed(payload=request(MEMBER, r).payload, public_key=MEMBER.public.der),
    "five addresses": lambda r: request(MEMBER, r, ["127.0.0.1:1"] * 5),
    "no address": lambda r: request(MEMBER, r, ["unix:/run/socket"]),
    "every address": lambda r: request(MEMBER, r, ["0.0.0.0:7400"]),
    "every address, mapped": lambda r: request(MEMBER, r, ["[::ffff:0.0.0.0]:7400"]),
    "too high a sequence": lambda r: request(MEMBER, r, sequence=MAX_SEQUENCE + 1),
    "too many look-ups": lambda r: request(MEMBER, r, lookup=[OTHER.id] * (MAX_LOOKUPS + 1)),
    "too large a sample": lambda r: request(MEMBER, r, sample=MAX_SAMPLE + 1),
    "a look-up that is no ID": lambda r: request(MEMBER, r, lookup=["\0'; --"]),
}


@pytest.mark.parametrize("make", BAD.values(), ids=BAD)
async def test_a_bad_request_is_refused(registry, channel, make):
    call = RegistryStub(channel).Refresh(make(registry.id))
    assert await call.code() == Code.INVALID_ARGUMENT


async def test_the_largest_fair_request_is_served_and_a_larger_one_is_not(registry, channel):
    addresses = [f"{'h' * 60}.{'h' * 60}.invalid:7400"] * 4
    largest = request(OTHER, registry.id, addresses, lookup=[OTHER.id] * MAX_LOOKUPS, sample=MAX_SAMPLE)
    assert await RegistryStub(channel).Refresh(largest).code() == Code.OK
    assert await channel.unary_unary(METHOD)(bytes(MAX_REQUEST_BYTES + 1)).code() != Code.OK
    assert await channel.unary_unary(METHOD)(b"\xff" * 9).code() == Code.INVALID_ARGUMENT


async def test_calls_that_never_send_are_capped_and_ended(registry):
    contact = parse_contact(registry.contact, "registry")

    async def stall():
        async with dial(contact) as (channel, _):
            calls = [channel.stream_unary(METHOD)() for _ in range(4)]
            return [await call.code() for call in calls]

    stalls = await asyncio.gather(*(stall() for _ in range(MAX_CALLS_AN_ADDRESS // 4 + 4)))
    assert {code for codes in stalls for code in codes} == {Code.INVALID_ARGUMENT, Code.RESOURCE_EXHAUSTED}


async def test_others_are_served_during_a_flood(registry, channel):
    process, flooder = psutil.Process(registry.process.pid), Identity()
    heavy = request(flooder, registry.id, lookup=[flooder.id] * MAX_LOOKUPS, sample=MAX_SAMPLE)
    before, end = process.memory_info().rss, time.monotonic() + 2

    async def flood():
        async with dial(parse_contact(registry.contact, "registry")) as (own, _):
            while time.monotonic() < end:
                await asyncio.gather(*(RegistryStub(own).Refresh(heavy).code() for _ in range(8)))

    floods = asyncio.gather(*(flood() for _ in range(4)))
    while time.monotonic() < end:
        assert await RegistryStub(channel).Refresh(request(Identity(), registry.id)).code() == Code.OK
    await floods
    assert process.memory_info().rss - before < 30e6
    assert registry.log.read_text() == ""


def test_no_request_gets_past_the_handler_as_anything_but_a_refusal(database):
    requests = st.builds(
        pb.RefreshRequest,
        registry=st.just(KEY.id),
        record=records(MEMBER),
        join_token=st.text(),
        lookup=st.lists(st.sampled_from([MEMBER.id, OTHER.id]) | st.text(), max_size=3),
        sample=st.integers(0, 70),
    )
    signed = requests.map(MEMBER.sign)

    @settings(FUZZ)
    @given(signed | mutated(signed) | mutated(requests).map(MEMBER.sign))
    def handle(message):
        with suppress(Forged, InvalidInput):
            registry.refresh(message)
        assert all(
            open_record(Signed.FromString(e.record)).id == e.id == MEMBER.id for e in roster.everyone()
        )

    with Roster(database) as roster:
        registry = Registry(KEY, roster, 30, open_to_all=True)
        handle()
        assert len(roster.everyone()) == 1  # so some requests did reach the database
