"""Folding, export, import, backup and restore."""

import csv
import io
import random
import time

import pytest

import troth
from tests.support import eventually, record, run
from troth.home import Home

AWKWARD = [
    "=1+1",
    "@cmd",
    "-5",
    "'quoted",
    " padded ",
    "a,b;c\td",
    'say "hi"',
    "two\nlines",
    "\x1b[2J",
    "nœud",
    "007",
]
SHORT_LOG = {"outcomes": 50}


def fill(peer, seed=1):
    rng = random.Random(seed)
    subjects = [*AWKWARD, "2001:db8::1", "subject"]
    for _ in range(4):
        peer.record_many(
            troth.Outcome(
                rng.choice(subjects),
                rng.choice(["good", "good", "bad", 0.25, 1 / 3, 1e-7, "unreachable", "own_fault"]),
                rng.choice(["default", "=relay"]),
                rng.choice([1, 1, 2.5]),
            )
            for _ in range(150)
        )


def own_evidence(peer):
    found = {}
    for decision in peer.subjects(limit=10_000).subjects:
        own = peer.explain(decision.subject, decision.context).own
        found[decision.context, decision.subject] = (
            decision.outcomes,
            round(own.good, 6),
            round(own.bad, 6),
            own.recent,
        )
    return found


def await_folding(peer, subject="marker"):
    """Push everything so far past the horizon."""
    peer.record(subject, "own_fault")
    record(peer, "filler", "own_fault", SHORT_LOG["outcomes"] + 1)
    eventually(lambda: not peer.history(subject).outcomes)


def cli(peers, name, *arguments, **options):
    result = run(*arguments, "--home", peers.home(name), **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_folding_keeps_evidence_and_standing_orders_even_without_the_checkpoint(peers):
    peer = peers.embed(log=SHORT_LOG)
    peer.deny("banned")
    peer.allow("lifted")
    peer.remove_override("lifted")
    peer.block("b" * 32)
    fill(peer)
    peer.forgive("subject")
    expected = own_evidence(peer)
    await_folding(peer)
    assert peer.history("subject").outcomes == []
    assert own_evidence(peer) == expected
    peer.close()

    Home(peers.home("peer")).checkpoint.unlink()
    peer = peers.embed(log=SHORT_LOG)
    assert own_evidence(peer) == expected
    assert [override.subject for override in peer.overrides().overrides] == ["banned"]
    assert all(witness.blocked for witness in peer.witnesses().witnesses)
    assert peer.witnesses().witnesses


def test_the_horizon_counts_from_the_recording_not_from_the_outcomes_date(peers):
    peer = peers.embed(log={"horizon": "2s"})
    peer.record("node", "good", id="old", time=time.time() - 1000 * 86400)
    assert peer.record("node", "good", id="old").duplicates == 1
    peer.record("later", "good")
    eventually(lambda: not peer.history("node").outcomes)
    assert peer.check("node").outcomes == 1


def test_a_full_pardon_reaches_folded_marks(peers):
    peer = peers.embed(log=SHORT_LOG)
    record(peer, "node", "good", 4)
    record(peer, "node", "bad", 20)
    await_folding(peer)
    assert peer.forgive(since="1h").outcomes == 0
    assert peer.forgive("node").outcomes == 20
    assert (peer.check("node").allow, peer.explain("node").own.good) == (True, 4)


@pytest.mark.parametrize("folded", [False, True])
def test_export_then_import_gives_the_same_evidence_once(peers, tmp_path, folded):
    old, new = peers.embed("old", log=SHORT_LOG if folded else {}), peers.embed("new")
    fill(old)
    old.forgive("subject")
    if folded:
        await_folding(old)
    record(old, "007", "bad", 3)
    cli(peers, "old", "export", tmp_path / "own.csv")
    expected = own_evidence(old)
    for home in ("new", "new", "old"):
        cli(peers, home, "import", tmp_path / "own.csv")
    assert own_evidence(new) == own_evidence(old) == expected

    rows = list(csv.DictReader(io.StringIO(cli(peers, "old", "export"))))
    assert any(row["totals"] for row in rows) == folded
    assert not any(cell.startswith(("=", "@", "+")) for row in rows for cell in row.values())


def test_imported_totals_add_to_those_held(peers):
    one, other = peers.embed("one", log=SHORT_LOG), peers.embed("other", log=SHORT_LOG)
    for peer, outcome in ((one, "good"), (other, "bad")):
        record(peer, "node", outcome, 7)
        await_folding(peer)
    totals = other.export().totals
    assert [one.import_totals(totals).recorded for _ in range(2)] == [1, 0]
    own = one.explain("node").own
    assert (own.good, own.bad, own.recent) == (7, 7, [1] * 7 + [0] * 7)


def test_a_hand_made_file_counts_once_in_time_order_and_repeated_rows_all_count(peers):
    peer = peers.embed()
    text = "Ratings\n\nTime;Subject;Outcome\n2026-03-02;a;BAD\n2026-03-01;a;good\n2026-03-01;a;good\n"
    assert "Imported 3 rows." in cli(peers, "peer", "import", "-", input=text)
    assert "Imported 1 row, and skipped 3" in cli(
        peers, "peer", "import", "-", input=text + "2026-03-03;a;0,5\n"
    )
    assert peer.explain("a").own.recent == [1, 1, 0, 0.5]


def test_undated_files_that_share_a_row_are_not_taken_for_repeats(peers):
    peer = peers.embed()
    for text in ("a,good\nb,good\n", "a,good\nc,good\n", "a,good\nc,good\n"):
        cli(peers, "peer", "import", "-", "--context", "files", input=text)
    assert [peer.check(subject, "files").outcomes for subject in "abc"] == [2, 1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subject,outcome\na,good\nb,superb\n", "line 3"),
        ("subject,outcome,time\na,bad,45365.5\nb,good,45366\n", "spreadsheet's count of days"),
        ("subject,outcome,time\na,bad,20240314\nb,good,20240315\n", "YYYYMMDD"),
        ("subject,outcome\na,5\nb,1\n", "--scale"),
        ("subject,outcome,context\na,good,default\nb,good,typo\n", "'typo' is not listed"),
        ("observer,subject,outcome\nme,a,good\nyou,a,bad\n", "--observer"),
        ("subject,outcome,totals\na,good,\nb,0.5,[1]\n", "totals of 'b'"),
    ],
)
def test_a_bad_file_stores_nothing(peers, text, cause):
    peer = peers.embed(toml="[contexts.default]")
    result = run("import", "-", "--home", peers.home("peer"), input=text)
    assert result.returncode == 2
    assert cause in result.stderr
    assert peer.status().subjects == 0


