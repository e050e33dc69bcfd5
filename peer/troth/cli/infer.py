"""`troth infer`: hidden values from social links, privacy audits, and base rates for newcomers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from troth.cli.common import (
    ContextOption,
    HomeOption,
    Json,
    Report,
    check_paths,
    is_piped,
    print_json,
    print_table,
    say,
)
from troth.cli.detecting import ROWS_SHOWN
from troth.errors import InvalidInput
from troth.values import DEFAULT_CONTEXT

if TYPE_CHECKING:
    from troth.detectors.social.vouching import BaseRate


def infer(
    edges: Annotated[Path, typer.Argument(metavar="EDGES.csv", help="Columns source,target.")],
    known: Annotated[
        Path | None,
        typer.Argument(
            metavar="KNOWN.csv",
            help="Columns node,value (0 or 1). Without it, --record uses the peer's view.",
        ),
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write node,probability for every hidden node.")
    ] = None,
    audit: Annotated[
        str | None, typer.Option(metavar="NODE", help="Show what links give away about a node, and the cure.")
    ] = None,
    margin: Annotated[
        float, typer.Option(help="How far above the prior an audited node's value may be guessed.")
    ] = 0.05,
    record: Annotated[
        bool, typer.Option("--record", help="Give newcomers a base rate on the peer; 1 is good standing.")
    ] = False,
    method: Annotated[str, typer.Option(metavar="M", help="auto, single-hop or multi-hop.")] = "auto",
    prior: Annotated[float | None, typer.Option(help="The share of value 1; by default, learnt.")] = None,
    influence: Annotated[
        float | None, typer.Option(help="The chance that a friend of a 1 is a 1; by default, learnt.")
    ] = None,
    report: Report = None,
    context: ContextOption = DEFAULT_CONTEXT,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Infer hidden values from social links."""
    from troth.client.blocking import Client
    from troth.detectors import social
    from troth.detectors.social import report as wording
    from troth.files.output import write_table

    if known is None and (not record or scores or report or audit is not None):
        raise InvalidInput("give KNOWN.csv, with the columns node,value: only --record can do without it")
    check_paths([edges, known], report, scores)

    graph = social.Graph.read(edges, known)
    result: dict[str, object] = {"nodes": len(graph.names), "links": len(graph.pairs[0])}
    found = inference = rates = None
    if audit is not None:
        result["audit"] = found = social.audit(
            graph, audit, method, margin=margin, prior=prior, influence=influence
        )
    if scores or report or not (found or record):
        inference = social.infer(graph, method, prior=prior, influence=influence)
        result["predictor"] = inference.predictor
        if scores:
            rows = ((node, round(chance, 9)) for node, chance in inference.probabilities.items())
            write_table(scores, ("node", "probability"), rows)
        else:
            result["probabilities"] = inference.probabilities
        if report:
            wording.write_report(report, graph, inference, found)
    if record:
        with Client(home) as peer:
            result["recorded"] = rates = social.record_base_rates(peer, graph, context)

    if is_piped(scores) or is_piped(report):
        return
    if as_json:
        print_json(result)
        return
    if inference:
        say(*wording.summary(graph, inference))
        if not scores:
            print_table(("node", "probability"), wording.surest(inference, ROWS_SHOWN))
            if len(inference.probabilities) > ROWS_SHOWN:
                say(f"These are the {ROWS_SHOWN} surest. --scores OUT.csv writes them all.")
    if found:
        say(*wording.findings(found))
    if rates is not None:
        _show_rates(rates)


def _show_rates(rates: "list[BaseRate]") -> None:
    say(f"Base rates set: {len(rates):,}.")
    if rates:
        print_table(
            ("subject", "base rate", "vouchers", "bad links"),
            [(r.subject, r.base_rate or "removed", r.vouchers, r.bad_links) for r in rates[:ROWS_SHOWN]],
        )
    if len(rates) > ROWS_SHOWN:
        say("--json lists them all.")
