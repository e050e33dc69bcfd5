"""Intrusion detection on ADFA-LD (Creech and Hu, WCNC 2013): python -m benchmarks.intrusion DATA_FOLDER"""

import sys
import time
import zlib
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from troth.cli.common import print_table
from troth.detectors.intrusion import IntrusionDetector, read_traces
from troth.files.table import Column, read_table


def quality(scores, attack):
    """AUC, and the share of false alarms where 90% of attacks are detected."""
    auc = mannwhitneyu(scores[attack], scores[~attack]).statistic / attack.sum() / (~attack).sum()
    return float(auc), float(np.mean(scores[~attack] >= np.quantile(scores[attack], 0.1, method="lower")))


def intervals(scores, attack):
    draws = np.random.default_rng(0).integers(len(scores), size=(500, len(scores)))
    ends = np.quantile([quality(scores[draw], attack[draw]) for draw in draws], [0.025, 0.975], axis=0)
    return [f"{low:.3f} to {high:.3f}" for low, high in ends.T]


def main(folder):
    started = time.process_time()
    detector = IntrusionDetector.train(read_traces(folder / "adfa-train.csv"))
    trained = time.process_time()
    findings = list(detector.detect(read_traces(folder / "adfa-test.csv")))
    seconds = time.process_time() - trained
    traces = list(read_traces(folder / "adfa-test.csv"))
    speed = sum(len(trace.events) for trace in traces) / seconds
    print(
        f"Training: {trained - started:.1f} s. Reading, scoring and explaining: {speed:,.0f} events a second."
    )

    rows = read_table(folder / "adfa-test-labels.csv", [Column("subject"), Column("label")])
    labels = {row.text("subject"): row.text("label") for row in rows}
    attack = np.array([labels[trace.subject] != "normal" for trace in traces])
    # The design was chosen with the labels of this fifth, so only the rest is a fair test.
    development = np.array([zlib.crc32(trace.subject.encode()) % 5 == 0 for trace in traces])
    parts = {"held out": ~development, "development": development, "all": np.ones_like(attack)}
    combined = np.array([finding.score for finding in findings])
    network = np.array([finding.score for finding in detector.detect(traces, method="network")])
    print_table(
        ["method", "traces", "normal", "attacks", "AUC", "false alarms at 90%", "AUC, 95%", "alarms, 95%"],
        [
            [
                *(method, name, int((~attack[part]).sum()), int(attack[part].sum())),
                *quality(scores[part], attack[part]),
                *intervals(scores[part], attack[part]),
            ]
            for method, scores in (("combined", combined), ("network", network))
            for name, part in parts.items()
        ],
    )
    rows = []
    for share in (0.01, 0.05, 0.1, 0.2):
        found = detector.detect(traces, false_alarms=share)
        flagged, clear = np.transpose([(finding.flagged, finding.weight > 2) for finding in found])
        kinds = [~development & ~attack, ~development & attack]
        rows.append([share, *(float(marks[kind].mean()) for marks in (flagged, clear) for kind in kinds)])
    print_table(
        ["--false-alarms", "normal flagged", "attacks flagged", "normal clear", "attacks clear"], rows
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
