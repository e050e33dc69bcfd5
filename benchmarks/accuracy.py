"""Measure the default model against its targets: python -m benchmarks.accuracy DATA_FOLDER

The folder holds bitcoin-otc.csv (Kumar, Spezzano, Subrahmanian and Faloutsos, ICDM 2016) and
seattle-deadlines.csv (from Zhu, Liu, Niu, Li and Zhao, IEEE/ACM ToN 2017).
"""

import argparse
import itertools
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

from benchmarks import traces as attack_traces
from troth.cli.common import print_table
from troth.engine.engine import Ask, Engine
from troth.files.history import read_history
from troth.files.output import write_table
from troth.lab.attacks import ATTACKS
from troth.lab.baselines import BASELINES
from troth.lab.peers import STRATEGIES, record
from troth.lab.predicting import Step, predict_for
from troth.lab.replay import replay_history
from troth.lab.simulation import ALL_ATTACKS, Contender, simulate
from troth.lab.world import Size
from troth.models.catalog import MODELS
from troth.models.evidence import NOTHING

REPLAY_RIVALS = ("brs", "brs:forgetting=0.9", "brs:discounting=true", "travos", "blade")
RIVALS = (*REPLAY_RIVALS, "brs-filtered")
ASK_COSTS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2)
TRACE_OBSERVERS = 4
TUNING_SEEDS = range(100, 102)
GRIDS = {
    "eigentrust": {
        "pre_trust": (0.5, 0.75, 0.9),
        "prior": (0.85,),
        "prior_weight": (0.02, 0.1),
        "threshold": (0.55, 0.65),
    },
    "storj": {
        "forgetting": (0.85, 0.95),
        "alpha": (0.7, 1.0, 1.5),
        "beta": (0.1, 0.2, 0.3),
        "threshold": (0.7, 0.75),
    },
    "lighthouse": {
        "penalty": (35.0, 50.0),
        "half_life_rounds": (100.0, 1000.0),
        "clean": (0.85, 0.9, 0.95),
        "banned": (0.3, 0.4, 0.5),
    },
}


def attacks(options):
    results = run([Contender.named(name) for name in ("default", *RIVALS)], options)
    error = {(result.attack, result.model): result.error for result in results}
    show(
        "Mean over the attacks",
        ("model", "error", "bad deals", "good refused"),
        [
            (r.model, r.error.show(), r.bad_deals.show(), r.good_refused.show())
            for r in results
            if r.attack == ALL_ATTACKS
        ],
    )
    shown = ("default", *RIVALS)
    show("Error", ("attack", *shown), [(a, *(error[a, model].show() for model in shown)) for a in ATTACKS])

    def ratio(attack, models):
        best = min(models, key=lambda model: error[attack, model].mean)
        return best, error[attack, "default"].mean / error[attack, best].mean

    for attack in (ALL_ATTACKS, *ATTACKS):
        best, figure = ratio(attack, RIVALS)
        yield at_most(f"{attack}: error / best ({best})", figure, 0.5 if attack == ALL_ATTACKS else 1.1)


def others(options):
    names = [name for name in (*MODELS, *BASELINES) if name not in ("default", *RIVALS)]
    ours, *theirs = run([Contender.named(name) for name in ("default", *names)], options)[-len(names) - 1 :]
    show("Mean over the attacks", ("model", "error"), [(r.model, r.error.show()) for r in (ours, *theirs)])
    best = min(theirs, key=lambda result: result.error.mean)
    yield at_most(f"error / best other model's ({best.model})", ours.error.mean / best.error.mean, 1)


