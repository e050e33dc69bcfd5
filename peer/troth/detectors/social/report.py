"""An inference and an audit in words, and as a page with plots."""

import heapq
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from troth.detectors.social.graph import HIDDEN, Graph
from troth.detectors.social.inference import Inference
from troth.detectors.social.privacy import Audit, Remedy
from troth.reports.page import COLOURS, Section, Table, drawing, new_figure, write_page


def summary(graph: Graph, inference: Inference) -> list[str]:
    predictor, society = inference.predictor, inference.predictor.society
    lines = [
        f"{len(graph.names):,} nodes and {len(graph.pairs[0]):,} links; "
        f"{int((graph.values != HIDDEN).sum()):,} values known and {len(inference.probabilities):,} hidden.",
        f"Prior {society.prior:.3f}, influence {society.influence:.3f}.",
    ]
    if not predictor.weights:
        return [*lines, "Links predict the known values no better than chance, so every node gets the prior."]
    used = f"Inferred by {' and '.join(predictor.weights)}"
    if predictor.accuracy is None:
        return [*lines, f"{used}, with no test on known nodes."]
    return [
        *lines,
        f"{used}: right on {predictor.accuracy:.1%} of {predictor.held_out:,} known nodes held out.",
    ]


def surest(inference: Inference, count: int) -> list[tuple[str, float]]:
    return heapq.nlargest(count, inference.probabilities.items(), key=lambda item: abs(item[1] - 0.5))


def findings(audit: Audit) -> list[str]:
    verdict = (
        f"{audit.node} is {'exposed' if audit.exposed else 'not exposed'}: its links take the chance that "
        f"its value is {audit.value} from {audit.prior:.3f} to {audit.probability:.3f}."
    )
    if not audit.exposed:
        return [verdict]
    links, asked = audit.hide_links, audit.ask_friends
    second = f"Or ask {len(asked.friends)} of its friends to hide their value{_effect(asked)}"
    if not asked.enough:
        second = (
            f"Asking friends to hide their value is not enough: the chance stays at {asked.probability:.3f}."
        )
    return [verdict, f"Hide {len(links.friends)} of its {audit.friends} links{_effect(links)}", second]


def _effect(remedy: Remedy) -> str:
    least = "the fewest possible" if remedy.fewest else "the fewest found"
    return f" ({least}), and the chance falls to {remedy.probability:.3f}: {', '.join(remedy.friends)}"


def write_report(path: Path, graph: Graph, inference: Inference, audit: Audit | None) -> None:
    society = inference.predictor.society
    with drawing():
        figure = new_figure(3.6)
        spread, curve = figure.subplots(1, 2)
        spread.hist(list(inference.probabilities.values()), bins=25, range=(0, 1))
        spread.axvline(society.prior, color=COLOURS[1], linestyle="--", label="prior")
        spread.set(title="Hidden nodes", xlabel="probability of value 1", ylabel="nodes")
        spread.legend()
        for friends in (1, 3, 10):
            ones = np.arange(friends + 1)
            evidence = ones * society.evidence(1.0) + (friends - ones) * society.evidence(0.0)
            curve.plot(ones / friends, expit(logit(society.prior) + evidence), "o-", label=str(friends))
        curve.set(title="What friends give away, in one hop", ylim=(-0.03, 1.03))
        curve.set(xlabel="share of known friends with value 1", ylabel="probability of value 1")
        curve.legend(title="known friends")
        sections = [Section("Probabilities", [figure])]
        if audit:
            sections.insert(0, _audit_section(audit))
    sections.append(Section("The surest nodes", [Table(("node", "probability"), surest(inference, 20))]))
    write_page(path, "Inference from social links", " ".join(summary(graph, inference)), sections)


def _audit_section(audit: Audit) -> Section:
    figure = new_figure(2.0)
    axes = figure.subplots()
    chances = {
        "as things stand": audit.probability,
        f"links hidden: {len(audit.hide_links.friends)}": audit.hide_links.probability,
        f"friends' values hidden: {len(audit.ask_friends.friends)}": audit.ask_friends.probability,
    }
    axes.barh(list(chances), list(chances.values()))
    axes.axvline(audit.prior, color=COLOURS[1], linestyle="--", label="prior")
    axes.set(xlim=(0, 1), xlabel=f"probability of value {audit.value}")
    axes.invert_yaxis()
    figure.legend(loc="outside right upper")
    return Section("Privacy audit", [*findings(audit), figure])
