"""Two classic comparisons of trust models, with plots.

Frequentist against Beta by expected cross-entropy, and HMM against decayed Beta as stability varies.
Errors are Kullback–Leibler divergences from the true chance of a good outcome, in nats.

    python -m benchmarks.lecture --plots docs/images
"""

import argparse
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import track
from rich.table import Table
from scipy.special import rel_entr

from troth.models import hmm
from troth.models.beta import mean
from troth.models.catalog import create_model
from troth.models.evidence import NOTHING
from troth.models.forgetting import forget
from troth.models.frequentist import frequency

ESTIMATORS = {"frequentist": frequency, "beta": mean}
SYSTEMS = {"Unstable": (0.1, 0.5), "Stable": (0.9,), "Very stable": (0.99,)}
QUALITIES = (1.0, 0.7, 0.3, 0.0)
FACTORS = [step / 10 for step in range(1, 10)] + [0.95, 1.0]
LENGTH = 300
SCORED = 10
ROUNDS = 20
CHAINS = ("HMM, fitted", "hmm model", "HMM, true chain")


def divergence(true, estimate):
    return rel_entr(true, estimate) + rel_entr(1 - true, 1 - estimate)


def expectation(loss, estimator, quality, outcomes):
    """The exact mean of a loss over all runs of this many outcomes."""
    total = 0.0
    for good in range(outcomes + 1):
        if chance := math.comb(outcomes, good) * quality**good * (1 - quality) ** (outcomes - good):
            total += chance * loss(quality, ESTIMATORS[estimator](good, outcomes - good))
    return total


def expected_cross_entropy(estimator, quality, outcomes):
    return expectation(divergence, estimator, quality, outcomes)


def expected_absolute_error(estimator, quality, outcomes):
    return expectation(lambda true, estimate: abs(true - estimate), estimator, quality, outcomes)


def sample(chain, random):
    """A run of outcomes and, after each, the true chance that the next one is good."""
    moves, state = np.array(chain.moves), random.integers(len(chain.start))
    values, truths = [], []
    for _ in range(LENGTH + SCORED):
        values.append(float(random.random() < chain.quality[state]))
        truths.append(chain.predict(chain.moves[state]))
        state = random.choice(len(moves), p=moves[state])
    return values, np.array(truths)


def filtered(chain, values):
    return [chain.predict(belief) for belief, _ in hmm.forward(chain, values)]


def decayed(factor, values):
    counts = (0.0, 0.0)
    for value in values:
        counts = forget(counts, factor, (value, 1 - value))
        yield mean(*counts)


def live(spec, values):
    model, own = create_model(spec), NOTHING
    for now, value in enumerate(values):
        model.observe("subject", value, 1.0, own, (), now)
        own = own.add(value, 1.0, now)
        yield model.estimate("subject", own, (), now).trust


def compare(stability, runs, random):
    """Each predictor's error in each run: it learns from LENGTH outcomes and is scored on SCORED more."""
    true = hmm.Chain.with_stability(stability, QUALITIES)
    errors = {name: [] for name in (*CHAINS, *FACTORS)}
    for _ in track(range(runs), f"Stability {stability}", console=Console(stderr=True), transient=True):
        values, truths = sample(true, random)
        fitted = hmm.fit(values[:LENGTH], 0.9, ROUNDS)
        predictions = [filtered(fitted, values), live("hmm", values), filtered(true, values)]
        predictions += [decayed(factor, values) for factor in FACTORS]
        for name, predicted in zip(errors, predictions, strict=True):
            errors[name].append(divergence(truths, np.fromiter(predicted, float))[LENGTH:].mean())
    return {name: np.array(values) for name, values in errors.items()}


def plot_estimators(path):
    figure = Figure((10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    qualities = np.linspace(0, 1, 201)
    for outcomes, colour in (2, "C0"), (10, "C1"), (50, "C2"):
        errors = [expected_cross_entropy("beta", quality, outcomes) for quality in qualities]
        left.plot(qualities, errors, colour, label=f"Beta, {outcomes} outcomes")
        for estimator, style in ("beta", "-"), ("frequentist", "--"):
            errors = [expected_absolute_error(estimator, quality, outcomes) for quality in qualities]
            label = estimator.capitalize() if outcomes == 2 else None
            right.plot(qualities, errors, colour + style, label=label)
    ends = [expected_cross_entropy("frequentist", quality, 10) for quality in (0, 1)]
    left.plot((0, 1), ends, "ko", label="Frequentist (infinite in between)")
    for axes, title in (left, "Expected cross-entropy (nats)"), (right, "Expected absolute error"):
        axes.set(title=title, xlabel="True quality")
        axes.legend(frameon=False)
    figure.savefig(path, dpi=80)


def plot_stability(results, path):
    figure = Figure((11, 3.3), layout="constrained")
    for axes, ((system, stability), errors) in zip(
        figure.subplots(1, len(results)), results.items(), strict=True
    ):
        axes.plot(FACTORS, [errors[factor].mean() for factor in FACTORS], "o-", ms=3, label="Decayed Beta")
        for name, colour, style in zip(CHAINS, ("C1", "C2", "grey"), ("-", "--", ":"), strict=True):
            axes.axhline(errors[name].mean(), color=colour, linestyle=style, label=name)
        axes.set(title=f"{system} ({stability})", xlabel="Forgetting factor", ylim=0)
    figure.axes[0].set_ylabel("Error (nats)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plots", type=Path, help="folder for the plots")
    options = parser.parse_args()
    if options.runs < 2 or options.seed < 0:
        parser.error("--runs must be at least 2, and --seed at least 0")

    table = Table("Quality", "Outcomes", *ESTIMATORS, title="Expected cross-entropy")
    for quality, outcomes in (0.5, 1), (0.8, 10), (1.0, 10):
        errors = [f"{expected_cross_entropy(name, quality, outcomes):.4f}" for name in ESTIMATORS]
        table.add_row(str(quality), str(outcomes), *errors)
    Console().print(table)

    random = np.random.default_rng(options.seed)
    results = {
        (system, stability): compare(stability, options.runs, random)
        for system, stabilities in SYSTEMS.items()
        for stability in stabilities
    }
    table = Table("Stability", *CHAINS, "Best Beta", "Its factor", "Beta", title="Error, with 95% intervals")
    for (_, stability), errors in results.items():
        best = min(FACTORS, key=lambda factor: errors[factor].mean())
        cells = [
            f"{errors[name].mean():.3f} ± {1.96 * errors[name].std(ddof=1) / math.sqrt(options.runs):.3f}"
            for name in (*CHAINS, best, 1.0)
        ]
        table.add_row(str(stability), *cells[:-1], str(best), cells[-1])
    Console(width=120).print(table)

    if options.plots:
        options.plots.mkdir(parents=True, exist_ok=True)
        plot_estimators(options.plots / "frequentist-beta.png")
        plot_stability(results, options.plots / "hmm-beta.png")


if __name__ == "__main__":
    main()
