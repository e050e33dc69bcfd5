"""The commands, as processes."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PATIENT_TOML, await_connection, contact, eventually, record, run
from troth.cli.common import print_table
from troth.demo.processes import Service


@pytest.fixture(scope="module")
def witness(module_peers):
    return module_peers.embed("witness", admit=[module_peers.id("peer")])


@pytest.fixture(scope="module")
def peer(module_peers, witness):
    started = module_peers.start("peer", "--peer", contact(witness), toml=PATIENT_TOML)
    await_connection(started.client, witness.id)
    return started


def test_id_needs_no_peer_and_stays_the_same(tmp_path):
    printed = run("id", "--home", tmp_path / "new").stdout
    assert len(printed.strip()) == 32
    assert run("id", env=os.environ | {"TROTH_HOME": str(tmp_path / "new")}).stdout == printed


@pytest.mark.parametrize("command", [["check", "x"], ["record", "x", "good"], ["status"], ["witnesses"]])
def test_with_no_peer_a_command_says_how_to_start_one(tmp_path, command):
    result = run(*command, "--home", tmp_path / "none")
    assert result.returncode == 2
    assert f"no peer is running in {tmp_path}/none. Start one with: troth serve --home" in result.stderr


def test_record_check_choose_and_list(peer):
    for _ in range(5):
        assert peer.cli("record", "cheat", "bad", "--context", "files").returncode == 0
    denied = peer.cli("check", "cheat", "--context", "files")
    assert (denied.returncode, denied.stdout.split()[0]) == (1, "deny")
    assert peer.json("check", "cheat", "--context", "files")["outcomes"] == 5
    assert peer.cli("choose", "cheat", "fair", "--context", "files").stdout == "fair\n"
    assert peer.cli("choose", "cheat", "--context", "files").returncode == 1
    assert peer.cli("list", "--context", "files").stdout.splitlines()[1].split()[:3] == [
        "cheat",
        "files",
        "deny",
    ]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["record", "x", "splendid"], "outcome 'splendid'"),
        (["record", "x", "nan"], "outcome 'nan'"),
        (["check", ""], "subject is empty"),
        (["deny", "x", "--for", "ages"], "'ages' is not a duration"),
        (["forgive"], "say what to forgive"),
        (["witnesses", "block", "bob"], "'bob' is not an ID"),
    ],
)
def test_an_error_is_one_line_and_exit_2(peer, command, cause):
    result = peer.cli(*command)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_explain_shows_evidence_witnesses_actions_and_the_rule(peer, witness):
    record(witness, "suspect", "bad", 9)
    peer.client.check("suspect")
    peer.client.record("suspect", "good")
    shown = peer.cli("explain", "suspect").stdout
    rule = peer.json("explain", "suspect")["decision"]["rule"]
    for part in ("1 outcome, 1 good and 0 bad", witness.id, "weight", "transact", "decline", f"{rule}: "):
        assert part in shown


def test_witnesses_overrides_and_status(peer, witness):
    assert "named" in peer.cli("witnesses").stdout
    assert run("witnesses", "--home", peer.home, "block", witness.id).returncode == 0
    assert all(entry["blocked"] for entry in peer.json("witnesses")["witnesses"])
    peer.cli("witnesses", "unblock", witness.id)
    eventually(lambda: f"{witness.id}  {witness.address}  connected" in peer.cli("status").stdout)
    peer.cli("deny", "203.0.113.9/24", "--for", "2h")
    assert peer.cli("overrides").stdout.splitlines()[1].split()[:3] == ["203.0.113.0/24", "(all)", "deny"]


def test_columns_line_up_whatever_the_script(capsys):
    print_table(["name", "trust", "note"], [("乘客", 0.5, "a"), ("e\u0301", 12, "")])
    assert capsys.readouterr().out.splitlines() == [
        "name  trust  note",
        "乘客  0.500  a",
        "e\u0301        12",
    ]


@pytest.mark.parametrize("command", ["infer a b", "detect sensors a --train-until 5", "detect intrusion a"])
def test_two_outputs_cannot_both_be_printed(command):
    result = run(*command.split(), "--scores", "-", "--report", "-")
    assert (result.returncode, result.stderr) == (2, "troth: only one input, and one output, can be -\n")


def test_a_time_out_of_range_is_refused_before_any_batch_is_stored(peers):
    peer = peers.embed()
    rows = "subject,outcome,time\nlate,good,9999-01-01\n" + "early,good,5\n" * 10_001
    result = run("import", "-", "--home", peers.home("peer"), input=rows)
    assert "line 2: time" in result.stderr
    assert peer.status().subjects == 0


def test_a_subject_cannot_drive_the_terminal(peer):
    subject = "[bold]\x1b[2J\x9b\u202e"
    peer.client.record(subject, "good", "odd")
    for command in (["list"], ["list", "--json"], ["explain", subject], ["check", subject]):
        shown = peer.cli(*command, "--context", "odd").stdout
        assert "[bold]" in shown
        assert shown.replace("\n", "").isprintable()
    assert peer.json("list", "--context", "odd")["subjects"][0]["subject"] == subject


def test_serve_takes_its_flags_from_the_environment_and_stops_cleanly(peers):
    with Service(peers.home("peer"), environment={"TROTH_HTTP": "127.0.0.1:0"}) as service:
        assert set(service.info) == {"id", "home", "http"}
        assert service.stop() == 0


@pytest.mark.parametrize("flag", ["--listen", "--http", "--grpc"])
def test_serve_names_a_port_that_is_taken(peers, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = run("serve", "--home", peers.home("peer"), flag, address)
    assert result.returncode == 2
    assert result.stderr.startswith(f"troth: cannot listen on {address}")


def start_demo(folder, *flags):
    command = [sys.executable, "-m", "troth", "demo", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(folder)}, start_new_session=True, **pipes
    )


def assert_nothing_is_left(demo, folder: Path):
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)
    assert list(folder.iterdir()) == []


def test_the_demo_tells_liars_from_honest_witnesses(tmp_path):
    with start_demo(tmp_path, "--json") as demo:
        output, errors = demo.communicate()
    assert demo.returncode == 0, errors
    results = json.loads(output)
    assert results["cheats_refused_on_hearsay"] >= 0.8 * results["cheats"] > 0
    assert results["honest_admitted"] >= 0.9 * results["honest"] > 0
    weights = {
        lies: [w["reliability"] for w in results["witnesses"] if w["lies"] == lies] for lies in (True, False)
    }
    assert max(weights[True]) < min(weights[False])
    assert results["asks_saved"] > results["asks"] > 0
    assert_nothing_is_left(demo, tmp_path)


def test_ctrl_c_leaves_nothing_of_the_demo(tmp_path):
    with start_demo(tmp_path) as demo:
        while "peer processes" not in demo.stderr.readline():
            assert demo.poll() is None
        demo.send_signal(signal.SIGINT)
        _, errors = demo.communicate()
    assert "Traceback" not in errors
    assert_nothing_is_left(demo, tmp_path)
