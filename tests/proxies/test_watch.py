"""`troth watch`: what it makes of lines, and that it counts each once."""

import gzip
import json
import shutil
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager

import pytest

from tests.proxies.rig import running
from tests.proxies.visitors import HOSTILE, ORDINARY, WHO, line
from tests.support import eventually
from troth.detectors.access_log.files import MAX_LINE_BYTES
from troth.detectors.access_log.lines import read_line
from troth.detectors.access_log.watcher import Watcher
from troth.errors import InvalidInput
from troth.home import Home
from troth.traffic.allowance import GOOD_PER_MINUTE
from troth.traffic.statuses import parse_rules


def append(log, text):
    with log.open("a") as file:
        file.write(text)


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "access.log").touch()
    return path


@pytest.fixture
def local(peers):
    return peers.embed()


@pytest.fixture
def once(log, local, peers):
    def run(text="", *rules):
        append(log, text)
        home = Home(peers.home("peer"))
        return Watcher(log, home, "default", parse_rules(rules), GOOD_PER_MINUTE, []).once()

    return run


COMBINED = '198.51.100.7 - {} [17/May/2015:12:05:03 +0200] "GET /a HTTP/1.1" 401 5 "-" "x'
CADDY = {"client_ip": WHO, "remote_ip": "10.0.0.1", "headers": {"X-Forwarded-For": ["192.0.2.1"]}}


@pytest.mark.parametrize(
    "text",
    [
        COMBINED.format("-"),
        COMBINED.format('""'),
        COMBINED.format(r"a [01/Jan/2000:00:00:00 +0000] \"GET / HTTP/1.1\" 200 1 192.0.2.1"),
        "\ufeff" + COMBINED.format("-") + '"\r',
        json.dumps({"remote_addr": WHO, "status": "401", "msec": "1431857103.000", "http_x_real_ip": "::1"}),
        json.dumps({"remote_addr": WHO, "status": 401, "time_iso8601": "2015-05-17T12:05:03+02:00"}),
        json.dumps({"request": CADDY, "status": 401, "ts": 1431857103.0}),
        json.dumps(
            {"ClientAddr": f"{WHO}:1", "ClientHost": "::1", "DownstreamStatus": 401}
            | {"StartUTC": "2015-05-17T10:05:03.000000000Z"}
        ),
    ],
)
def test_each_format_tells_who_when_and_what(text):
    assert read_line(text.encode(), [], now=0)[:3] == (WHO, 1431857103, 401)


@pytest.mark.parametrize(
    "text",
    [
        line(who="site:80"),
        line().replace("/20", "/x0"),
        '{"status": 401}',
        '{"remote_addr": "::1", "status": 401, "time": "2015-05-17 10:05"}',
        '{"a":' * 100_000,
        'a - "' + "\\ [" * 100_000,
    ],
    ids=range(6),
)
def test_other_lines_are_unreadable(text):
    with pytest.raises(InvalidInput):
        read_line(text.encode(), [], now=0)


@pytest.mark.parametrize("name", [*ORDINARY, *HOSTILE])
def test_the_defaults_deny_the_hostile_alone(name, once, local):
    text = (ORDINARY | HOSTILE)[name]
    once(text)
    assert local.check(text.split()[0]).allow is (name in ORDINARY)


def test_troths_own_denials_never_count(once):
    forged = line(403).replace("agent", r"a\" troth=allow")
    own = line(403) + line(403, end=" troth=deny") + line(404, end=" troth=deny") + forged
    own += json.dumps({"ClientAddr": f"{WHO}:1", "DownstreamStatus": 403, "OriginStatus": 403}) + "\n"
    assert once(own * 5, "4xx=bad").recorded == 0
    assert once(line(403, end=" troth=allow")).recorded == 1


def test_the_cap_on_good_evidence_outlasts_a_restart_and_ends_with_the_minute(once):
    assert [once(line(200, minute=minute) * 3).recorded for minute in (-1, -1, -1, 0, -60)] == [3, 2, 0, 3, 3]


