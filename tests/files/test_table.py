import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from troth.errors import InvalidInput
from troth.files.cells import parse_number, parse_time
from troth.files.output import write_table
from troth.files.table import Column, read_table

COLUMNS = [Column("sensor", ("device",)), Column("value"), Column("group", required=False)]


def read(tmp_path, text, **options):
    path = tmp_path / "in.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return [(row.text("sensor"), row.number("value")) for row in read_table(path, COLUMNS, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "sensor,value\na,0.5\nb,-2\n",
        "\ufeffValue (°C); Device ;note\r\n0,5;a;x\r\n;;\r\n\r\n-2;b;y",
        'Readings, "March\n\nsensor\tvalue\na\t5e-1\n   \nb\t\u22122\n',
        'sep=,\r"sensor", "value",\r"a", "0,5",\r"b", "-2",\r',
        "sensor,value\na,0.5\nsensor,value\nb,-2\n",
        "a,0.5\nb,-2\n",
        "```csv\nsensor,value\na,\uff10\uff0e\uff15\nb,-2\n```\n",
        "Readings\n\na;0,5\nb;-2,0\n",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, text):
    assert read(tmp_path, text, header_optional=True) == [("a", 0.5), ("b", -2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("sensor,value\n", "no rows"),
        ("a,1\n", "no header"),
        ("sensor,reading\na,1\n", "line 1: .*no value column"),
        ("sensor,value,Value\na,1,2\n", "two value columns"),
        ('title\nsensor,value\n"a\nb",1\n\nc,n/a\n', "line 6: value 'n/a' is not a number"),
        ("sensor,value\na,nan\n", "line 2: value 'nan' is not a number"),
        ("sensor,value\na\n", "in.csv, line 2: value is empty$"),
        ("sensor,value\na,0,5\n", "line 2: the row has more than 2 cells"),
        ('sensor,value\na,"1,234"\n', "line 2: .*ambiguous"),
        ('value,sensor\n1,"a\n2,b\n', "line 2: a quote is unclosed"),
        ("sensor,value\né,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, text)


def test_long_cells_are_read(tmp_path):
    assert read(tmp_path, f"sensor,value\n{'x' * 500_000},1\n") == [("x" * 500_000, 1)]


def test_a_row_is_given_before_the_next_arrives():
    reading, writing = os.pipe()
    with ThreadPoolExecutor() as pool, open(reading), open(writing, "w") as stream:
        print("Readings\n\nvalue;sensor\n1;a", file=stream, flush=True)
        first = pool.submit(next, read_table(f"/dev/fd/{reading}", COLUMNS))
        assert first.result(timeout=30).text("sensor") == "a"


def test_standard_input_is_read():
    program = "from troth.files.table import *; print([r.text('a') for r in read_table('-', [Column('a')])])"
    done = subprocess.run([sys.executable, "-c", program], input=b"b;a\n1;2\n", capture_output=True)
    assert done.stdout.strip() == b"['2']"


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,125", 0.125), ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234,5", 1234.5), ("1,234,567", 1234567)],
)
def test_numbers(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize(
    "text",
    [
        "1710410400",
        "1710410400000",
        "1710410400000000000",
        "1710410400,0",
        "2024-03-14T10:00:00Z",
        "2024-03-14 10:00",
        "2024-03-14T15:30:00+0530",
        "20240314100000",
        "2024/03/14 10:00",
        "14/03/2024 10:00",
        "3/14/2024 10:00 AM",
        "14.03.2024 10:00",
        "Thu, 14 Mar 2024 10:00:00 GMT",
        "March 14, 2024 12:00 GMT+2",
    ],
)
def test_times(text):
    assert parse_time(text) == 1710410400


@pytest.mark.parametrize(
    ("text", "past_ten"),
    [
        ("14 Mar 2024 10:07:09.5", 429.5),
        ("3/14/2024 10:59 AM", 3540),
        ("14 Mar 2024 15:37:09 +05:30", 429),
        ("14 Mar 2024 5am -05:30", 1800),
        ("Thu Mar 14 10:07:09 2024", 429),
        ("20240314100709", 429),
    ],
)
def test_minutes_and_seconds_of_a_spelled_time(text, past_ten):
    assert parse_time(text) == 1710410400 + past_ten


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2024 10:30", "'01/02/2024 10:30' is ambiguous"),
        ("01/02/2024", "write 2024-01-02 or 2024-02-01"),
        ("2024-03-14 10:00 CST", "time zone 'CST' is ambiguous"),
        ("10:00", "not Unix seconds or a date"),
        ("March 2024", "not Unix seconds or a date"),
        ("1e30", "not Unix seconds or a date"),
        ("soon", "not Unix seconds or a date"),
    ],
)
def test_unclear_times_are_refused(text, message):
    with pytest.raises(InvalidInput, match=message):
        parse_time(text)


@settings(max_examples=60)
@given(st.lists(st.text("'\"=+-@ \t\r\n,;a1é", min_size=1), min_size=1))
@example(["-5", "'-5", "=1+1", " ", "a '", "a\rb"])
def test_written_text_is_read_back_exactly(tmp_path_factory, subjects):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(path, ["sensor", "value"], [(subject, 1) for subject in subjects])
    assert [row.text("sensor") for row in read_table(path, COLUMNS)] == subjects


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "out.csv", ["a"], [["=1+1", "@x", "-1+2", "-5", -0.5, True, None]])
    assert (tmp_path / "out.csv").read_text() == "a\n'=1+1,'@x,'-1+2,-5,-0.5,true,\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield [1]
        raise InvalidInput("stop")

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(InvalidInput, match="stop"):
        write_table(path, ["a"], rows())
    assert (os.listdir(tmp_path), path.read_text()) == (["out.csv"], "old")


def test_a_replaced_file_keeps_its_mode_and_a_new_one_gets_the_usual(tmp_path):
    old, new, usual = tmp_path / "old.csv", tmp_path / ("n" * 255), tmp_path / "usual"
    usual.touch()
    old.touch()
    old.chmod(0o640)
    for path in (old, new):
        write_table(path, ["a"], [])
    assert (old.stat().st_mode & 0o777, new.stat().st_mode) == (0o640, usual.stat().st_mode)


def test_the_input_is_never_overwritten(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("old")
    (tmp_path / "link.csv").symlink_to(path)
    with pytest.raises(InvalidInput, match="also uses"):
        write_table(tmp_path / "link.csv", ["a"], [], inputs=[path])
    assert path.read_text() == "old"
