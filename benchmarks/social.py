"""Inference from social links: the published curves, real blogs, links without signal, and speed.

python -m benchmarks.social [--data FOLDER] [--report OUT.html]

FOLDER holds polblogs-edges.csv and polblogs-labels.csv (Adamic and Glance, 2005).
No setting was chosen on the seeds used here.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.detectors.societies import make_society, with_openness
from troth.cli.common import print_table
from troth.detectors.social import Graph, Society
from troth.detectors.social.graph import HIDDEN
from troth.detectors.social.inference import METHODS, learn
from troth.files.output import write_table
from troth.reports.page import Section, Table, drawing, new_figure, write_page

FIRST_SEED = 2000
INFLUENCES = (0.1, 0.3, 0.5, 0.7, 0.9)
CURVES = ((0.05, 0.9), (0.1, 0.9), (0.5, 0.9), (0.3, 0.9), (0.3, 0.5), (0.3, 0.1))


def accuracies(graph, openness, seed, methods=METHODS, sample=None):
    """Of the majority guess and then each method, on hidden nodes that have a link."""
    shown = with_openness(graph, openness, seed)
    nodes = np.flatnonzero((shown.values == HIDDEN) & (shown.degrees > 0))[:sample]
    predictors = [learn(shown, shown.values, method) for method in methods]
    guesses = [
        predictors[0].society.prior,
        *(p.probabilities(shown, shown.values, nodes) for p in predictors),
    ]
    return [float(np.mean((guess > 0.5) == graph.values[nodes])) for guess in guesses]


def curves():
    rows = []
    for prior, openness in CURVES:
        for influence in sorted({*INFLUENCES, prior}):
            graph = make_society(Society(prior, influence), 10_000, 50_000, FIRST_SEED)
            rows.append((prior, openness, influence, *accuracies(graph, openness, FIRST_SEED, sample=1_000)))
    return Table(("prior", "openness", "influence", "majority", *METHODS), rows)


def plot(table):
    with drawing():
        figure = new_figure(6)
        for axes, curve in zip(figure.subplots(2, 3, sharey=True).flat, CURVES, strict=True):
            rows = np.array([row[2:] for row in table.rows if row[:2] == curve])
            axes.plot(rows[:, 0], rows[:, 1:], "o-", label=table.columns[3:])
            axes.set(title="prior {}, openness {}".format(*curve), xlabel="influence", ylabel="accuracy")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def blogs(folder):
    graph = Graph.read(folder / "polblogs-edges.csv", folder / "polblogs-labels.csv")
    rows = []
    for name, openness, share in (("real", 0.02, None), ("real", 0.1, None), ("random", 0.1, 0.3)):
        runs = []
        for seed in range(FIRST_SEED, FIRST_SEED + 50):
            drawn = np.random.default_rng([seed, 1]).random(len(graph.names)) < (share or 0)
            runs.append(
                accuracies(replace(graph, values=drawn.astype(np.int8)) if share else graph, openness, seed)
            )
        rows.append((name, openness, *np.mean(runs, axis=0).tolist(), min(run[1] for run in runs)))
    return Table(("labels", "known", "majority", *METHODS, "auto, worst of 50"), rows)


def speed():
    """The whole command, from start-up to written scores."""
    graph = with_openness(make_society(Society(0.3, 0.4), 67_000, 4_000_000, FIRST_SEED), 0.1, FIRST_SEED)
    with tempfile.TemporaryDirectory() as folder:
        edges, known, scores = (Path(folder, name) for name in ("edges.csv", "known.csv", "scores.csv"))
        np.savetxt(edges, graph.links, "n%d,n%d", header="source,target", comments="")
        values = zip(graph.names, graph.values.tolist(), strict=True)
        write_table(known, ("node", "value"), (row for row in values if row[1] != HIDDEN))
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "troth", "infer", edges, known, "--scores", scores], check=True)
        wall = time.perf_counter() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Table(
        ("wall s", "CPU s", "peak MB"), [(wall, used.ru_utime + used.ru_stime, used.ru_maxrss // 1024)]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--report", type=Path)
    options = parser.parse_args()
    tables = {"67,000 nodes and 4 million links": speed(), "Curves": curves()}
    if options.data:
        tables["Political blogs"] = blogs(options.data)
    for title, table in tables.items():
        print_table(table.columns, table.rows, title)
    if options.report:
        sections = [Section(title, [table]) for title, table in tables.items()]
        sections.insert(0, Section("Accuracy over prior, influence and openness", [plot(tables["Curves"])]))
        write_page(options.report, "Inference from social links", "Accuracy on hidden nodes.", sections)


if __name__ == "__main__":
    main()
