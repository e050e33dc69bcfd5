import sqlite3
from contextlib import closing

import troth
from tests.faults.floods import CHEATS, REGULARS, flood
from tests.support import eventually, record
from troth.home import Home


def test_one_off_subjects_push_nothing_out_and_shut_nobody_out(peers):
    after = flood(peers, 5000, "[limits]\nsubjects = 5000\nrecommendations = 5000\nasks_per_second = 50")
    assert after.most_subjects <= 5000
    assert after.megabytes[-1] - after.megabytes[4] < 8
    assert 0 < after.asks_a_second < 200
    assert (after.regulars_kept, after.cheats_still_denied) == (len(REGULARS), len(CHEATS))
    assert after.override_kept
    assert after.newcomers_admitted == 1


def test_one_off_subjects_do_not_fill_the_disk(peers):
    peer = peers.embed(limits={"subjects": 200}, log={"outcomes": 100})
    record(peer, "regular", "good", 20)
    peer.record_many(troth.Outcome(f"one-off-{number}", "good") for number in range(5000))

    def rows():
        with closing(sqlite3.connect(Home(peers.home("peer")).store)) as store:
            return store.execute(
                "SELECT (SELECT count(*) FROM log) + (SELECT count(*) FROM totals)"
            ).fetchone()[0]

    eventually(lambda: rows() <= 100 + 3 * 200)
    peer.close()
    Home(peers.home("peer")).checkpoint.unlink()
    assert peers.embed().check("regular").outcomes == 20
