"""A peer's place in the network: whom it answers, and which witnesses it keeps connections to."""

import asyncio
import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import grpc

from troth.addresses import Address, parse_address
from troth.engine.engine import Ask
from troth.network.answering import MAX_CONNECTIONS, MAX_QUESTIONS_BYTES, Answering
from troth.network.directory import Directory, Needs
from troth.network.host import Host
from troth.network.identity import Identity
from troth.network.link import Link
from troth.network.messages import Topic
from troth.network.transport import secure_server
from troth.settings import Settings
from troth.v1.exchange_pb2_grpc import add_ExchangeServicer_to_server

_FIRST_CONTACT = 1.0
_GRACE = 0.2
"""Seconds for askers to be told that we are shutting down."""
_ROTATION_INTERVAL = 60.0
_AWAITED_FOR = 120.0
"""For how long a proven witness's word stands after both we and the registry have lost it."""


class _Claim(NamedTuple):
    """A member's claim to a place among our witnesses. Each field breaks ties in those before it."""

    valued: bool
    working: bool
    linked: bool
    luck: float


class Network:
    def __init__(self, identity: Identity, host: Host, settings: Settings, members_file: Path) -> None:
        self._identity = identity
        self._host = host
        self._settings = settings
        self._admitted = settings.members()
        self._given: dict[str, list[Address]] = {}
        for contact in settings.contacts():
            if contact.id != identity.id:  # so that one list of peers can be handed to all of them
                self._given.setdefault(contact.id, []).append(contact.address)
        self._blocked: frozenset[str] = frozenset()
        self._valued: set[str] = set()
        """Proven or named."""
        self._rotated = host.now()
        self._server: grpc.aio.Server | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False
        self.address: Address | None = None
        self.links: dict[str, Link] = {}
        self.answering = Answering(identity, host, self)
        self.directory: Directory | None = None
        if registries := settings.registries():
            self.directory = Directory(
                identity, registries, settings.join, members_file, self._needs, self.review
            )

    async def start(self) -> None:
        """Returns once every witness has been tried, or soon: the first check should find them connected."""
        if self._settings.listen:
            listen = parse_address(self._settings.listen, "listen")
            self._server, self.address = secure_server(
                self._identity, listen, connections=MAX_CONNECTIONS, message_bytes=MAX_QUESTIONS_BYTES
            )
            add_ExchangeServicer_to_server(self.answering, self._server)  # type: ignore[no-untyped-call]
            await self._server.start()
        self.review()
        if self.directory:
            addresses = [self._settings.advertise or str(self.address)] if self.address else []
            self._own(asyncio.create_task(self.directory.run(addresses)))
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_CONTACT):
                if self.directory:
                    await self.directory.tried.wait()
                for link in list(self.links.values()):
                    await link.tried.wait()

    async def close(self) -> None:
        self._closed = True
        for link in self.links.values():
            link.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._server:
            self.answering.end_sessions()
            await self._server.stop(_GRACE)

    def ask(self, ask: Ask) -> "list[asyncio.Future[None]]":
        """One future a question. Each resolves, by the ask's deadline, once the engine knows how it went."""
        return [link.ask(q, ask.deadline) for q in ask.questions if (link := self.links.get(q.witness))]

    def changed(self, topics: Iterable[Topic]) -> None:
        self.answering.changed(topics)

    def admits(self, peer_id: str) -> bool:
        listed = self.directory is not None and peer_id in self.directory.members
        return (listed or peer_id in self._admitted) and peer_id not in self._blocked

    def knows_well(self, peer_id: str) -> bool:
        return peer_id in self._admitted or peer_id in self._valued

    async def meet(self, peer_id: str) -> None:
        if self.directory and not self.admits(peer_id) and peer_id not in self._blocked:
            await self.directory.look_up(peer_id)
        if (link := self.links.get(peer_id)) and link.state != "connected":
            link.retry_now()

    def review(self) -> None:
        """Bring connections in line with the directory, and with whom the engine has proven or blocked."""
        if self._closed:
            return
        with self._host.lock:
            self._blocked = frozenset(self._host.engine.blocked())
            self._valued = self._host.engine.proven() | self._settings.named()
        wanted = {
            w: addresses
            for w, addresses in (self._listed_witnesses() | self._given).items()
            if w not in self._blocked
        }
        for witness in self.links.keys() - wanted.keys():
            self.links.pop(witness).close()
            with self._host.lock:
                self._host.engine.remove_witness(witness)
        for witness, addresses in wanted.items():
            if (link := self.links.get(witness)) is None:
                link = self.links[witness] = Link(
                    self._identity, self._host, witness, addresses, listed=witness not in self._given
                )
                self._own(link.task)
                with self._host.lock:
                    self._host.engine.add_witness(witness)
            elif link.addresses != addresses:
                link.addresses = addresses  # a connection that works is kept
                link.retry_now()
        self.answering.expel_strangers()

    def _listed_witnesses(self) -> dict[str, Sequence[Address]]:
        """The members to ask. Proven ones come first, so no crowd of newcomers can push them out.

        One that is gone only lends its place, which it takes back when it returns.
        """
        if not self.directory:
            return {}
        members = {
            peer_id: member
            for peer_id, member in self.directory.members.items()
            if member.record.addresses and peer_id not in self._given and peer_id not in self._blocked
        }

        claims = {
            peer_id: claim
            for peer_id, member in members.items()
            if (claim := self._claim(peer_id, member.live))
        }
        ranked = sorted(claims, key=claims.__getitem__, reverse=True)
        room = self._settings.max_witnesses
        if 0 < room < len(ranked) and self._host.now() - self._rotated > _ROTATION_INTERVAL:
            self._rotated = self._host.now()
            if not claims[ranked[room - 1]].valued:
                del ranked[room - 1]  # gives someone new a chance to prove itself
        return {peer_id: members[peer_id].record.addresses for peer_id in ranked[:room]}

    def _claim(self, peer_id: str, live: bool) -> _Claim | None:
        """None if the member is gone, and not worth waiting for."""
        link, valued = self.links.get(peer_id), peer_id in self._valued
        working = live if link is None else link.state == "connected" or (live and link.state == "connecting")
        present = live or working
        awaited = valued and link is not None and self._host.now() - link.lost_at < _AWAITED_FOR
        if not (present or awaited):
            return None
        return _Claim(valued and present, working, link is not None, random.random())

    def _needs(self) -> Needs:
        # Shuffled, so that each is looked up in the end even if there are too many for one refresh.
        valued = random.sample(list(self._valued), len(self._valued))
        keep = dict.fromkeys([*self.links, *self.answering.sessions, *valued])
        working = sum(link.state == "connected" for w, link in self.links.items() if w not in self._given)
        # Twice the empty places, since some will not answer; and always a few, to take turns.
        return Needs(keep, max(2, 2 * (self._settings.max_witnesses - working)))

    def _own(self, task: "asyncio.Task[None]") -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
