"""The log is indexed in blocks. Look-ups must span them, and must not read the whole log."""

import sqlalchemy as sa

import troth
from tests.support import eventually, record
from troth.engine.events import Observed, PriorSet
from troth.store import folding, forgiveness, history
from troth.store.log import Log
from troth.store.rows import Entry
from troth.store.tables import BLOCK_BITS


def fill_a_block(peer):
    for _ in range(2):
        peer.record_many([troth.Outcome("filler", "own_fault")] * (2**BLOCK_BITS // 2))


def test_history_forgiveness_and_ids_span_blocks(peers):
    peer = peers.embed()
    for number in range(3):
        peer.record("s", "bad", id=f"bad-{number}")
        peer.record("s", "good", id=f"good-{number}")
        fill_a_block(peer)
    newest_first = [f"{kind}-{number}" for number in (2, 1, 0) for kind in ("good", "bad")]
    assert [outcome.id for outcome in peer.history("s").outcomes] == newest_first
    assert [outcome.id for outcome in peer.history("s", limit=3).outcomes] == newest_first[:3]
    assert peer.record("s", "bad", id="bad-0").duplicates == 1
    assert peer.forgive("s").outcomes == 3
    assert (peer.explain("s").own.good, peer.explain("s").own.bad) == (3, 0)


def test_outcomes_are_found_in_a_block_that_is_partly_folded(peers):
    peer = peers.embed(log={"outcomes": 6})
    fill_a_block(peer)
    record(peer, "folded", "good", 1)
    record(peer, "s", "bad", 6)
    eventually(lambda: not peer.history("folded").outcomes)
    assert len(peer.history("s").outcomes) == 6


def test_a_look_up_reads_few_rows_of_a_long_log(tmp_path):
    log = Log(tmp_path / "store.db")
    others = [Entry(Observed(0.0, "c", f"other-{number}", 1.0), 0.0) for number in range(40_000)]
    priors = [Entry(PriorSet(0.0, "c", f"other-{number}", 0.5), 0.0) for number in range(20_000)]
    log.append([*priors, *others, Entry(Observed(0.0, "c", "s", 0.0), 0.0)])
    folding.fold(log, 19_999)
    steps = []

    def count_steps(connection, *_):
        connection.connection.set_progress_handler(lambda: steps.append(1), 100)

    sa.event.listen(sa.Engine, "before_cursor_execute", count_steps)
    try:
        assert len(history.latest_outcomes(log, "s", "c", 10)) == 1
        assert len(forgiveness.forgive(log, [("c", "s"), ("c", "t")], lambda _: True, whole=False)) == 1
        folding.fold(log, 20_000)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", count_steps)
        log.close()
    assert 0 < len(steps) < 100  # reading every row would take thousands
