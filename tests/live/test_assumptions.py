"""What snowsink takes Snowflake to do, where the documentation is silent or only implies it.

These matter most with SNOWSINK_LIVE_CONFIG set. Without it they hold the stand-in to the same.
"""

import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest

from standin import SqlError, Timestamp
from support import Exit
from support.live import LiveAccount


@pytest.fixture
def api(db):
    """The SQL API, also on the stand-in."""
    return LiveAccount(db.config)


def literal(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def transaction(body):
    return "EXECUTE IMMEDIATE " + literal(
        "DECLARE stale EXCEPTION (-20001, 'moved'); BEGIN BEGIN TRANSACTION;"
        f" {body} COMMIT; EXCEPTION WHEN OTHER THEN ROLLBACK; RAISE; END"
    )


def compare_and_set(winner):
    return transaction(
        f"INSERT INTO T VALUES ({winner}); UPDATE MARK SET N = 1 WHERE N = 0;"
        " IF (SQLROWCOUNT <> 1) THEN RAISE stale; END IF;"
    )


@pytest.fixture
def mark(api):
    api.sql("CREATE TABLE T (ID NUMBER)")
    api.sql("CREATE TABLE MARK AS SELECT 0 AS N")


def test_an_exception_rolls_a_block_back_and_keeps_its_number_and_text(api, db, mark):
    api.sql(compare_and_set(1))
    with pytest.raises(SqlError) as raised:
        api.sql(compare_and_set(2))
    assert "20001" in raised.value.code and "moved" in raised.value.message
    assert db.select() == [(1,)]


def test_an_update_that_waited_for_the_lock_sees_the_winners_commit(api, db, mark):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(api.sql, compare_and_set(n)) for n in range(8)]
    assert db.select() == [(n,) for n, each in enumerate(attempts) if not each.exception()]
    assert len(db.select()) == 1


def test_a_retried_request_id_runs_a_block_once(api, db, mark):
    request_id, block = uuid.uuid4(), transaction("INSERT INTO T VALUES (1);")
    api.submit(block, f"?requestId={request_id}")
    api.submit(block, f"?requestId={request_id}&retry=true")
    assert db.select() == [(1,)]


def test_a_retry_that_overlaps_the_first_request_runs_it_once(api, db, mark):
    query = f"?requestId={uuid.uuid4()}"
    with ThreadPoolExecutor(2) as pool:
        for retry in ("", "&retry=true"):
            pool.submit(api.submit, transaction("INSERT INTO T VALUES (1);"), query + retry)
            time.sleep(0.1)  # Less than a warehouse takes for a transaction.
    assert db.select() == [(1,)]


def test_a_retry_of_a_request_that_never_arrived_runs(api, db, mark):
    api.submit("INSERT INTO T VALUES (1)", f"?requestId={uuid.uuid4()}&retry=true")
    assert db.select() == [(1,)]


def test_only_the_first_create_seeds_a_table_and_says_so(api, db):
    said = [api.sql(f"CREATE TABLE IF NOT EXISTS T AS SELECT {n} AS ID")[0][0] for n in (1, 2)]
    assert "successfully created" in said[0] and "already exists" in said[1]
    assert db.select() == [(1,)]


def test_one_alter_adds_only_the_missing_columns(api, db, mark):
    api.sql("ALTER TABLE T ADD COLUMN IF NOT EXISTS ID DATE, IF NOT EXISTS B DATE")
    assert db.columns() == {"ID": "NUMBER(38,0)", "B": "DATE"}


def test_show_tells_of_a_missing_table_by_its_code(api):
    with pytest.raises(SqlError) as raised:
        api.sql("SHOW COLUMNS IN TABLE NOWHERE")
    assert raised.value.code == "002003"


def test_show_gives_defaults_as_sql_and_marks_identity_collation_and_error_logging(api):
    api.sql(
        "CREATE TABLE T (A VARCHAR COLLATE 'en-ci', B VARCHAR DEFAULT 'it''s', C NUMBER IDENTITY)"
        " ERROR_LOGGING = TRUE"
    )
    a, b, c = api.records("SHOW COLUMNS IN TABLE T")
    assert json.loads(a["data_type"])["collation"] == "en-ci"
    assert api.sql(f"SELECT {b['default']}") == [("it's",)]
    assert c["autoincrement"] and not b["autoincrement"]
    (table,) = api.records("SHOW TABLES LIKE 'T'")
    assert table["error_logging"].upper() in ("ON", "TRUE", "Y")


def test_a_block_can_opt_out_of_error_logging(api, db):
    api.sql("CREATE TABLE T (ID NUMBER NOT NULL) ERROR_LOGGING = TRUE")
    opt_out = "ALTER SESSION SET OPT_OUT_ERROR_LOGGING = TRUE"
    block = f"BEGIN {opt_out}; INSERT INTO T VALUES (1), (NULL); END"
    with pytest.raises(SqlError, match="NULL"):
        api.sql(f"EXECUTE IMMEDIATE {literal(block)}")
    assert db.select() == []


