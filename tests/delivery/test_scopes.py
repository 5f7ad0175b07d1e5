"""Exactly once: the fence, rival writers and killed loads."""

import os
import time
from random import Random

import pytest

from standin import faults
from support import Exit
from support.trouble import into, writes_table
from support.waiting import until

ROWS = 60
SCOPED = {"config": {"scope": "nightly", "batching": {"count": 20}}}
# For a longer run: SNOWSINK_TEST_KILLS=100 pytest tests/delivery -k killed
KILLS = int(os.environ.get("SNOWSINK_TEST_KILLS", 10))


@pytest.fixture
def source(snowsink):
    return snowsink.file("events.jsonl", [{"id": n} for n in range(ROWS)])


def assert_each_row_once(db, table="T"):
    assert db.values("ID", table) == list(range(ROWS))


def test_a_finished_load_run_again_loads_nothing(snowsink, db, method, source):
    assert snowsink.load(source, **SCOPED).report["commits"] == 3
    assert snowsink.load(source, **SCOPED).report["loaded"] == 0
    assert_each_row_once(db)


def test_a_second_writer_fences_the_first(snowsink, standin, db, method, source):
    hold = standin.inject(faults.Hold(), at=2, when=writes_table)
    first = snowsink.start(source, **SCOPED)
    hold.wait()
    assert snowsink.load(source, **SCOPED).report["loaded"] == 40
    hold.release()
    outcome = first.wait(Exit.FENCED)
    outcome.names("scope")
    assert outcome.report["loaded"] == 20
    assert_each_row_once(db)


def test_opening_a_scope_fences_even_before_the_rival_commits(snowsink, standin, db, source):
    holds, writers = [], []
    for _ in range(2):
        holds.append(standin.inject(faults.Hold(), when=writes_table))
        writers.append(snowsink.start(source, **SCOPED))
        holds[-1].wait()
    for hold, writer, code in zip(holds, writers, (Exit.FENCED, Exit.OK), strict=True):
        hold.release()
        writer.wait(code)
    assert_each_row_once(db)


def test_a_second_writer_waits_out_a_commit_in_flight(snowsink, standin, db, method, source):
    hold = standin.inject(faults.HoldStatement(containing=into()))
    first = snowsink.start(source, **SCOPED)
    hold.wait()
    first.process.kill()
    seen = len(standin.requests)
    second = snowsink.start(source, **SCOPED)
    until(lambda: any("UPDATE" in each.sql for each in standin.requests[seen:]))
    hold.release()
    assert second.wait().report["loaded"] == 40
    assert_each_row_once(db)


def test_a_killed_writers_commit_cannot_land_after_the_rerun(snowsink, standin, db, method, source):
    hold = standin.inject(faults.Hold(), when=writes_table)
    first = snowsink.start(source, **SCOPED)
    hold.wait()
    first.process.kill()
    snowsink.load(source, **SCOPED)
    hold.release()
    until(lambda: any(each.error and "UPDATE" in each.sql for each in standin.statements))
    standin.settle()
    assert_each_row_once(db)


def test_rivals_that_start_together_lose_and_double_nothing(snowsink, db, method, source):
    writers = [snowsink.start(source, **SCOPED) for _ in range(3)]
    codes = {writer.wait(expect=None).code for writer in writers}
    assert codes in ({Exit.OK}, {Exit.OK, Exit.FENCED})
    assert_each_row_once(db)


def test_a_look_at_the_scope_fences_nobody(snowsink, standin, db, source):
    hold = standin.inject(faults.Hold(), at=2, when=writes_table)
    running = snowsink.start(source, **SCOPED)
    hold.wait()
    config = snowsink.configure(table="T", **SCOPED)
    snowsink.run("position", "--config", config)
    snowsink.run("doctor", "--config", config)
    snowsink.run("load", source, "--dry-run", "--config", config)
    hold.release()
    running.wait()
    assert_each_row_once(db)


def test_a_scope_is_refused_for_another_destination(snowsink, db, source):
    snowsink.load(source, **SCOPED)
    snowsink.load(source, table="other", expect=Exit.CONFIG, **SCOPED).names("scope", "T")
    assert "OTHER" not in db.tables()


@pytest.mark.parametrize("recreated", [False, True])
def test_a_scope_notices_that_its_table_was_dropped(snowsink, db, source, recreated):
    snowsink.load(source, **SCOPED)
    db.sql("DROP TABLE T")
    if recreated:
        db.sql("CREATE TABLE T (ID NUMBER)")
    snowsink.load(source, expect=Exit.CONFIG, **SCOPED).names("reset")


def test_a_ledger_does_not_outlive_its_watermark(snowsink, db):
    files = [snowsink.file(f"{n}.jsonl", [{"id": n}]) for n in (1, 2)]
    for _ in range(2):
        for table in db.tables():
            if "LEDGER" not in table:
                db.sql(f"DROP TABLE {table}")
        for file in files:
            snowsink.load(file, "--scope", "s")
        assert db.values("ID") == [1, 2]


def test_a_watermark_of_a_later_version_is_left_alone(snowsink, db, source):
    snowsink.load(source, **SCOPED)
    (watermark,) = (name for name in db.tables() if name.startswith("_SNOWSINK_SCOPE_"))
    db.sql(f"UPDATE {watermark} SET VERSION = 2")
    before = db.rows(watermark)
    snowsink.load(source, expect=Exit.CONFIG, **SCOPED).names("version")
    assert db.rows(watermark) == before


def test_killed_loads_resume_where_they_committed(snowsink, standin, db, source):
    rng, kills, finished = Random(9), 0, 0
    while kills < KILLS:
        table = f"T{finished}"
        options = {
            "config": {"scope": table, "batching": {"count": rng.randint(7, 20)}},
            "table": table,
        }
        while True:
            moment = len(standin.requests) + rng.randint(1, 20)
            running = snowsink.start(source, method=rng.choice(["insert", "copy"]), **options)
            process = running.process
            until(lambda p=process, n=moment: len(standin.requests) >= n or p.poll() is not None)
            time.sleep(rng.random() * 0.02)
            process.kill()
            if running.wait(expect=None).code == Exit.OK:
                break
            assert process.returncode == -9, running.wait(expect=None)
            kills += 1
        standin.settle()
        assert_each_row_once(db, table)
        finished += 1
