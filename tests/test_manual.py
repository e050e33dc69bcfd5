"""The manual's examples run as they stand, and its links lead somewhere.

The recipes for hooks, proxies and custom models are run by the tests of those parts.
"""

import math
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import program, record
from troth.settings import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"), *ROOT.glob("deploy/**/*.md")]


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in ROOT.glob("docs/*.md"))


@pytest.fixture(scope="module")
def peer(module_peers):
    started = module_peers.start()
    record(started.client, "bob", "good", 30, context="upload")
    return started


@pytest.fixture
def reader(peer, tmp_path):
    """Runs a program as a reader would: with a peer running, and the files that the examples name."""
    rng = random.Random(1)
    readings = [
        f"{1740916800 + 60 * step},m{mote},{20 + math.sin(step / 9) + rng.gauss(0, 0.05):.3f}\n"
        for step in range(-80, 20)
        for mote in range(6)
    ]
    traces = [f"p{n},{' '.join(['open', *['read'] * rng.randint(1, 9), 'close'] * 12)}\n" for n in range(60)]
    for name, text in {
        "readings.csv": "time,sensor,value\n" + "".join(readings),
        "normal.csv": "subject,events\n" + "".join(traces),
        "test.csv": "subject,events\n" + "".join(traces[:3]),
        "edges.csv": "source,target\nalice,bob\nbob,cy\nalice,cy\ndee,eve\n",
        "known.csv": "node,value\nbob,1\ncy,1\ndee,0\n",
        "history.csv": blocks("docs/lab.md", "csv")[0],
    }.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "deploy").mkdir()
    shutil.copy(ROOT / "deploy/game.toml", tmp_path / "deploy")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"TROTH_HOME": str(peer.home), "PATH": path}

    def execute(*command):
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return execute


def test_the_readmes_walk_through(reader, peer):
    shown = reader("bash", "-c", blocks("README.md", "sh")[1])
    assert re.findall(r"^(allow|deny|Forgave) ", shown, re.MULTILINE) == ["allow", "deny", "deny", "Forgave"]
    reader("python", "-c", "fetch_and_verify = bool\n" + blocks("README.md", "python")[0])
    assert peer.client.check("node-7", "download").outcomes > 0


@pytest.mark.parametrize(
    ("page", "number"), [("api", 0), ("api", 1), ("intrusion", 0), ("risk", 0), ("sensors", 0), ("social", 0)]
)
def test_python_examples(reader, page, number):
    reader("python", "-c", blocks(f"docs/{page}.md", "python")[number])


@pytest.mark.parametrize("page", ["intrusion", "lab", "sensors", "social"])
def test_command_examples(reader, page):
    lines = [line for line in blocks(f"docs/{page}.md", "sh")[0].splitlines() if line.startswith("troth ")]
    assert reader("bash", "-e", "-c", "\n".join(lines))


def test_curl_examples(reader, peer):
    program("curl")
    script = blocks("docs/api.md", "sh")[0].replace("127.0.0.1:7401", peer.info["http"])
    assert '"allow":true' in reader("bash", "-e", "-c", script.replace("~/.troth", str(peer.home)))


def test_the_example_settings_load(tmp_path):
    (tmp_path / "troth.toml").write_text(blocks("docs/configuration.md", "toml")[0])
    assert load_settings(tmp_path / "troth.toml", {}).policies().of("download").loss == 9
