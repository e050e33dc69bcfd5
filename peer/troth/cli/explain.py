"""`troth explain`."""

from troth.cli.common import (
    ContextOption,
    HomeOption,
    Json,
    SubjectArgument,
    count,
    print_json,
    print_table,
    say,
    verdict,
)
from troth.client.blocking import Client
from troth.types import Explanation
from troth.values import DEFAULT_CONTEXT, show_duration


def explain(
    subject: SubjectArgument,
    context: ContextOption = DEFAULT_CONTEXT,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Show why a subject is allowed or denied."""
    with Client(home) as peer:
        explanation = peer.explain(subject, context)
    if as_json:
        print_json(explanation)
    else:
        _show(explanation)


def _show(explanation: Explanation) -> None:
    decision, own = explanation.decision, explanation.own
    say(
        f"{verdict(decision)} {decision.subject} in {decision.context}",
        f"  rule     {decision.rule}: {decision.reason}",
        f"  opinion  trust {decision.trust:.3f}, uncertainty {decision.uncertainty:.3f}, confidence "
        f"{decision.confidence:.3f}, base rate {explanation.base_rate:.3f} (model: {explanation.model})",
        "",
    )
    if own.age is None:
        say("Own evidence: none")
    else:
        marks = " ".join("+" if value == 1 else "-" if value == 0 else f"{value:.1f}" for value in own.recent)
        say(
            f"Own evidence: {count(decision.outcomes, 'outcome')}, {own.good:g} good and {own.bad:g} bad",
            f"  latest   {marks}  (the last one {show_duration(own.age)} ago)",
        )
    if own.availability < 1:
        say(f"  reached  {own.availability:.0%} of the time")
    say("")
    if explanation.witnesses:
        print_table(
            ["witness", "good", "bad", "age", "reliability", "weight"],
            [
                (
                    w.witness,
                    f"{w.good:g}",
                    f"{w.bad:g}",
                    show_duration(w.age) if w.good + w.bad else "",
                    w.reliability,
                    w.weight,
                )
                for w in explanation.witnesses
            ],
        )
    else:
        say("Witnesses: none has spoken of it")
    say("")
    print_table(
        ["action", "value"], [(f"{a.action} {a.witness or ''}", a.value) for a in explanation.actions]
    )
