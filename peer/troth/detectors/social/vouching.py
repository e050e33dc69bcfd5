"""A newcomer's base rate, from the standing of those linked to it.

A link is its source's claim, and anyone can claim anything. So nothing here is learnt from, or raised by,
a link that a newcomer or a subject in bad standing made:

- a link from a subject in good standing vouches for its target;
- a link to a subject in bad standing counts against its source;
- every other link counts for nothing, so nobody can promote itself or frame another.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from troth.client.batches import batches
from troth.client.blocking import Client
from troth.detectors.social.graph import HIDDEN, Graph
from troth.detectors.social.hops import Society, learn_prior, smoothed_correlation
from troth.errors import InvalidInput
from troth.models.default.rates import ADMISSION_FLOOR, STARTING_RATE
from troth.types import MAX_BATCH, Decision, Prior
from troth.values import DEFAULT_CONTEXT

HIGHEST_RATE = 0.95
LOWEST_RATE = 0.1
FULL_VOUCHES = 5
"""A subject that vouches for more newcomers than this shares so many vouches among them."""
OUTCOMES_TO_VOUCH = 5
TRUST_TO_VOUCH = 0.7


@dataclass(frozen=True)
class BaseRate:
    subject: str
    base_rate: float | None
    """None when no link counts, and it is a stranger like any other."""
    vouchers: int
    bad_links: int


def base_rates(graph: Graph, stranger: float = STARTING_RATE) -> list[BaseRate]:
    """For each hidden node that has a link to a known one, where 1 is good standing and 0 is bad.

    `stranger` is the base rate of a subject without links. Only a vouch leads above it.
    """
    good, bad, hidden = ((graph.values == value).astype(float) for value in (1, 0, HIDDEN))
    vouchers = good @ graph.claims
    society = _society(learn_prior(graph.values), float(vouchers @ good), float(vouchers @ bad))
    shares = good * FULL_VOUCHES / np.maximum(graph.claims @ hidden, FULL_VOUCHES)
    vouches, bad_links = shares @ graph.claims, graph.claims @ bad
    evidence = vouches * society.evidence(1.0) + bad_links * society.evidence(0.0)
    # A stranger's rate drifts, and a rate once set does not. Starting from the least that admission grants
    # any stranger keeps a claim from locking in good times, and a full vouch from locking in bad ones.
    low, high = sorted((stranger, ADMISSION_FLOOR))
    start = np.where(vouchers, stranger + (high - stranger) * np.minimum(vouches, 1), low)
    odds = logit(start.clip(1e-6, 1 - 1e-6)) + evidence
    rates = expit(odds).clip(min(LOWEST_RATE, stranger), max(HIGHEST_RATE, stranger))
    return [
        BaseRate(
            graph.names[node],
            float(rates[node]) if vouchers[node] or bad_links[node] else None,
            int(vouchers[node]),
            int(bad_links[node]),
        )
        for node in np.flatnonzero(hidden * (graph.friends @ (good + bad)))
    ]


def record_base_rates(peer: Client, graph: Graph, context: str = DEFAULT_CONTEXT) -> list[BaseRate]:
    """Give newcomers their base rates on a peer, and return those that were set.

    If the graph has no known values, standing comes from the peer's own outcomes.
    """
    graph = _as_subjects(peer, graph, context)
    if (graph.values == HIDDEN).all():
        standings = {decision.subject: _standing(decision) for decision in _subjects(peer, context)}
        graph = graph.with_values({name: value for name, value in standings.items() if value != HIDDEN})
        if (graph.values == HIDDEN).all():
            raise InvalidInput(
                "nobody is in good or bad standing in this context yet: give a file of known values"
            )
    stranger = peer.explain(f"stranger-{secrets.token_hex(8)}", context).base_rate

    def falls(rate: BaseRate) -> bool:
        proposed = stranger if rate.base_rate is None else rate.base_rate
        return proposed < peer.explain(rate.subject, context).base_rate - 1e-6

    # Without a vouch a rate may only fall. Otherwise a claim could replace a low one with a milder one.
    changes = [rate for rate in base_rates(graph, stranger) if rate.vouchers or falls(rate)]
    for some in batches(changes):
        peer.set_priors(Prior(r.subject, r.base_rate, context) for r in some)
    return changes


def _society(prior: float, to_good: float, to_bad: float) -> Society:
    """Influence, from how those that good subjects link to have turned out. A vouch never harms."""
    links = to_good + to_bad
    measured = (to_good / links - prior) / (1 - prior) if links else 0.0
    return Society.of_correlation(prior, max(0.0, smoothed_correlation(measured, links)))


def _as_subjects(peer: Client, graph: Graph, context: str) -> Graph:
    """Merge the nodes that the peer takes for one subject, such as two spellings of an address."""
    # Only IPv6 has several spellings, and how it is grouped is the peer's setting.
    doubtful = [name for name in graph.names if ":" in name]
    spelling: dict[str, str] = {}
    for batch in batches(doubtful):
        decisions = peer.check_many(batch, context).decisions
        spelling.update((name, decision.subject) for name, decision in zip(batch, decisions, strict=True))
    names, merged = np.unique(
        np.array([spelling.get(n, n) for n in graph.names], object), return_inverse=True
    )
    values = np.full(len(names), HIDDEN, np.int8)
    for value in (1, 0):  # where two spellings disagree, bad standing wins
        values[merged[graph.values == value]] = value
    return Graph(names.tolist(), merged[graph.links], values)


def _subjects(peer: Client, context: str) -> Iterator[Decision]:
    offset = 0
    while page := peer.subjects(context, offset=offset, limit=MAX_BATCH).subjects:
        yield from page
        offset += len(page)


def _standing(decision: Decision) -> int:
    """Standing takes own outcomes, so a base rate from one run cannot vouch in the next."""
    if decision.allow and decision.outcomes >= OUTCOMES_TO_VOUCH and decision.trust >= TRUST_TO_VOUCH:
        return 1
    return 0 if decision.outcomes and not decision.allow and decision.trust < 0.5 else HIDDEN
