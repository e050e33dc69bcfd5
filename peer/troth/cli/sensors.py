"""`troth detect sensors`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from troth.cli.common import ContextOption, HomeOption, Json, Report, check_paths, is_piped, print_json
from troth.cli.detecting import Record, Scores, recording, report_skipped, show_results, until_interrupted
from troth.errors import InvalidInput
from troth.values import DEFAULT_CONTEXT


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
    check_paths([readings], report, scores)
    live = record and is_piped(readings)
    timeline = wording.Timeline()
    with recording(record, live, home, context) as recorder:
        rows = read_readings(readings, report_skipped) if live else sorted(read_readings(readings))
        clean, later = split_clean(rows, until)
        detector = SensorDetector(clean, settings)
        with until_interrupted(live):
            for judgement in detector.judge(later):
                recorder.add(judgement.outcomes(context))
                if report:
                    timeline.add(judgement)
        standings = detector.standings()
        if not any(standing.judged for standing in standings):
            raise InvalidInput("no reading from --train-until on could be judged: give an earlier time")
        if scores:
            lines = ((s.sensor, s.reputation and round(s.reputation, 6), s.flagged) for s in standings)
            write_table(scores, ("sensor", "reputation", "flagged"), lines)
        if report:
            wording.write_report(report, detector, timeline)

    if not any(map(is_piped, (scores, report))):
        if as_json:
            print_json({"threshold": detector.threshold, "sensors": standings, **recorder.counts})
        else:
            flagged = wording.rows([standing for standing in standings if standing.flagged])
            show_results(wording.summary(detector), wording.COLUMNS, flagged, recorder)
