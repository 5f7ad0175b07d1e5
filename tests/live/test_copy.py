"""What PUT and COPY are taken to do, where the documentation is silent."""

import os
from datetime import date
from decimal import Decimal

import pytest

from standin import SqlError, Timestamp
from support import Exit
from support.live import transaction

COPY = "COPY INTO T FROM (SELECT $1:id::NUMBER FROM @S) FILE_FORMAT = (TYPE = JSON)"


@pytest.fixture
def staged(snowsink, db):
    """Three rows in two files of the stage S, and an empty table for them."""
    db.sql("CREATE TABLE T (ID NUMBER)")
    for records in ([{"id": 1}, {"id": 2}], [{"id": 3}]):
        snowsink.load(records, method="files", table=None, stage="@S", path="in")


def test_put_is_served_to_our_client_id_and_copy_reads_our_parquet(snowsink, db):
    records = [{"id": n, "kind": "ab"[n % 2], "price": Decimal(n) / 4} for n in range(2000)]
    snowsink.load(records, method="copy")
    assert db.select() == [tuple(record.values()) for record in records]


@pytest.mark.parametrize("scale", [0, 1, 5, 9])
def test_copy_reads_numbers_of_each_width_that_we_write(snowsink, db, scale):
    bounds = [0, 99, 100, 9999, 10**4, 10**6 - 1, 10**6, 10**9 - 1, 10**9, 2**31 - 1, 2**31, 2**32]
    records = [
        {"id": n} | {f"c{bound}": Decimal(sign * bound).scaleb(-scale) for bound in bounds}
        for n, sign in enumerate([1, -1, 0])
    ]
    text = "".join(
        "{" + ",".join(f'"{name}":{Decimal(value):f}' for name, value in record.items()) + "}\n"
        for record in records
    )
    snowsink.load(text, method="copy")
    assert db.select() == [tuple(record.values()) for record in records]


def test_one_put_serves_many_files_and_a_field_that_one_lacks_reads_as_null(snowsink, db):
    # Enough for several files, of which only the last has the field.
    records = [{"id": n, "v": os.urandom(1 << 19).hex()} for n in range(40)] + [{"id": 40, "w": 1}]
    assert snowsink.load(records, method="copy").report["details"]["files"] > 1
    assert db.values("W") == [None] * 40 + [1]


def test_copy_allows_each_cast_and_changes_no_value(snowsink, db):
    moment = "2025-01-02T03:04:05.123456789+05:30"
    columns = {
        "NUMBER(38,2)": (Decimal("9" * 36 + ".01"),) * 2,
        "FLOAT": (0.30000000000000004,) * 2,
        "BOOLEAN": (False, False),
        "BINARY": ("00ff", b"\x00\xff"),
        "DATE": ("0001-01-01", date.min),
        "TIMESTAMP_TZ": (moment, Timestamp.parse(moment)),
        "OBJECT": ({"a": [1]},) * 2,
        "VARIANT": ("text",) * 2,
    }
    db.sql(f"CREATE TABLE T ({', '.join(f'C{n} {kind}' for n, kind in enumerate(columns))})")
    given, expected = zip(*columns.values(), strict=True)
    snowsink.load([{f"c{n}": value for n, value in enumerate(given)}], method="copy")
    assert db.select() == [expected]


def test_copy_takes_no_text_for_null(snowsink, db):
    texts = ["\\N", "", " a ", "NULL"]
    snowsink.load([{"id": at, "s": text} for at, text in enumerate(texts)], method="copy")
    assert db.values("S") == texts


def test_copy_tells_an_absent_field_from_a_null_and_a_delete(snowsink, db):
    snowsink.load([{"id": n, "v": "old"} for n in (1, 2, 3)])
    changes = [{"op": "u", "id": 1}, {"op": "u", "id": 2, "v": None}, {"op": "d", "id": 3}]
    changes.append({"op": "c", "id": 4, "v": "new"})
    snowsink.load(changes, method="copy", mode="cdc", key=["id"], op_field="op", partial=True)
    assert db.select("ID, V") == [(1, "old"), (2, None), (4, "new")]


def test_a_block_can_read_the_counts_of_a_copy(api, db, staged):
    count = "SELECT COALESCE(SUM($4), 0) INTO :loaded FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()));"
    api.sql(transaction(f"{COPY}; {count} INSERT INTO T VALUES (:loaded * 10);"))
    assert db.select() == [(1,), (2,), (3,), (30,)]


def test_a_copy_that_is_repeated_loads_and_counts_nothing(api, db, staged):
    counts = [sum(row.get("rows_loaded", 0) for row in api.records(COPY)) for _ in range(2)]
    assert (counts, len(db.rows())) == ([3, 0], 3)


def test_force_loads_the_files_of_a_copy_that_was_rolled_back(api, db, staged):
    with pytest.raises(SqlError, match="moved"):
        api.sql(transaction(f"{COPY} FORCE = TRUE; RAISE stale;"))
    assert db.rows() == []
    api.sql(transaction(f"{COPY} FORCE = TRUE;"))
    assert len(db.rows()) == 3


def test_a_commit_of_several_files_passes_its_own_count_check(snowsink, db):
    paging = {"input": {"page_bytes": 16}}
    records = [{"id": n} for n in range(20)]
    snowsink.load(records, "--workers", 2, method="copy", mode="replace", config=paging)
    assert db.values("ID") == list(range(20))


def test_a_copy_is_rolled_back_when_a_later_statement_fails(snowsink, db):
    db.sql("CREATE TABLE A (ID NUMBER)")
    db.sql("CREATE TABLE B (PLACE GEOGRAPHY)")
    # Only Snowflake checks a shape, so this fails after the COPY into A.
    records = [{"to": "a", "id": 1}, {"to": "b", "place": "POINT(oops)"}]
    snowsink.load(records, method="copy", table="${! .to }", expect=Exit.FAILED)
    assert db.select("*", "A") == []
