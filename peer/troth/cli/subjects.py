"""`troth record`, `check`, `choose` and `list`."""

from typing import Annotated

import typer

from troth.cli.common import (
    AnyContext,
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
from troth.types import MAX_BATCH, Decision, Subjects
from troth.values import DEFAULT_CONTEXT


def record(
    subject: SubjectArgument,
    outcome: Annotated[
        str, typer.Argument(help="good, bad, unreachable, own_fault, or a number from 0 to 1.")
    ],
    context: ContextOption = DEFAULT_CONTEXT,
    weight: Annotated[float, typer.Option(help="How many ordinary outcomes this one is worth.")] = 1.0,
    outcome_id: Annotated[str | None, typer.Option("--id", help="Outcomes with one id count once.")] = None,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Store a first-hand outcome."""
    with Client(home) as peer:
        result = peer.record(subject, outcome, context, weight=weight, id=outcome_id)
    if as_json:
        print_json(result)
    else:
        say(f"Recorded {outcome} for {subject}." if result.recorded else "That id was recorded already.")


def check(
    subject: SubjectArgument,
    context: ContextOption = DEFAULT_CONTEXT,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Decide on a subject. Exit 0 allows, 1 denies, 2 is an error."""
    with Client(home) as peer:
        decision = peer.check(subject, context)
    if as_json:
        print_json(decision)
    else:
        say(f"{verdict(decision)} {decision.subject} (trust {decision.trust:.2f}): {decision.reason}")
    raise typer.Exit(0 if decision.allow else 1)


def choose(
    subjects: Annotated[list[str], typer.Argument(help="The candidates.")],
    context: ContextOption = DEFAULT_CONTEXT,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Print which subject to deal with. Exit 1 if all are denied."""
    with Client(home) as peer:
        choice = peer.choose(subjects, context)
    if as_json:
        print_json(choice)
    elif choice.subject is None:
        typer.echo(f"No choice: {choice.reason}", err=True)
    else:
        say(choice.subject)
    raise typer.Exit(1 if choice.subject is None else 0)


def list_subjects(
    context: AnyContext = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only subjects that contain this.")] = "",
    denied: Annotated[bool, typer.Option("--denied", help="Only those denied now.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="How many to show; 0 for all.")] = 1000,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """List the subjects that this peer has dealt with."""
    shown: list[Decision] = []
    with Client(home, timeout=300) as peer:
        while True:
            size = min(limit - len(shown), MAX_BATCH) if limit else MAX_BATCH
            page = peer.subjects(context, search=search, denied=denied, offset=len(shown), limit=size)
            shown += page.subjects
            if len(page.subjects) < size or len(shown) in (limit, page.total):
                break
    if as_json:
        print_json(Subjects(shown, page.total))
    elif shown:
        _show(shown, page.total)
    elif search or denied:
        say("No subject matches.")
    else:
        say("No outcomes yet. Store one with: troth record SUBJECT good")


def _show(decisions: list[Decision], total: int) -> None:
    print_table(
        ["subject", "context", "decision", "trust", "uncertainty", "outcomes"],
        [(d.subject, d.context, verdict(d), d.trust, d.uncertainty, d.outcomes) for d in decisions],
    )
    if more := max(total - len(decisions), 0):
        say(f"{count(more, 'more subject')}: narrow it with --search, or pass --limit 0.")
