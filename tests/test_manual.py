"""The manual's examples run as they stand, and its links lead somewhere.

Examples are found on every page, so a new one is run too. The tests of each part run the hooks' recipes, the
proxies themselves, the custom model and what can be run of deploy/; .ci/check-installs runs the installs.
"""

import gzip
import math
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.proxies.visitors import HOSTILE
from tests.support import free_port, program, record
from troth.demo.processes import Service
from troth.engine.risk import parse_game
from troth.settings import load_settings

ROOT = Path(__file__).parents[1]
DOCS = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS, *ROOT.glob("deploy/**/*.md")]


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(page, pattern):
    """The lines of a page's shell examples that begin so."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line.strip() for line in lines if re.match(pattern, line.strip())]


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
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in DOCS)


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
        "traces.csv": "subject,events\n" + "".join(traces[:3]),
        "access.log": HOSTILE["a scanner"],
    }.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "access.log.2.gz").write_bytes(gzip.compress(HOSTILE["a guesser"].encode()))
    (tmp_path / ".troth").symlink_to(peer.home)
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"HOME": str(tmp_path), "TROTH_HOME": str(peer.home), "PATH": path}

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


PYTHON = {
    f"{page.stem}-{number}": block
    for page in DOCS
    if page.stem not in ("hooks", "models")
    for number, block in enumerate(blocks(page, "python"))
}


@pytest.mark.parametrize("name", PYTHON)
def test_python_examples(reader, name):
    assumed = "import numpy; states = numpy.arange(60)[:, None] % [2, 4, 3] == 0\n"
    reader("python", "-c", assumed + PYTHON[name].replace("range(100, 103)", "range(100, 101)"))


ENDS_BY_ITSELF = r"(troth|troth-registry) (?!serve)|tail |curl .*:7401"
# What makes an example end soon, on this test's files.
SHORTCUTS = {
    r"^tail (.*)-f ": r"tail \1",
    r"^troth watch (?:/var/log/nginx/)?(\S+)": r"troth watch \1 --once",
    r"^troth simulate.*": r"\g<0> --observers 3 --subjects 6 --rounds 10 --seeds 2 --jobs 1",
    r"^troth risk .*--simulate": r"\g<0> --seeds 1",
    r"^troth restore": r"\g<0> --home stopped",
}


@pytest.mark.parametrize(
    "page", [page for page in DOCS if commands(page, ENDS_BY_ITSELF)], ids=lambda p: p.stem
)
def test_command_examples(reader, peer, page):
    script = "\n".join(commands(page, ENDS_BY_ITSELF)).replace("127.0.0.1:7401", peer.info["http"])
    for pattern, replacement in SHORTCUTS.items():
        script = re.sub(pattern, replacement, script, flags=re.MULTILINE)
    if "curl " in script:
        program("curl")
        script = script.replace("curl ", "curl --fail --noproxy 127.0.0.1 ")
    assert reader("bash", "-eo", "pipefail", "-c", script)


def test_the_serve_examples_start(peers):
    """On loopback and free ports, naming peers that are away."""
    started = []
    for line in sorted({line for page in DOCS for line in commands(page, r"troth(-registry)? serve")}):
        line = re.sub(r"ID\w*@", lambda match: peers.id(match[0]) + "@", line)
        line = re.sub(r"[\w.]+:74\d\d", lambda _: f"127.0.0.1:{free_port()}", line)
        name, _, *flags = shlex.split(line, comments=True)
        home = peers.home(f"example-{len(started)}")
        started.append(peers.enter_context(Service(home, flags, program=name.replace("-", "_"))))
    assert len({service.id for service in started}) == len(started) > 0


def test_the_nginx_recipe_installs_a_private_token(reader, peer, tmp_path):
    (tmp_path / "nginx").mkdir()
    [recipe] = [block for block in blocks("docs/proxies.md", "sh") if "/etc/nginx" in block]
    reader("bash", "-e", "-c", recipe.replace("sudo ", "").replace("/etc/", ""))
    installed = tmp_path / "nginx/troth/token.conf"
    assert f'"Bearer {peer.token}"' in installed.read_text()
    assert installed.stat().st_mode & 0o777 == 0o600


def test_the_file_sharing_walk_through(reader, tmp_path):
    script = "".join(blocks("deploy/fileshare/README.md", "sh"))
    for port in ("8001", "8002"):
        script = script.replace(port, str(free_port()))
    # In place of a terminal for each provider: wait for its first line, and end it afterwards.
    waited_for = r'read -r < <(exec \g<0> 2>/dev/null); providers="$providers $!"'
    script = re.sub(r"^python fileshare.py serve.*", waited_for, script, flags=re.MULTILINE)
    shown = reader("bash", "-e", "-c", "trap 'kill $providers' EXIT; cd deploy/fileshare\n" + script)
    folder = tmp_path / "deploy/fileshare"
    assert (folder / "copy").read_bytes() == (folder / "film").read_bytes()
    assert re.search(r"127\.0\.0\.1:\d+ +download +allow", shown)


def test_the_example_games_load(tmp_path):
    alone, in_a_policy = blocks("docs/risk.md", "toml")
    assert parse_game(tomllib.loads(alone)).chances("challenge")
    (tmp_path / "troth.toml").write_text(in_a_policy)
    assert load_settings(tmp_path / "troth.toml", {}).policies().of("upload").game


def test_the_example_settings_load(tmp_path):
    (tmp_path / "troth.toml").write_text(blocks("docs/configuration.md", "toml")[0])
    assert load_settings(tmp_path / "troth.toml", {}).policies().of("download").loss == 9
