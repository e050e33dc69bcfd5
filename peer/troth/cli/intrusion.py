"""`troth detect intrusion`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from troth.cli.common import ContextOption, HomeOption, Json, Report, check_paths, is_piped, print_json, say
from troth.cli.detecting import Record, Scores, recording, report_skipped, show_results, until_interrupted
from troth.errors import InvalidInput
from troth.values import DEFAULT_CONTEXT


def intrusion(
    traces: Annotated[
        Path | None, typer.Argument(metavar="TEST.csv", help="Columns subject,events; - is standard input.")
    ] = None,
    train: Annotated[
        Path | None, typer.Option(metavar="NORMAL.csv", help="Learn from normal traces.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="MODEL.json", help="Use a saved model instead.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL.json", help="Save the model.")] = None,
    scores: Scores = None,
    report: Report = None,
    record: Record = False,
    false_alarms: Annotated[float, typer.Option(help="The most normal traces to flag, as a share.")] = 0.01,
    method: Annotated[
        Literal["combined", "network"], typer.Option(help="Every measure, or the Bayesian network alone.")
    ] = "combined",
    window: Annotated[int | None, typer.Option(help="Events in a window; by default, 100.")] = None,
    max_size: Annotated[int | None, typer.Option(help="Objects in a relation; by default, 3.")] = None,
    max_degree: Annotated[int | None, typer.Option(help="Relations of an object; by default, 4.")] = None,
    context: ContextOption = DEFAULT_CONTEXT,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Find traces of events that are unlike normal ones."""
    from troth.detectors.intrusion import IntrusionDetector, Settings, read_traces
    from troth.detectors.intrusion import report as wording
    from troth.files.output import write_table

    named = {"window": window, "max_size": max_size, "max_degree": max_degree}
    chosen = {name: value for name, value in named.items() if value is not None}
    if traces is None and (not save or scores or report or record):
        raise InvalidInput("give TEST.csv, with the columns subject,events: only --save can do without it")
    check_paths([traces, train, model], report, scores, save)
    live = record and is_piped(traces)
    findings = []
    with recording(record, live, home, context) as recorder:
        if train and not model:
            detector = IntrusionDetector.train(read_traces(train), Settings(**chosen))
        elif model and not (train or chosen):
            detector = IntrusionDetector.load(model)
        else:
            raise InvalidInput("give either --train NORMAL.csv, with any settings for training, or --model")
        threshold = detector.threshold(method, false_alarms)
        if save:
            detector.save(save)
        rows = read_traces(traces, report_skipped if live else None) if traces else ()
        with until_interrupted(live):
            for finding in detector.detect(rows, method=method, false_alarms=false_alarms, eager=live):
                recorder.add([finding.outcome(context)])
                # A stream may never end, so it is kept only for an output that needs it.
                if not live or scores or report or as_json:
                    findings.append(finding)
                elif finding.suspicion:
                    say(f"Flagged {finding.subject}: {' '.join(finding.suspicion.events)}")
                    sys.stdout.flush()
        if scores:
            write_table(
                scores, ("subject", "score", "flagged"), ((f.subject, f.score, f.flagged) for f in findings)
            )
        if report:
            wording.write_report(report, findings, detector.normal_scores(method), threshold)

    if not any(map(is_piped, (scores, report, save))):
        if as_json:
            print_json({"threshold": threshold, "findings": findings, **recorder.counts})
        else:
            summary = wording.summary(findings, threshold) if findings else f"Threshold: {threshold:.3f}."
            show_results(summary, wording.COLUMNS, wording.rows(findings), recorder)