def traces(options):
    def errors(shape, attack, seed):
        rows = list(attack_traces.trace(shape, attack, seed))
        steps = [
            Step(row.time, row.observer, "default", row.subject, "rated", row.outcome, 1.0, place)
            for place, row in enumerate(rows)
        ]
        judged = {f"o{number}" for number in range(TRACE_OBSERVERS)}
        truth = {at: row.quality for at, row in enumerate(rows) if row.observer in judged and row.quality}
        for model in ("default", *RIVALS):
            trust, _ = predict_for(steps, model, judged, lambda done: None)
            yield fmean(abs(trust[place] - quality) for place, quality in truth.items())

    for name, shape in (attack_traces.TUNING_SHAPES | attack_traces.HELD_OUT_SHAPES).items():
        table = {
            attack: list(errors(shape, how, options.seed + number))
            for number, (attack, how) in enumerate(attack_traces.ATTACKS.items())
        }
        worst = max(table, key=lambda attack: table[attack][0] / min(table[attack][1:]))
        table[ALL_ATTACKS] = [fmean(column) for column in zip(*table.values(), strict=True)]
        show(f"Error on {name} traces", ("attack", "default", *RIVALS), [(a, *e) for a, e in table.items()])
        for attack, limit in ((ALL_ATTACKS, 0.5), (worst, 1.1)):
            yield at_most(f"{name}, {attack}: error / best", table[attack][0] / min(table[attack][1:]), limit)


def referrals(options):
    """A newcomer names one honest peer, which knows few subjects, among 5 honest witnesses and 15 liars."""

    def meetings_until_proof(seed, referred):
        draw = random.Random(seed)
        witnesses = [f"{draw.random():.6f}" for _ in range(20)]
        honest = set(witnesses[:5])
        friend, newcomer = Engine(), Engine(named=["friend"])
        for witness in sorted(witnesses):
            friend.add_witness(witness)
            newcomer.add_witness(witness)
        newcomer.add_witness("friend")

        def meet(engine, now):
            subject, quality = f"s{now}", draw.choice((0.95, 0.95, 0.2))
            while isinstance(step := engine.check(subject, "default", now), Ask):
                for question in step.questions:
                    if question.about == "subject":
                        knows = draw.random() < (0.2 if question.witness == "friend" else 0.6)
                        chance = quality if question.witness in {"friend", *honest} else 1 - quality
                        evidence = NOTHING
                        for _ in range(5 * knows):
                            evidence = evidence.add(float(draw.random() < chance), 1.0, now)
                        engine.hear(question, evidence, now)
                    elif referred and question.witness == "friend":
                        view = friend.recommend("newcomer", "default", question.subject, "witness", now)
                        if event := engine.referral(question, view, now):
                            engine.apply(event)
            if step.allow:
                record(engine, subject, "default", float(draw.random() < quality), now)
            return step.allow and quality < 0.5

        for number in range(200):
            meet(friend, 60.0 * number)
        cheats, until = [], 200
        for number in range(200):
            cheats.append(meet(newcomer, 60.0 * (200 + number)))
            if len(newcomer.proven() & honest) >= 2:
                until = min(until, number + 1)
        return until, sum(cheats[:50])

    seeds = range(options.seed, options.seed + 10 * options.seeds)
    runs = {way: [meetings_until_proof(seed, way) for seed in seeds] for way in (True, False)}
    until = {way: median(run[0] for run in each) for way, each in runs.items()}
    rows = [(way, until[way], fmean(run[1] for run in each)) for way, each in runs.items()]
    show("A newcomer", ("referrals", "meetings until 2 are proven", "cheats admitted in 50 meetings"), rows)
    yield at_most("meetings with referrals / without", until[True] / until[False], 1)


def histories(options):
    for name, limit in (("bitcoin-otc.csv", 0.5), ("seattle-deadlines.csv", 1.0)):
        replay = replay_history(
            read_history(options.data / name), ("default", *REPLAY_RIVALS), jobs=options.jobs
        )
        scores = {result.model: result.later_half for result in replay.summary.models}
        rows = [(model, f"{s.brier:.4f}", s.log_loss, s.auc) for model, s in scores.items()]
        show(f"{name}, later half", ("model", "Brier", "log loss", "AUC"), rows)
        for model in REPLAY_RIVALS:
            yield at_most(f"{name}: Brier / {model}'s", scores["default"].brier / scores[model].brier, limit)