@pytest.mark.parametrize("name", ["LOCALTIME", "CURRENT_DATE"])
def test_some_names_are_refused_even_in_quotes(api, name):
    with pytest.raises(SqlError):
        api.sql(f'CREATE TABLE T ("{name}" NUMBER)')


def test_max_by_returns_a_null_that_wins_and_skips_a_null_order(api):
    rows = "(VALUES ('a', 1), (NULL, 2), ('c', NULL)) AS R (V, O)"
    assert api.sql(f"SELECT MAX_BY(V, O), MAX_BY(V, IFF(O = 2, NULL, O)) FROM {rows}") == [
        (None, "a")
    ]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"""PARSE_JSON('{{"n":{"9" * 38}}}'):"n"::NUMBER(38,0)""", 10**38 - 1),
        ("PARSE_JSON('[98765432109876543.21]')", [Decimal("98765432109876543.21")]),
        ("""PARSE_JSON('{"n":null}'):"n"::NUMBER(38,0)""", None),
        ("""PARSE_JSON('{}'):"n"::VARCHAR""", None),
        ("""PARSE_JSON('{"s":""}'):"s"::VARCHAR""", ""),
        ("'0.30000000000000004'::FLOAT - 0.3::FLOAT > 0", True),
        ("'-inf'::FLOAT", float("-inf")),
        ("TO_TIMESTAMP_TZ(-1, 6)", Timestamp.parse("1969-12-31T23:59:59.999999Z")),
        ("TO_TIMESTAMP_NTZ('0001-01-01 00:00:00', 'AUTO')", Timestamp.parse("0001-01-01T00:00:00")),
        (
            "TO_TIMESTAMP_TZ('2025-01-01 00:00:00.123456789+05:30', 'AUTO')",
            Timestamp.parse("2025-01-01T00:00:00.123456789+05:30"),
        ),
    ],
)
def test_casts_are_exact(api, expression, expected):
    assert api.sql(f"SELECT {expression}") == [(expected,)]


def test_auto_overrides_the_sessions_input_format(api, db):
    api.sql("CREATE TABLE T (D DATE)")
    insert = "INSERT INTO T SELECT TO_DATE('2025-01-02', 'AUTO')"
    block = f"BEGIN ALTER SESSION SET DATE_INPUT_FORMAT = 'YYYY-DD-MM'; {insert}; END"
    api.sql(f"EXECUTE IMMEDIATE {literal(block)}")
    assert db.select() == [(date(2025, 1, 2),)]


# The rest need a staged file, which snowsink uploads.


def test_put_is_served_to_our_client_id_and_copy_reads_our_parquet(snowsink, db):
    records = [{"id": n, "kind": "ab"[n % 2], "price": Decimal(n) / 4} for n in range(2000)]
    snowsink.load(records, method="copy")
    assert db.select() == [tuple(record.values()) for record in records]


def test_a_field_that_a_parquet_file_lacks_reads_as_null(snowsink, db):
    # Enough for several files, of which only the last has the field.
    records = [{"id": n, "v": os.urandom(1 << 19).hex()} for n in range(40)] + [{"id": 40, "w": 1}]
    assert snowsink.load(records, method="copy").report["details"]["files"] > 1
    assert db.values("W") == [None] * 40 + [1]


def test_a_block_can_read_the_counts_of_a_copy(snowsink, db):
    paging = {"input": {"page_bytes": 16}}
    records = [{"id": n} for n in range(20)]
    snowsink.load(records, "--workers", 2, method="copy", mode="replace", config=paging)
    assert db.values("ID") == list(range(20))


def test_a_copy_is_rolled_back_with_its_transaction(snowsink, db):
    db.sql("CREATE TABLE A (ID NUMBER)")
    db.sql("CREATE TABLE B (PLACE GEOGRAPHY)")
    # Only Snowflake checks a shape, so this fails after the COPY into A.
    records = [{"to": "a", "id": 1}, {"to": "b", "place": "POINT(oops)"}]
    snowsink.load(records, method="copy", table="${! .to }", expect=Exit.FAILED)
    assert db.select("*", "A") == []


def test_a_megabyte_fits_a_bind_and_a_literal_in_a_block(snowsink, db):
    records = [{"id": n, "v": "x" * 900} for n in range(1000)]
    for mode in ("append", "replace"):
        snowsink.load(records, method="insert", mode=mode)
        assert db.sql("SELECT SUM(LENGTH(V)) FROM T") == [(900_000,)]


def test_describing_creating_and_tidying_need_no_warehouse(db):
    sink = {key: value for key, value in db.config["sink"].items() if key != "warehouse"}
    api = LiveAccount(db.config | {"sink": sink})
    assert api.sql("SELECT CURRENT_WAREHOUSE()") == [(None,)], "the user has a default warehouse"
    api.sql("CREATE TABLE T (ID NUMBER)")
    api.sql("ALTER TABLE T ADD COLUMN V VARCHAR")
    assert len(api.sql("SHOW COLUMNS IN TABLE T")) == len(api.sql("DESCRIBE TABLE T")) == 2
    assert api.sql("LIST '@~/snowsink/none/'") == api.sql("REMOVE '@~/snowsink/none/'") == []
    api.sql("DROP TABLE T")
