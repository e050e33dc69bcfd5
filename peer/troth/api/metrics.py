"""`/metrics` for Prometheus. Numbers are read when scraped, so a check pays for one addition."""

import asyncio
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from troth.api.web import Receive, Response, Route, Scope
from troth.peer import PeerCore
from troth.types import Empty


class _PeerCollector(Collector):
    """No label holds a subject or a witness, so no remote party can add series."""

    def __init__(self, core: PeerCore) -> None:
        self._core = core

    def collect(self) -> Iterator[Metric]:
        core, monitor = self._core, self._core.monitor
        checks = CounterMetricFamily(
            "troth_checks", "Checks answered.", labels=["context", "verdict", "rule"]
        )
        outcomes = CounterMetricFamily("troth_outcomes", "Outcomes stored.", labels=["kind"])
        with core.lock:
            for context, counts in monitor.checks.items():
                for (allow, rule), count in counts.items():
                    checks.add_metric([context, "allow" if allow else "deny", rule], count)
            for kind, count in monitor.outcomes.items():
                outcomes.add_metric([kind], count)
            alarm = monitor.alarm.warning(core.now()) is not None
        status = core.status(Empty())
        witnesses = GaugeMetricFamily(
            "troth_witnesses", "Witnesses by state of connection.", labels=["state"]
        )
        states = Counter(connection.state for connection in status.connections)
        for state in ("connected", "connecting", "refused", "unreachable", "muted"):
            witnesses.add_metric([state], states[state])

        yield from (checks, outcomes, witnesses)
        yield CounterMetricFamily("troth_asks", "Questions that checks waited on.", monitor.asks)
        for name, meaning, value in (
            ("subjects", "Subjects in memory.", status.subjects),
            ("recommendations", "Recommendations held.", status.recommendations),
            ("askers", "Members connected to this peer.", status.askers),
            ("alarm", "1 while many good subjects have just turned bad.", alarm),
            ("store_failing", "1 while writes fail.", core.journal.failure is not None),
            ("problems", "How many problems `troth status` lists.", len(status.problems)),
            ("tasks", "Tasks on the event loop.", len(asyncio.all_tasks())),
        ):
            yield GaugeMetricFamily(f"troth_{name}", meaning, value)


def routes(core: PeerCore) -> dict[str, Route]:
    registry = CollectorRegistry()
    registry.register(_PeerCollector(core))
    ProcessCollector(registry=registry)

    async def metrics(_: Scope, __: Receive) -> Response:
        return 200, [(b"content-type", CONTENT_TYPE_LATEST.encode())], generate_latest(registry)

    return {"/metrics": Route(("GET",), metrics)}
