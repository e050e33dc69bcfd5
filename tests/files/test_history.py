import pytest

from troth.errors import InvalidInput
from troth.files.history import read_history


def history(tmp_path, outcomes, scale=None):
    path = tmp_path / "history.csv"
    path.write_text("".join(f"ann,bob,{outcome},{time}\n" for time, outcome in enumerate(outcomes)))
    return read_history(path, scale)


@pytest.mark.parametrize(
    ("outcomes", "scale", "values", "reading"),
    [
        (["Good", "FALSE", "unreachable", "own fault"], None, [1, 0, "unreachable", "own_fault"], "words"),
        (["0", "0.25", "good"], None, [0, 0.25, 1], "words and numbers from 0 (bad) to 1"),
        (["0.5", "10", "0", "-3"], None, [1, 1, 0, 0], "signed"),
        (["2", "7"], "signed", [1, 1], "signed"),
        (["1", "2", "5"], "1-5", [0, 0.25, 1], "numbers from 1 (bad) to 5"),
        (["-10", "5"], "-10..10", [0, 0.75], "numbers from -10"),
        (["1", "6"], "6:1", [1, 0], "numbers from 6 (bad) to 1"),
    ],
)
def test_outcome_columns(tmp_path, outcomes, scale, values, reading):
    read = history(tmp_path, outcomes, scale)
    assert [entry.outcome for entry in read.entries] == values
    assert read.reading.startswith(reading)


@pytest.mark.parametrize(
    ("outcomes", "scale", "message"),
    [
        (["1", "5", "3"], None, "line 2: .*--scale 1:5"),
        (["1", "6"], "1:5", "line 2: outcome 6 is outside"),
        (["good", "meh"], None, "line 2: outcome 'meh' is not good, bad"),
        (["good"], "5:5", "--scale '5:5'"),
    ],
)
def test_unclear_outcomes_are_refused(tmp_path, outcomes, scale, message):
    with pytest.raises(InvalidInput, match=message):
        history(tmp_path, outcomes, scale)


def test_a_history_of_ones_own_needs_only_subject_and_outcome(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("Outcome,Subject,weight,id,source\nbad,bob,2,x1,watch\ngood,cy,,,\n")
    entries = read_history(path, observers=False).entries
    assert [(e.subject, e.context, e.value, e.time, e.weight, e.id, e.source) for e in entries] == [
        ("bob", "default", 0, None, 2, "x1", "watch"),
        ("cy", "default", 1, None, 1, None, None),
    ]