def asking(options):
    # Only the planner's behaviour depends on the cost, so the others run once and are charged here.
    rivals = [Contender.named("default", way, 0.0) for way in STRATEGIES if way != "pomdp"]
    results = run(rivals + [Contender.named("default", "pomdp", cost) for cost in ASK_COSTS], options)
    overall = [result for result in results if result.attack == ALL_ATTACKS]
    free = {result.ask: result for result in overall[: len(rivals)]}
    rows, thrifty = [], 0.0
    for planned in overall[len(rivals) :]:
        cost, everyone = planned.ask_cost, free["everyone"]
        utility = {way: r.utility.mean - cost * r.asks.mean for way, r in free.items()}
        rows.append((f"{cost:g}", "pomdp", planned.utility.mean, planned.accuracy.mean, planned.asks.mean))
        rows += [(f"{cost:g}", way, utility[way], r.accuracy.mean, r.asks.mean) for way, r in free.items()]
        best = max(utility, key=utility.get)
        yield at_least(
            f"cost {cost:g}: utility - best rival's ({best})", planned.utility.mean - utility[best], 0
        )
        if planned.asks.mean <= everyone.asks.mean / 4:
            thrifty = max(thrifty, planned.accuracy.mean / everyone.accuracy.mean)
    yield at_least("best accuracy / everyone's, within a quarter of its asks", thrifty, 0.98)
    show("Ways of asking, mean over the attacks", ("cost", "way", "utility", "accuracy", "asks"), rows)


def speed(options):
    def children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    command = [Path(sys.executable).with_name("troth"), "replay", options.data / "bitcoin-otc.csv"]
    started, used = time.perf_counter(), children()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    elapsed = time.perf_counter() - started
    yield at_most(f"replay of bitcoin-otc.csv, seconds ({children() - used:.1f} of processor)", elapsed, 10)

    def seconds_a_row(rows):
        """Each subject gets 20 rows, from 20 of 500 observers."""
        draw = random.Random(0)
        pairs = [(observer, f"s{s}") for s in range(rows // 20) for observer in draw.sample(range(500), 20)]
        draw.shuffle(pairs)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "history.csv")
            lines = ((*pair, int(draw.random() < 0.8), 60 * at) for at, pair in enumerate(pairs))
            write_table(path, ("observer", "subject", "outcome", "time"), lines)
            return replay_history(read_history(path), ["default"]).summary.models[0].seconds / rows

    yield at_most("time a row, 40,000 rows / 10,000", seconds_a_row(40_000) / seconds_a_row(10_000), 1.25)


def tune(options):
    """Print each baseline's best setting: the most utility less error, with asks free."""
    for name, grid in GRIDS.items():
        settings = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        rules = [replace(BASELINES[name], **setting) for setting in settings]
        contenders = [Contender(name, rule.ask, 0.0, rule) for rule in rules]
        overall = simulate(contenders, ATTACKS, TUNING_SEEDS, options.size, jobs=options.jobs)[-len(rules) :]
        rule, best = max(zip(rules, overall, strict=True), key=lambda p: p[1].utility.mean - p[1].error.mean)
        print(f"{rule}: error {best.error.mean:.3f}, utility {best.utility.mean:.3f}", flush=True)


def run(contenders, options):
    seeds = range(options.seed, options.seed + options.seeds)
    return simulate(contenders, ATTACKS, seeds, options.size, jobs=options.jobs)


def show(title, columns, rows):
    print_table(columns, rows, title)
    print(flush=True)


def at_most(name, figure, limit):
    return name, figure, f"at most {limit:g}", "met" if figure <= limit else "missed"


def at_least(name, figure, limit):
    return name, figure, f"at least {limit:g}", "met" if figure >= limit else "missed"


def main():
    parts = {part.__name__: part for part in (attacks, others, traces, histories, asking, referrals, speed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", action="append", choices=parts, help="run this part alone; repeatable")
    parser.add_argument("--seeds", type=int, default=5, help="runs of each attack")
    parser.add_argument("--seed", type=int, default=0, help="the first seed; those from 100 are for tuning")
    parser.add_argument(
        "--size",
        type=int,
        nargs=3,
        default=(),
        metavar=("OBSERVERS", "SUBJECTS", "ROUNDS"),
        help="of each world",
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--tune", action="store_true", help="search the baselines' settings instead")
    options = parser.parse_args()
    options.size = Size(*options.size)
    if options.tune:
        return tune(options)
    if not (options.data / "bitcoin-otc.csv").is_file():
        parser.error(f"{options.data} has no bitcoin-otc.csv")
    targets = [target for name in options.only or parts for target in parts[name](options)]
    return show("Targets", ("measure", "figure", "target", "result"), targets)


if __name__ == "__main__":
    main()
