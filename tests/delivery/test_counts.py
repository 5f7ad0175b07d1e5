"""Success means that Snowflake's counts match what was sent. Here Snowflake drops a row."""

import pytest

from standin import faults
from support import Exit
from support.trouble import leftovers

RECORDS = [{"id": n} for n in range(1, 7)]


@pytest.fixture(autouse=True)
def table(db):
    db.sql("CREATE TABLE T (ID NUMBER)")
    db.sql("INSERT INTO T VALUES (0)")


def loads_rows(request):
    return any(words in request.sql for words in ("FLATTEN", "COPY INTO"))


def test_a_lone_statement_that_falls_short_is_reported_as_partly_loaded(snowsink, standin, method):
    standin.inject(faults.ShortLoad(rows=1), when=loads_rows)
    snowsink.load(RECORDS, expect=Exit.UNKNOWN).names("5", "6")


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "replace"},
        {"mode": "upsert", "key": ["id"], "batch_size": 3},
        {"mode": "delete", "key": ["id"], "batch_size": 3},
        {"config": {"scope": "nightly"}},
    ],
    ids=str,
)
def test_a_transaction_that_falls_short_lands_nothing(snowsink, standin, db, method, settings):
    standin.inject(faults.ShortLoad(rows=1), when=loads_rows, times=None)
    snowsink.load([{"id": 0}, *RECORDS], expect=Exit.FAILED, **settings)
    assert db.select() == [(0,)]
    assert leftovers(standin) == []


def test_a_scope_keeps_its_position_when_the_rows_fall_short(snowsink, standin, db, method):
    stream = {"scope": "stream", "input": {"position_field": "id"}}
    standin.inject(faults.ShortLoad(rows=1), when=loads_rows)
    snowsink.start(None, config=stream).wait(Exit.FAILED, stdin=RECORDS)
    assert db.select() == [(0,)]
    snowsink.start(None, config=stream).wait(stdin=RECORDS)
    assert db.values("ID") == list(range(7))


def test_a_work_table_that_falls_short_lands_nothing(snowsink, standin, db):
    standin.inject(faults.ShortLoad(rows=1), when=loads_rows)
    snowsink.load(RECORDS, method="insert", batch_size=3, expect=Exit.FAILED)
    assert db.select() == [(0,)]


def test_a_table_that_logs_errors_cannot_take_a_part_of_the_rows(snowsink, standin, db):
    db.sql("CREATE TABLE LOGGED (ID NUMBER) ERROR_LOGGING = TRUE")
    standin.inject(faults.ShortLoad(rows=1), when=loads_rows)
    snowsink.load(RECORDS, table="logged", method="insert", expect=Exit.FAILED)
    assert db.select("*", "LOGGED") == []


def test_an_upload_that_is_damaged_on_its_way_is_never_loaded(snowsink, standin, db):
    standin.inject(faults.CorruptUpload(), when=lambda each: each.kind == "upload", times=None)
    snowsink.load(RECORDS, method="copy", expect=Exit.FAILED)
    assert db.select() == [(0,)]
    assert not any(each.kind == "COPY" for each in standin.statements)