def spoil(store, how):
    content = bytearray(store.read_bytes())
    middle = len(content) // 8192 * 4096
    content[middle : middle + 4096] = random.Random(1).randbytes(4096)
    store.write_bytes(
        {"a page": content, "cut short": content[:middle], "emptied": b"", "text": b"hello" * 999}[how]
    )


@pytest.mark.parametrize("how", ["a page", "cut short", "emptied", "text"])
def test_a_damaged_store_is_refused_untouched_and_a_backup_restores_it(peers, tmp_path, how):
    peer, store = peers.embed(), Home(peers.home("peer")).store
    fill(peer)
    peer.deny("banned")
    expected = own_evidence(peer)
    cli(peers, "peer", "backup", tmp_path / "backup")
    record(peer, "after the backup", "good")
    peer.close()

    spoil(store, how)
    damaged = store.read_bytes()
    with pytest.raises(troth.StoreError, match=r"is damaged .* `troth restore FILE`"):
        peers.embed()
    assert store.read_bytes() == damaged

    cli(peers, "peer", "restore", tmp_path / "backup")
    restored = peers.embed()
    assert own_evidence(restored) == expected
    assert (restored.id, restored.check("banned").allow) == (peer.id, False)
    assert next(store.parent.glob("store.db.replaced-*[0-9]")).read_bytes() == damaged


def test_backup_and_restore_destroy_nothing(peers, tmp_path):
    peer, home = peers.embed(), Home(peers.home("peer"))
    record(peer, "node", "good")
    cli(peers, "peer", "backup", tmp_path / "backup")

    def refusal(*arguments):
        result = run(*arguments, "--home", home.path)
        assert result.returncode == 2
        return result.stderr

    assert "not a backup" in refusal("backup", home.key)
    assert "the store itself" in refusal("backup", home.store)
    assert "in use" in refusal("restore", tmp_path / "backup")
    peer.close()
    assert "not a store" in refusal("restore", home.key)
    assert peers.embed().check("node").outcomes == 1
