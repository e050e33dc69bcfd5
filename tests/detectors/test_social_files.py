import csv
import json
import subprocess
import sys

import pytest

from troth.detectors.social import Graph
from troth.errors import InvalidInput

LINKS = [(f"n{number}", f"n{number * 7 % 1500}") for number in range(1500)]
ROWS = "".join(f"{source},{target}\n" for source, target in LINKS)
CLEAN = "source,target\n" + ROWS


def read(folder, edges, known="node,value\nn1,1\n"):
    (folder / "edges.csv").write_text(edges, newline="")
    (folder / "known.csv").write_text(known)
    return Graph.read(folder / "edges.csv", folder / "known.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        ROWS,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", " ; "),
        "\ufeffFriends\n\nFrom\tTo\n" + ROWS.replace(",", "\t"),
        "Target,since,Source\n" + "".join(f"{target},2020,{source}\n" for source, target in LINKS),
        "source,target\n" + "".join(f'"{source}","{target}"\n' for source, target in LINKS),
        CLEAN.replace("\nn900,", "\nsource,target\nn900,"),
    ],
    ids=range(12),
)
def test_links_read_alike_however_they_were_saved(tmp_path, text):
    graph = read(tmp_path, text)
    assert [(graph.names[source], graph.names[target]) for source, target in graph.links] == LINKS
    assert len(graph.names) == 1500


@pytest.mark.parametrize(
    ("edges", "known", "cause"),
    [
        (CLEAN + "a,b,c\nd\n", "n1,1", "line 1502: the row has more than 2 cells"),
        (CLEAN + "a,\n", "n1,1", "line 1502: target is empty"),
        (CLEAN + 'a,"b\n', "n1,1", "line 1502: a quote is unclosed"),
        (CLEAN, "n1,2", "line 1: value '2' is not 0 or 1"),
        (CLEAN, "n1,-1", "value '-1' is not 0 or 1"),
        (CLEAN, "n1,left", "value 'left' is not 0 or 1"),
        (CLEAN, "n1,1\nn1,0", "line 2: node 'n1' is given both"),
        (CLEAN, "N1,1", "spell names alike"),
    ],
    ids=range(8),
)
def test_faults_are_named(tmp_path, edges, known, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(tmp_path, edges, known)


def test_bytes_that_are_not_utf_8_are_named_however_late_they_come(tmp_path):
    (tmp_path / "edges.csv").write_bytes((CLEAN + ROWS * 5 + "é,a\n").encode("latin-1"))
    with pytest.raises(InvalidInput, match="not UTF-8"):
        Graph.read(tmp_path / "edges.csv")


def test_the_command_scores_audits_and_reports(tmp_path):
    read(tmp_path, "source,target\n=x,a\n=x,<b>\n=x,c\n", "node,value\na,1.0\n<b>,TRUE\nc,0\nalone,\n")
    options = "--method single-hop --prior 0.3 --influence 0.7 --audit =x --scores out.csv --report out.html"
    command = [sys.executable, "-m", "troth", "infer", "edges.csv", "known.csv", "--json", *options.split()]
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path))
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    scores = {row["node"]: float(row["probability"]) for row in rows}
    assert scores == pytest.approx({"'=x": 0.813898, "alone": 0.3}, abs=1e-6)
    assert printed["audit"]["hide_links"]["friends"] == ["a", "<b>"]
    page = (tmp_path / "out.html").read_text()
    assert "a, &lt;b&gt;" in page and page.count("data:image/svg") == 2
