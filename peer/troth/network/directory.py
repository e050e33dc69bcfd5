"""A bounded view of a registry's members, kept on disk so that the peer can do without the registry."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from google.protobuf.message import DecodeError

from troth.addresses import Contact
from troth.files.drafts import drafted
from troth.network.identity import Forged, Identity
from troth.network.records import MAX_LOOKUPS, MAX_SAMPLE, Record, open_record
from troth.network.transport import NETWORK_ERRORS, describe, dial, is_refusal
from troth.v1 import registry_pb2 as pb
from troth.v1.exchange_pb2 import Signed
from troth.v1.registry_pb2_grpc import RegistryStub

REFRESHES_A_LEASE = 6
MAX_SPARE = 64
"""Members kept besides those in use, to turn to while the registry is down."""
_CALL_TIMEOUT = 3.0
_FIRST_INTERVAL = 0.25
"""Doubled at each refresh until it suits the lease, since peers are often started together."""
_LONGEST_INTERVAL = 600.0
_SHORTEST_PAUSE = 0.1
_LONGEST_RETRY = 5.0

logger = logging.getLogger("troth")


class Member(NamedTuple):
    record: Record
    signed: Signed
    live: bool


class Needs(NamedTuple):
    keep: Collection[str]
    """Members in use, or wanted as witnesses: looked up at every refresh."""
    sample: int


class Directory:
    """Several registries are replicas of one directory: they are tried in turn, from a random one."""

    def __init__(
        self,
        identity: Identity,
        registries: Sequence[Contact],
        join_token: str | None,
        path: Path,
        needs: Callable[[], Needs],
        updated: Callable[[], None],
    ) -> None:
        self.members: dict[str, Member] = {}
        self.state = "connecting"
        self.tried = asyncio.Event()
        self._identity = identity
        self._registries = random.sample(registries, len(registries))
        self._join_token = join_token
        self._path = path
        self._needs = needs
        self._updated = updated
        self._callers: dict[str, asyncio.Future[None]] = {}
        self._wanted = asyncio.Event()
        self._saved: bytes = b""
        self._load()

    async def look_up(self, peer_id: str) -> None:
        """Find out whether an unknown caller is a member. Look-ups share calls, so strangers cost little."""
        if self.state in ("joined", "connecting") and len(self._callers) < MAX_LOOKUPS:
            self._wanted.set()
            await asyncio.shield(
                self._callers.setdefault(peer_id, asyncio.get_running_loop().create_future())
            )

    async def run(self, addresses: list[str]) -> None:
        self._publish(addresses, time.time_ns())
        pause = _SHORTEST_PAUSE
        while True:
            failures = []
            for registry in list(self._registries):
                try:
                    await self._stay_joined(registry)
                except NETWORK_ERRORS as error:
                    failures.append((registry, error))
                if self.state == "joined":
                    self.state, pause = "connecting", _SHORTEST_PAUSE
                    self._registries.append(self._registries.pop(self._registries.index(registry)))
                    break
            else:  # none of them let us join
                await self._fail(failures)
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_RETRY)

    async def _fail(self, failures: Sequence[tuple[Contact, BaseException]]) -> None:
        state = "; ".join(
            f"{registry.address} {'refuses us' if is_refusal(error) else 'is unreachable'}: {describe(error)}"
            for registry, error in failures
        )
        if state != self.state:
            logger.warning("registry %s", state)
        self.state = state
        if any(is_refusal(error) for _, error in failures):  # we would no longer learn who else was removed
            self.members.clear()
            self._updated()
            await self._save()
        self._release(list(self._callers))
        self.tried.set()

    def _publish(self, addresses: Sequence[str], sequence: int) -> None:
        self._mine = pb.PeerRecord(id=self._identity.id, addresses=addresses, sequence=sequence)
        self._record = self._identity.sign(self._mine)

    async def _stay_joined(self, registry: Contact) -> None:
        async with dial(registry) as (channel, _):
            stub = RegistryStub(channel)  # type: ignore[no-untyped-call]
            due, interval = 0.0, _FIRST_INTERVAL
            while True:
                self._wanted.clear()
                routine = time.monotonic() >= due
                listing = await self._refresh(stub, registry, routine=routine)
                if listing.HasField("newer_record"):
                    self._supersede(listing.newer_record)
                    due = 0.0
                elif routine:
                    usual = max(_SHORTEST_PAUSE, listing.lease_seconds / REFRESHES_A_LEASE)
                    interval = min(2 * interval, usual, _LONGEST_INTERVAL)
                    due = time.monotonic() + interval * random.uniform(0.8, 1)
                await self._save()
                await asyncio.sleep(_SHORTEST_PAUSE)
                if not self._callers:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(due - time.monotonic()):
                            await self._wanted.wait()

    async def _refresh(self, stub: RegistryStub, registry: Contact, *, routine: bool) -> pb.Listing:
        """A routine refresh looks up all whom we know. One in between looks up only unknown callers."""
        keep, sample = self._needs()
        wanted = dict.fromkeys([*keep, *self.members]) if routine else self._callers
        lookup = list(wanted)[:MAX_LOOKUPS]
        request = pb.RefreshRequest(
            registry=registry.id,
            record=self._record,
            join_token=self._join_token,
            lookup=lookup,
            sample=min(sample, MAX_SAMPLE) if routine else 0,
        )
        listing = await stub.Refresh(self._identity.sign(request), timeout=_CALL_TIMEOUT)
        if not isinstance(listing, pb.Listing):
            raise Forged("its answer cannot be read")
        # A member that no refresh looks up could have been removed long ago.
        self._take(listing, [*self.members] if routine else lookup, keep)
        if self.state != "joined":
            logger.info("registry %s: joined", registry.address)
        self.state = "joined"
        self._updated()
        self._release(lookup)
        self.tried.set()
        return listing

    def _supersede(self, listed: Signed) -> None:
        """The clock was ahead when we signed that record, or is behind now. Only our own signature counts."""
        sequence = self._identity.public.open(listed, pb.PeerRecord).sequence
        if sequence <= self._mine.sequence:
            raise Forged("it calls an older record of ours the newer one")
        self._publish(self._mine.addresses, sequence + 1)

    def _take(self, listing: pb.Listing, expected: Collection[str], keep: Collection[str]) -> None:
        listed = {entry.id: entry for entry in listing.members[: MAX_LOOKUPS + MAX_SAMPLE]}
        for removed in set(expected) - listed.keys():
            self.members.pop(removed, None)
        for entry in listed.values():
            with suppress(Forged):
                self._note(entry)
        spare = [peer_id for peer_id in self.members if peer_id not in keep]
        for peer_id in spare[: max(0, len(spare) - MAX_SPARE)]:
            if peer_id not in self._callers:
                del self.members[peer_id]

    def _note(self, entry: pb.Member) -> None:
        known = self.members.get(entry.id)
        record = known.record if known and known.signed == entry.record else open_record(entry.record)
        if record.id != entry.id or entry.id == self._identity.id:
            return
        # A registry must not be able to bring back an old address.
        if known and known.record.sequence >= record.sequence:
            self.members[entry.id] = known._replace(live=entry.live)
        else:
            # A copy, because a part of a message keeps all of it in memory.
            signed = Signed.FromString(entry.record.SerializeToString())
            self.members[entry.id] = Member(record, signed, entry.live)

    def _release(self, peer_ids: Collection[str]) -> None:
        for peer_id in peer_ids:
            if waiting := self._callers.pop(peer_id, None):
                waiting.set_result(None)

    def _load(self) -> None:
        with suppress(OSError, msgspec.DecodeError, DecodeError, Forged):
            saved = self._path.read_bytes()
            registries, listing = msgspec.msgpack.decode(saved, type=tuple[set[str], bytes])
            if any(registry.id in registries for registry in self._registries):
                for entry in pb.Listing.FromString(listing).members:
                    self._note(entry)
                self._saved = saved

    async def _save(self) -> None:
        entries = [pb.Member(id=peer_id, record=m.signed, live=True) for peer_id, m in self.members.items()]
        registries = sorted(registry.id for registry in self._registries)
        content = msgspec.msgpack.encode((registries, pb.Listing(members=entries).SerializeToString()))

        def write() -> None:
            with suppress(OSError), drafted(self._path) as draft:  # a full disk must not end discovery
                draft.write_bytes(content)

        if content != self._saved:
            self._saved = content
            await asyncio.to_thread(write)
