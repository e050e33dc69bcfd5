"""`troth detect`: malicious sensors and intrusions, from files or live streams."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from troth.cli.common import ContextOption, HomeOption, Json, group, print_json, print_table, say
from troth.errors import InvalidInput
from troth.types import Outcome
from troth.values import DEFAULT_CONTEXT, printable

if TYPE_CHECKING:
    from troth.client.blocking import Client

detect = group("detect", "Find malicious sensors or intrusions, and tell the peer.")

Scores = Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write every result; - prints them.")]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a page with plots.")]
Record = Annotated[
    bool, typer.Option("--record", help="Send outcomes to the peer; from standard input, as rows arrive.")
]

_ROWS_SHOWN = 20


@detect.command()
def sensors(
    readings: Annotated[
        Path,
        typer.Argument(
            metavar="READINGS.csv", help="Columns time,sensor,value[,group]; - is standard input."
        ),
    ],
    train_until: Annotated[
        str, typer.Option(metavar="TIME", help="Every sensor was honest before this time.")
    ],
    scores: Scores = None,
    report: Report = None,
    record: Record = False,
    predictor: Annotated[
        Literal["linear", "neural"], typer.Option(help="What predicts a sensor.")
    ] = "linear",
    scheme: Annotated[
        Literal["q-learning", "unweighted", "linear", "exponential"],
        typer.Option(help="How scores become reputation."),
    ] = "q-learning",
    learning_rate: Annotated[float, typer.Option(help="For Q-learning.")] = 0.1,
    discount: Annotated[float, typer.Option(help="For the exponential scheme.")] = 0.8,
    context: ContextOption = DEFAULT_CONTEXT,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Find sensors that disagree with their siblings."""
    from troth.detectors.sensors import SensorDetector, Settings, read_readings, split_clean
    from troth.detectors.sensors import report as wording
    from troth.files.cells import parse_time
    from troth.files.output import write_table

    settings = Settings(predictor, scheme, learning_rate, discount)
    until = parse_time(train_until, "--train-until")
    _check_outputs([readings], report, scores)
    live = record and _is_piped(readings)
    history = wording.History()
    with _recording(record, live, home, context) as recorder:
        rows = read_readings(readings, _skip) if live else sorted(read_readings(readings))
        clean, later = split_clean(rows, until)
        detector = SensorDetector(clean, settings)
        with _until_interrupted(live):
            for judgement in detector.judge(later):
                recorder.add(judgement.outcomes(context))
                if report:
                    history.add(judgement)
        standings = detector.standings()
        if not any(standing.judged for standing in standings):
            raise InvalidInput("no reading from --train-until on could be judged: give an earlier time")
        if scores:
            lines = ((s.sensor, s.reputation and round(s.reputation, 6), s.flagged) for s in standings)
            write_table(scores, ("sensor", "reputation", "flagged"), lines)
        if report:
            wording.write_report(report, detector, history)

    if not any(map(_is_piped, (scores, report))):
        if as_json:
            print_json({"threshold": detector.threshold, "sensors": standings, **recorder.counts})
        else:
            flagged = wording.rows([standing for standing in standings if standing.flagged])
            _show(wording.summary(detector), wording.COLUMNS, flagged, recorder)


@detect.command()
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
    _check_outputs([traces, train, model], report, scores, save)
    live = record and _is_piped(traces)
    findings = []
    with _recording(record, live, home, context) as recorder:
        if train and not model:
            detector = IntrusionDetector.train(read_traces(train), Settings(**chosen))
        elif model and not (train or chosen):
            detector = IntrusionDetector.load(model)
        else:
            raise InvalidInput("give either --train NORMAL.csv, with any settings for training, or --model")
        threshold = detector.threshold(method, false_alarms)
        if save:
            detector.save(save)
        rows = read_traces(traces, _skip if live else None) if traces else ()
        with _until_interrupted(live):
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

    if not any(map(_is_piped, (scores, report, save))):
        if as_json:
            print_json({"threshold": threshold, "findings": findings, **recorder.counts})
        else:
            summary = wording.summary(findings, threshold) if findings else f"Threshold: {threshold:.3f}."
            _show(summary, wording.COLUMNS, wording.rows(findings), recorder)


class _Recorder:
    """Sends a live stream's outcomes at once, and a file's only when all of it has proved good."""

    def __init__(self, peer: "Client | None", live: bool) -> None:
        self._peer, self._live = peer, live
        self._unsent: list[Iterable[Outcome]] = []
        self.counts = {"recorded": 0, "duplicates": 0} if peer else {}

    def add(self, outcomes: Iterable[Outcome]) -> None:
        if self._peer:
            self._unsent.append(outcomes)
            if self._live:
                self.send()

    def send(self) -> None:
        from troth.detectors import record_all

        if self._peer:
            answer = record_all(self._peer, chain.from_iterable(self._unsent))
            self._unsent.clear()
            self.counts["recorded"] += answer.recorded
            self.counts["duplicates"] += answer.duplicates


@contextmanager
def _recording(record: bool, live: bool, home: Path | None, context: str) -> Iterator[_Recorder]:
    from troth.client.blocking import Client

    with Client(home) if record else nullcontext() as peer:
        if peer:
            # Finds a missing peer or a bad context before the long work.
            peer.subjects(context, limit=1)
        recorder = _Recorder(peer, live)
        yield recorder
        recorder.send()


def _is_piped(path: Path | None) -> bool:
    return str(path) == "-"


def _check_outputs(inputs: Sequence[Path | None], report: Path | None, *others: Path | None) -> None:
    from troth.files.output import check_output
    from troth.reports.page import check_report

    if any(sum(map(_is_piped, paths)) > 1 for paths in (inputs, (report, *others))):
        raise InvalidInput("only one input, and one output, can be -")
    used = list(filter(None, inputs))
    for path in filter(None, others):
        check_output(path, used)
        used.append(path)
    if report:
        check_report(report, used)


def _skip(error: InvalidInput) -> None:
    print(f"troth: skipped {printable(str(error))}", file=sys.stderr)


def _show(
    summary: str, columns: Sequence[str], rows: Sequence[Sequence[object]], recorder: _Recorder
) -> None:
    say(summary)
    if rows:
        print_table(columns, rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        say(f"These are {_ROWS_SHOWN} of them. --scores and --json list them all.")
    if recorder.counts:
        say("Outcomes recorded: {recorded:,}; counted before: {duplicates:,}.".format_map(recorder.counts))


def _until_interrupted(live: bool) -> AbstractContextManager[None]:
    """Ctrl-C is how a live stream usually ends, so its results are still written."""
    return suppress(KeyboardInterrupt) if live else nullcontext()
