import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from troth.errors import InvalidInput
from troth.lab.attacks import ATTACKS, build_world
from troth.lab.baselines import Baseline, Lighthouse, Storj
from troth.lab.simulation import Contender, mean_errors, play, simulate
from troth.lab.witnesses import Judges, Verdict, Witnesses
from troth.lab.world import Size

SMALL = Size(observers=6, subjects=12, rounds=40)


@dataclass(frozen=True)
class Constant(Baseline, Judges):
    allow: bool

    def judges(self, witnesses):
        return self

    def judge(self, observer, subject, now):
        return Verdict(0.5, self.allow, 0)

    def learn(self, observer, subject, outcome, now):
        assert self.allow


def told_of_good_subjects(world, round_):
    told = [
        liar.story(round_).tell(world.subjects[subject], round_)
        for liar in world.liars
        for subject in world.good
    ]
    return sum(each.good for each in told) / sum(each.count for each in told)


def test_error_covers_denied_subjects_and_a_denial_yields_no_outcome():
    world = build_world("none", SMALL, 0)
    allowing, denying = (play(world, Contender(baseline=Constant(allow))) for allow in (True, False))
    assert allowing.error == denying.error > 0.2
    assert (allowing.bad_deals, allowing.good_refused) == (1, 0)
    assert (denying.bad_deals, denying.good_refused, denying.utility) == (0, 1, 0)


@pytest.mark.parametrize("attack", list(ATTACKS)[1:])
def test_every_attack_harms_a_model_that_believes_everyone(attack):
    errors = mean_errors("beta", ["none", attack], range(2), SMALL)
    assert errors[attack] > 1.15 * errors["none"]


@pytest.mark.parametrize("attack", ATTACKS)
def test_liars_send_only_evidence_that_a_peer_accepts(attack):
    world = build_world(attack, SMALL, 0)
    for round_ in (5, 39):
        told = [
            liar.story(round_).tell(subject, round_) for liar in world.liars for subject in world.subjects
        ]
        assert all(each.plausible(round_ * SMALL.round_seconds) for each in told)


def test_camouflage_turns_and_whitewashers_change_names():
    world = build_world("sybil-camouflage", SMALL, 0)
    assert told_of_good_subjects(world, 12) > 0.75 > 0.25 > told_of_good_subjects(world, 13)
    liar = build_world("whitewashing", SMALL, 0).liars[0]
    assert len({liar.identity(round_) for round_ in range(40)}) == 8


def test_sybils_foretell_every_staged_outcome():
    world = build_world("sybil-staged", SMALL, 0)
    staged = [(round_, meeting) for round_, meetings in world.staged.items() for meeting in meetings]
    told = [world.liars[0].story(round_).tell(meeting.subject, round_) for round_, meeting in staged]
    assert [each.good / each.count for each in told] == [meeting.outcome for _, meeting in staged]
    assert {meeting.outcome for _, meeting in staged} == {0, 1}


def test_a_seed_fixes_the_results():
    contenders = [Contender.named("default", "pomdp"), Contender.named("eigentrust")]
    first, again, other = (simulate(contenders, ["whitewashing"], [seed], SMALL) for seed in (0, 0, 1))
    assert first == again != other


def test_ways_of_asking_differ_and_asks_are_charged():
    world = build_world("none", Size(6, 6, 120), 0)
    never, confident, everyone = (
        play(world, Contender.named("beta", way, 0.1)) for way in ("never", "confidence", "everyone")
    )
    assert 0 == never.asks < confident.asks < everyone.asks <= 5
    free = play(world, Contender.named("beta", "everyone", 0.0))
    assert everyone.utility == pytest.approx(free.utility - 0.1 * everyone.asks)


def test_storj_at_its_production_setting_disqualifies_after_41_failures():
    judges = Storj(0.999, 1000, 0, 0.96).judges(Witnesses(build_world("none", SMALL, 0)))
    failures = 0
    while judges.judge(0, "s", 0).allow:
        judges.learn(0, "s", 0.0, 0)
        failures += 1
    assert failures == 41


def test_lighthouse_disconnects_and_then_forgets():
    judges = Lighthouse(penalty=10, half_life_rounds=1).judges(Witnesses(build_world("none", SMALL, 0)))
    for _ in range(3):
        judges.learn(0, "s", 0.0, 0)
    assert [judges.judge(0, "s", now).allow for now in (0, 600)] == [False, True]


def test_eigentrust_resists_a_sybil_majority():
    eigentrust, beta = (mean_errors(model, ["sybil"], [0], SMALL)["all"] for model in ("eigentrust", "beta"))
    assert eigentrust < beta / 2


def test_bad_settings_are_named():
    with pytest.raises(InvalidInput, match="unknown attack 'nope': choose from none"):
        mean_errors("beta", ["nope"])
    with pytest.raises(InvalidInput, match="rounds must be at least 10"):
        Size(rounds=0)


def test_the_command_reports_intervals_over_seeds(tmp_path):
    arguments = "--attack sybil --attack none --model travos --model storj --rounds 20 --json --report r.html"
    command = [Path(sys.executable).with_name("troth"), "simulate", *arguments.split(), "--jobs", "2"]
    results = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)[
        "results"
    ]
    sybil, none, mean = (result for result in results if result["model"] == "travos")
    assert mean["error"]["mean"] == pytest.approx(np.mean([sybil["error"]["mean"], none["error"]["mean"]]))
    assert mean["error"]["margin"] > 0
    assert "75% of witnesses invert." in (tmp_path / "r.html").read_text()