def test_rules_are_checked_and_the_narrower_wins():
    rules = parse_rules(["404=ignore", "4XX=bad:0.5"])
    assert (rules.get(404), rules[401], rules[200]) == (None, ("bad", 0.5), ("good", 1))
    for text in ("404", "4x4=bad", "404=awful", "404=bad:0"):
        with pytest.raises(InvalidInput, match="status rule"):
            parse_rules([text])


def rotate(log, how):
    for number in (2, 1):
        for old in log.parent.glob(f"access.log.{number}*"):
            old.rename(old.with_name(old.name.replace(str(number), str(number + 1))))
    if how == "rename":
        log.rename(f"{log}.1")
    elif how == "copytruncate":
        shutil.copy(log, f"{log}.1")
    else:
        log.with_name("access.log.1.gz").write_bytes(gzip.compress(log.read_bytes()))
        log.unlink()
    log.write_text("")


@pytest.mark.parametrize("how", ["rename", "copytruncate", "compress"])
def test_rotations_while_stopped_lose_and_repeat_nothing(how, once, log):
    assert once(line(path="/a") * 3).recorded == 3
    for path in ("/b", "/c"):
        append(log, line(path=path) * 4)
        rotate(log, how)
    progress = once(line(path="/d") * 9)
    assert (progress.recorded, progress.duplicates, once().lines) == (17, 0, 0)


def test_a_new_file_that_begins_like_the_old_one_is_new(once, log):
    once(line() * 3)
    rotate(log, "rename")
    assert once(line() * 3).recorded == 3


def test_a_lost_place_repeats_nothing(once, peers):
    once(line() * 3)
    next(peers.home("peer").glob("watch-*")).write_text("damaged")
    progress = once(line())
    assert (progress.recorded, progress.duplicates) == (1, 3)


def test_no_part_of_a_line_is_taken_for_a_line(once, local):
    framing = line(who="192.0.2.1")
    assert once(line() + line()[:-3]).recorded == 2
    assert once(framing).recorded == 0
    assert once("x" * (MAX_LINE_BYTES + 1)).recorded == 0
    progress = once(framing + line())
    assert (progress.recorded, progress.unreadable, local.check("192.0.2.1").outcomes) == (1, 1, 0)


def test_the_command_names_what_is_wrong(peer, log):
    log.write_text("time,who\n1,2\n")
    for arguments, cause in (
        ([log, "--once"], "not an access log"),
        ([log.with_name("absent.log")], "absent.log"),
        ([log, "--context", "misspelt"], "not listed"),
    ):
        result = peer.cli("watch", *arguments)
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


@contextmanager
def following(log, home):
    with subprocess.Popen([sys.executable, "-m", "troth", "watch", log, "--home", home]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_following_survives_rotation_and_the_death_of_either_side(peers, log):
    peer, written = peers.start(), 0

    def write(to=log):
        nonlocal written
        append(to, "".join(line(path=f"/{written + n}") for n in range(5)))
        written += 5

    def counted():
        eventually(lambda: peer.client.check(WHO).outcomes >= written)
        assert peer.client.check(WHO).outcomes == written

    with following(log, peer.home):
        for how in ("copytruncate", "rename"):
            write()
            counted()
            write()
            rotate(log, how)
            write()
        write(log.with_name("access.log.1"))  # the proxy has not reopened yet
        counted()
        peer.kill()
        write()
        peer = peers.start()
        counted()
    write()
    with following(log, peer.home) as watcher:
        write()
        counted()
        watcher.terminate()
        assert watcher.wait(30) == 0


def test_a_user_name_sent_to_nginx_changes_nothing_of_its_line(peer, service):
    name = b'x] "GET / HTTP/1.1" 200 1\n127.2.0.2 - - ['
    with running("nginx", peer, service) as proxy, following(proxy.log, peer.home):
        credentials = {"Authorization": b"Basic " + b64encode(name + b":pw")}
        eventually(lambda: proxy.get("127.2.0.1", "/status/401", credentials).status == 403)
        assert peer.client.check("127.2.0.2").outcomes == 0
