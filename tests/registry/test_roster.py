"""The contract that both of the registry's databases keep."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest
import sqlalchemy as sa

from troth.errors import InvalidInput, StoreError, Unauthorized
from troth.network.records import MAX_SEQUENCE
from troth_registry.roster import Entry, Roster

LEASE = 30


@pytest.fixture
def roster(database):
    with Roster(database) as opened:
        yield opened


def join(roster, member, now=100, *, token=None, record=b"record", sequence=0, reachable=True):
    """With no token, as on an open registry."""
    entry = Entry(member, record, sequence, now + LEASE)
    return roster.renew(entry, now, reachable=reachable, token=token or "", open_to_all=token is None)


def ids(entries):
    return sorted(entry.id for entry in entries)


def together(jobs):
    """Each job's error, or None, when all start at one moment."""
    barrier = Barrier(len(jobs))

    def run(job):
        barrier.wait()
        job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.exception() for future in [pool.submit(run, job) for job in jobs]]


def test_a_token_admits_as_many_as_it_says_until_it_expires(roster):
    token = roster.issue_token(100, 60, uses=2)
    with pytest.raises(Unauthorized, match="expired"):
        join(roster, "late", 160, token=token)
    for member in ("first", "first", "second"):
        join(roster, member, token=f" {token}\n")
    for wrong, cause in ((token, "used up"), ("guess\0", "unknown"), ("", "needs a join token")):
        with pytest.raises(Unauthorized, match=cause):
            join(roster, "third", token=wrong)
    assert ids(roster.everyone()) == ["first", "second"]


def test_membership_outlives_the_token_the_lease_and_a_restart(database):
    with Roster(database) as roster:
        join(roster, "member", token=roster.issue_token(100, 60, uses=1))
    with Roster(database) as roster:
        assert roster.find(["member", "nobody"], 5, 1e9) == [Entry("member", b"record", 0, 130)]
        join(roster, "member", 1e9 + 0.25, token="", record=b"\0moved\xff")
        assert roster.find([], 5, 1e9) == [Entry("member", b"\0moved\xff", 0, 1e9 + 30.25)]


def test_an_older_record_neither_replaces_a_newer_one_nor_renews_its_lease(roster):
    join(roster, "member", record=b"older", sequence=MAX_SEQUENCE - 1)
    assert join(roster, "member", record=b"newer", sequence=MAX_SEQUENCE) is None
    assert join(roster, "member", 120, record=b"older", sequence=MAX_SEQUENCE - 1) == b"newer"
    assert roster.everyone() == [Entry("member", b"newer", MAX_SEQUENCE, 130)]


def test_only_a_newer_token_lets_a_removed_member_back(roster):
    older = roster.issue_token(100, 600, uses=9)
    join(roster, "member", token=older)
    roster.remove("member", 110)
    assert roster.find(["member"], 5, 111) == roster.everyone() == []
    for token in (older, None):
        with pytest.raises(Unauthorized, match="removed"):
            join(roster, "member", 111, token=token)
    with pytest.raises(InvalidInput, match="not a member"):
        roster.remove("member", 112)
    join(roster, "member", 121, token=roster.issue_token(120, 600, uses=1))
    assert ids(roster.find([], 5, 122)) == ["member"]


def test_samples_reach_every_live_member_that_answers_and_no_other(roster):
    living = [f"live-{number}" for number in range(8)]
    for number in range(40):
        join(roster, f"dead-{number}", now=0)
    join(roster, "only-asks", reachable=False)
    seen = set()
    for _ in range(30):
        for member in living:
            join(roster, member)
        sample = ids(roster.find([], 6, 101))
        seen.update(sample)
    assert sorted(seen) == living
    roster.find([], 64, 101)
    assert len(roster.find([], 6, 101)) == 6  # the dead have been cleared away


@pytest.fixture
def replicas(database):
    with ExitStack() as stack:
        yield [stack.enter_context(Roster(database)) for _ in range(4)]


def test_replicas_cannot_overspend_a_token(replicas):
    for turn in range(10):
        token = replicas[0].issue_token(100, 60, uses=2)
        errors = together(
            [lambda r=r, m=f"{turn}-{n}", t=token: join(r, m, token=t) for n, r in enumerate(replicas)]
        )
        assert sorted(type(error).__name__ for error in errors) == ["NoneType"] * 2 + ["Unauthorized"] * 2
    assert len(replicas[0].everyone()) == 20


@pytest.mark.parametrize("uses", [1, 2])
def test_replicas_admitting_one_member_all_succeed_and_spend_one_use(replicas, uses):
    for turn in range(10):
        token = replicas[0].issue_token(100, 60, uses=uses)
        assert not any(together([lambda r=r, m=f"{turn}", t=token: join(r, m, token=t) for r in replicas]))
        if uses == 2:
            join(replicas[0], f"another-{turn}", token=token)


def test_every_statement_of_a_refresh_uses_an_index(roster):
    """So its cost cannot grow with membership. benchmarks/registry.py times it."""
    engine, statements = roster._database, []
    token = roster.issue_token(100, 60, uses=1)
    join(roster, "lapsed", now=0)

    def note(_connection, _cursor, statement, parameters, *_):
        if "members" in statement or "tokens" in statement:
            statements.append((statement, parameters))

    sa.event.listen(engine, "before_cursor_execute", note)
    join(roster, "member", token=token)
    roster.find(["member", "other"], 8, 101)
    sa.event.remove(engine, "before_cursor_execute", note)

    assert len(statements) >= 7
    with engine.connect() as connection:
        explain = "EXPLAIN QUERY PLAN"
        if engine.dialect.name == "postgresql":
            explain = "EXPLAIN"
            connection.exec_driver_sql("SET enable_seqscan = off")  # it still scans where no index serves
        for statement, parameters in statements:
            plan = str(connection.exec_driver_sql(f"{explain} {statement}", parameters).all())
            assert "SCAN " not in plan
            assert "Seq Scan" not in plan


def test_a_database_from_a_newer_version_is_refused(roster, database):
    with roster._database.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer version"):
        Roster(database)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://postgres:{secret}@{address}/postgres",
        "postgresql://postgres:a@{secret}@{address}/postgres",
        "postgresql://postgres:a/{secret}?b#c@{address}/postgres",
        "postgresql://postgres@{address}/postgres?password={secret}",
        "postgresql://postgres:{secret}@{address}/postgres?colour=red",
        "postgresql://postgres:{secret}/postgres",
        "postgresql://postgres:{secret}@127.0.0.1:port/postgres",
        "mysql://postgres:{secret}@{address}/postgres",
        "host=127.0.0.1 password={secret}",
    ],
)
def test_no_error_shows_the_password(postgres, url):
    with pytest.raises((InvalidInput, StoreError)) as refusal:
        Roster(url.format(secret="hunter2", address=postgres.address))
    assert "hunter2" not in str(refusal.value)
