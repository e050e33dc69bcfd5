import csv
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from troth.errors import InvalidInput
from troth.files.history import read_history
from troth.lab import predicting
from troth.lab.replay import check_models, replay_history
from troth.lab.scores import interval, score


def replay(tmp_path, text, model="beta", **options):
    (tmp_path / "history.csv").write_text(text)
    return replay_history(read_history(tmp_path / "history.csv"), check_models([model]), **options)


def troth(tmp_path, *arguments):
    command = [Path(sys.executable).with_name("troth"), *arguments]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)


def random_rows(count):
    draw = random.Random(1)
    return [f"o{draw.randrange(6)},s{draw.randrange(8)},{draw.randrange(2)},{n // 5}\n" for n in range(count)]


def test_a_row_is_predicted_from_earlier_times_only(tmp_path):
    run = replay(tmp_path, "c,x,bad,3\na,x,good,1\nb,x,good,1\na,x,good,2\n")
    assert run.trust["beta"] == pytest.approx([4 / 5, 1 / 2, 1 / 2, 3 / 4])


def test_later_outcomes_change_no_prediction_of_the_default_model(tmp_path):
    rows = random_rows(200)
    flipped = [row.replace(",1,", ",0,") for row in rows[100:]]
    before, after = (
        replay(tmp_path, "".join(rows[:100] + rest), "default").trust["default"]
        for rest in (rows[100:], flipped)
    )
    assert before[:105].tolist() == after[:105].tolist()
    assert before[105:].mean() > after[105:].mean()


def test_rows_count_as_on_a_live_peer(tmp_path):
    run = replay(
        tmp_path,
        "observer,subject,outcome,time,context,weight,id\n"
        "a,10.0.0.1,good,1,,3,k\n"
        "a,10.0.0.1,good,2,,3,k\n"
        "a,10.0.0.1,unreachable,3\n"
        "a,10.0.0.1,bad,4,relay\n"
        "10.0.0.1,10.0.0.1,good,5\n"
        "b,::ffff:10.0.0.1,good,6\n",
    )
    assert run.trust["beta"] == pytest.approx([0.5, 0.8, 0.8, 0.5, 0.8, 0.8])
    assert run.summary.scored == 4


def test_processes_give_the_same_predictions(tmp_path, monkeypatch):
    monkeypatch.setattr(predicting, "_ROWS_WORTH_A_PROCESS", 10)
    text = "".join(random_rows(200))
    alone, shared = (replay(tmp_path, text, "default", jobs=jobs).trust["default"] for jobs in (1, 2))
    assert alone.tolist() == shared.tolist()


def test_a_history_with_nothing_to_predict_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="nothing to predict"):
        replay(tmp_path, "a,x,unreachable,1\n")


def test_scores_match_worked_values():
    scores = score(np.array([0.8, 0.8, 0.2, 0.8]), np.array([1.0, 0.0, 0.0, 1.0]))
    assert scores.brier == pytest.approx(0.19)
    assert scores.log_loss == pytest.approx(-(3 * np.log(0.8) + np.log(0.2)) / 4)
    assert scores.calibration_error == pytest.approx(0.15)
    assert score(np.array([1.0]), np.array([0.0])).auc is None
    assert interval([1.0, 2.0, 3.0]).margin == pytest.approx(2.484, abs=1e-3)


def test_auc_matches_mann_whitney_with_ties():
    draw = np.random.default_rng(0)
    trust = draw.random(300).round(1)
    good = draw.random(300) < trust
    expected = mannwhitneyu(trust[good], trust[~good]).statistic / good.sum() / (~good).sum()
    assert score(trust, good.astype(float)).auc == pytest.approx(expected)


def test_the_command_writes_predictions_and_a_report_with_a_researchers_model(tmp_path):
    (tmp_path / "in.csv").write_text("Time;Rater;note;Subject;Stars\n2;b;hi;=x;2\n1;a;;=x;5\n")
    (tmp_path / "mine.py").write_text(
        "from troth.models.base import Estimate, Model\n"
        "class Mine(Model):\n"
        "    def estimate(self, subject, own, heard, now): return Estimate(0.25, 2)\n"
    )
    arguments = (
        "replay in.csv --model beta --model mine.py:Mine --predictions out.csv --report out.html --json"
    )
    refused = troth(tmp_path, *arguments.split())
    assert refused.returncode == 2 and "--scale" in refused.stderr

    done = troth(tmp_path, *arguments.split(), "--scale", "1:5")
    assert json.loads(done.stdout)["outcomes"] == "numbers from 1 (bad) to 5 (good)"
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["Time", "Rater", "note", "Subject", "Stars", "trust", "trust_Mine"],
        ["2", "b", "hi", "'=x", "2", "0.666666667", "0.25"],
        ["1", "a", "", "'=x", "5", "0.5", "0.25"],
    ]
    assert (tmp_path / "out.html").read_text().count("<img") == 2
