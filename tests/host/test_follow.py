"""Batching, endless input and signals."""

import signal

import pytest

from standin import faults
from support import Exit, jsonl
from support.trouble import writes_table
from support.waiting import until


def ids(*numbers):
    return [{"id": n} for n in numbers]


@pytest.fixture
def table(db):
    db.sql("CREATE TABLE T (ID NUMBER(38,0))")


def stop(running, expect, which=signal.SIGTERM):
    """Stdin stays open until the process has gone, so that only the signal can end it."""
    running.process.send_signal(which)
    running.process.wait(60)
    return running.wait(expect)


@pytest.mark.parametrize(
    ("batching", "commits"),
    [
        ({"count": 3}, 3),
        ({"count": 4}, 2),
        ({"byte_size": len(jsonl(ids(1, 2)))}, 4),
        ({"check": ".id == 2 or .id == 3"}, 3),
        ({"count": 4, "check": ".id == 2"}, 3),
    ],
)
@pytest.mark.parametrize("page_bytes", [20, 1000])
def test_batching_cuts_at_the_record(snowsink, db, batching, commits, page_bytes):
    config = {"batching": batching, "input": {"page_bytes": page_bytes}}
    assert snowsink.load(ids(*range(8)), config=config).report["commits"] == commits
    assert db.values("ID") == list(range(8))


def test_csv_is_cut_by_the_size_of_its_input(snowsink, db):
    snowsink.config["batching"] = {"byte_size": 200}
    outcome = snowsink.load("id,n\n" + "1,2\n" * 100, name="x.csv")
    assert (outcome.report["commits"], len(db.rows())) == (2, 100)


def test_the_period_commits_while_stdin_is_quiet(snowsink, db, table):
    running = snowsink.start(None, "--follow", config={"batching": {"period": "50ms"}})
    running.send('{"id":1}\n{"id"')
    until(lambda: db.values("ID") == [1])
    running.send(":2}\n")
    until(lambda: db.values("ID") == [1, 2])
    assert running.wait().report["commits"] == 2


def test_csv_is_followed_row_by_row(snowsink, db, table):
    running = snowsink.start(None, "--follow", "--format", "csv", config={"batching": {"count": 1}})
    for text, rows in (("id\n1\n", [1]), ("2\n", [1, 2])):
        running.send(text)
        until(lambda rows=rows: db.values("ID") == rows)
    running.wait()


@pytest.mark.parametrize("which", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_commits_what_was_followed(snowsink, db, table, which):
    running = snowsink.start(None, "--follow", config={"batching": {"count": 2}})
    running.send(ids(1, 2, 3))
    until(lambda: db.values("ID") == [1, 2])
    assert stop(running, Exit.OK, which).counts() == (3, 3, 0)
    assert db.values("ID") == [1, 2, 3]


def test_a_signal_aborts_one_commit_and_cleans_up(snowsink, standin, db, table):
    hold = standin.inject(faults.Hold(), when=lambda request: request.kind == "upload")
    running = snowsink.start(ids(1), method="copy")
    hold.wait()
    assert stop(running, Exit.INTERRUPTED, signal.SIGINT).report["status"] == "interrupted"
    assert (db.values("ID"), standin.staged_files()) == ([], [])


def test_a_signal_aborts_while_stdin_is_quiet(snowsink, standin, db, table):
    running = snowsink.start(None, config={"input": {"page_bytes": 10}})
    running.send(ids(*range(10_000)))
    until(lambda: standin.requests)
    stop(running, Exit.INTERRUPTED)
    assert db.values("ID") == []


def test_a_failed_commit_ends_a_quiet_run(snowsink, standin, db, table):
    running = snowsink.start(None, "--follow", config={"batching": {"count": 1}})
    running.send(ids(1))
    until(lambda: db.values("ID") == [1])
    standin.inject(faults.FailStatement(containing="INSERT"), when=writes_table)
    running.send(ids(2))
    running.process.wait(60)
    assert running.wait(Exit.FAILED).report["loaded"] == 1


@pytest.mark.parametrize("scope", [(), ("--scope", "s")])
def test_a_folder_is_followed_as_files_come_grow_and_rotate(snowsink, db, table, scope):
    log = snowsink.file("in/b.jsonl", ids(1))
    running = snowsink.start(log.parent, "--follow", *scope, config={"batching": {"count": 1}})
    until(lambda: db.values("ID") == [1])
    with log.open("a") as file:
        file.write(jsonl(ids(2)))
    until(lambda: db.values("ID") == [1, 2])
    log.rename(log.with_name("b.jsonl.1"))
    snowsink.file("in/b.jsonl", ids(3))
    snowsink.file("in/a.jsonl", ids(4))
    until(lambda: db.values("ID") == [1, 2, 3, 4])
    assert stop(running, Exit.OK).report["loaded"] == 4


def test_the_next_commit_is_staged_while_one_runs_and_no_further(snowsink, standin, db, table):
    hold = standin.inject(faults.Hold(), at=2, when=writes_table)
    running = snowsink.start(ids(*range(6)), config={"batching": {"count": 1}}, method="copy")
    hold.wait()
    until(lambda: len(standin.uploads) == 3)
    assert db.values("ID") == [0]
    hold.release()
    running.wait()
    assert db.values("ID") == list(range(6))


def test_appends_run_side_by_side_up_to_max_in_flight(snowsink, standin, db, table):
    hold = standin.inject(faults.Hold(), at=2, when=writes_table)
    running = snowsink.start(ids(*range(5)), config={"batching": {"count": 1}}, max_in_flight=2)
    hold.wait()
    until(lambda: len(db.values("ID")) == 4)
    hold.release()
    assert running.wait().report["loaded"] == 5


@pytest.mark.parametrize("what", ["token", "session", "master", "stage"])
def test_a_run_outlives_its_credentials(snowsink, standin, db, table, what):
    running = snowsink.start(None, "--follow", config={"batching": {"count": 1}}, method="copy")
    for count in (1, 2, 3):
        running.send(ids(count))
        until(lambda count=count: len(db.values("ID")) == count)
        # A new token that also expired at once, during the clean-up, would rightly be refused.
        until(lambda: not standin.staged_files())
        standin.expire(what)
    running.wait()


@pytest.mark.parametrize("arguments", [("--follow",), ("--set", "batching.count=5")])
def test_replace_cannot_be_cut_into_commits(snowsink, standin, arguments):
    snowsink.load(ids(1), *arguments, mode="replace", expect=Exit.CONFIG).names("one commit")
    assert standin.requests == []


def test_a_dry_run_that_is_stopped_speaks_of_no_commit(snowsink):
    running = snowsink.start(None, "--dry-run", config={"batching": {"count": 2}})
    # More than a pipe holds, so the reader has started by the time that it is sent.
    running.send([{"v": "a" * 1000}] * 3000)
    running.process.send_signal(signal.SIGINT)
    stderr = stop(running, Exit.INTERRUPTED).stderr
    assert "may still land" not in stderr and "has been committed" not in stderr
