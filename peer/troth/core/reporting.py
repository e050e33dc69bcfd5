"""Looking at a peer, which changes nothing and asks nobody."""

import asyncio
from collections.abc import AsyncIterator
from importlib.metadata import version

from troth import types as t
from troth.core.operating import Operating
from troth.core.problems import witness_problems
from troth.store.history import latest_outcomes
from troth.turns import containing, in_steps, sorted_slice

_LISTED_AT_ONCE = 50  # few, since a listing can go on for a second while checks keep coming


class Reporting(Operating):
    async def subjects(self, request: t.SubjectsRequest) -> t.Subjects:
        page: list[t.Decision] = []
        total, end = 0, request.offset + request.limit
        for context in self._contexts(None if request.context is None else self._context(request.context)):
            with self.lock:
                names = self.engine.subjects(context)
            if request.search:
                names = await containing(names, request.search)
            if request.denied:
                names = [d.subject async for d in self._standings(names, context) if not d.allow]
            wanted = await sorted_slice(names, request.offset - total, end - total)
            page += [self._given_out(decision) async for decision in self._standings(wanted, context)]
            total += len(names)
        return t.Subjects(page, total)

    async def _standings(self, subjects: list[str], context: str) -> AsyncIterator[t.Decision]:
        async for step in in_steps(subjects, _LISTED_AT_ONCE):
            with self.lock:
                now = self.now()
                decisions = [self.engine.decide(subject, context, now, counted=False) for subject in step]
            for decision in decisions:
                yield decision

    async def history(self, request: t.HistoryRequest) -> t.History:
        subject, context = self._subject(request.subject), self._context(request.context)
        return t.History(
            await asyncio.to_thread(latest_outcomes, self.journal.log, subject, context, request.limit)
        )

    def witnesses(self, _: t.Empty) -> t.Witnesses:
        with self.lock:
            return t.Witnesses(self.engine.witnesses())

    async def events(self, request: t.EventsRequest) -> t.Events:
        after, deadline = request.after, self.now() + request.wait
        while True:
            with self.lock:
                events = self.monitor.events(after)
            if events.events or self.now() >= deadline or self.stopping:
                return events
            after = events.next
            await asyncio.sleep(0.05)

    def recent(self, _: t.Empty) -> t.RecentDecisions:
        with self.lock:
            return t.RecentDecisions(self.monitor.recent(self.now()))

    def status(self, _: t.Empty) -> t.Status:
        network = self.network
        connections = [link.report() for link in network.links.values()]
        registry = network.directory.state if network.directory else None
        with self.lock:
            subjects, recommendations = self.engine.size()
            problems = [
                self.monitor.alarm.warning(self.now()),
                self.journal.failure,
                self.reloader.problem,
                None if registry in (None, "joined", "connecting") else f"registry {registry}",
                *witness_problems(connections, self.engine.witnesses()),
            ]
        policies = self.engine.policies
        return t.Status(
            id=self.identity.id,
            version=version("troth"),
            uptime=self.now() - self.started,
            listen=str(network.address) if network.address else None,
            http=self.doors.get("http"),
            grpc=self.doors.get("grpc"),
            subjects=subjects,
            recommendations=recommendations,
            contexts=self._contexts(None),
            shadow=[context for context in self._contexts(None) if policies.of(context).shadow],
            connections=connections,
            askers=len(network.answering.sessions),
            registry=registry,
            problems=[problem for problem in problems if problem],
        )
