"""`--dry-run` reads everything and changes nothing."""

from support import Exit

RECORDS = [{"id": 1, "price": 2.5, "ref": 10}, {"id": 2, "price": 3, "ref": "A-1"}]


def changed_nothing(standin):
    return not standin.uploads and {each.kind for each in standin.statements} <= {"SHOW"}


def test_it_shows_the_columns_the_ddl_and_the_load(snowsink, standin, method):
    shown = snowsink.load(RECORDS, "--dry-run", as_json=False).stdout
    for words in (
        "CREATE TABLE",
        '"PRICE" NUMBER(38,9)',
        '"REF" VARIANT',
        f"{method.upper()} INTO",
    ):
        assert words in shown
    assert "fractions" in shown and "several kinds" in shown
    assert changed_nothing(standin)


def test_it_shows_what_an_existing_table_would_gain(snowsink, standin, db):
    db.sql("CREATE TABLE T (ID NUMBER)")
    shown = snowsink.load(RECORDS, "--dry-run", mode="upsert", key=["id"], as_json=False).stdout
    assert "ADD COLUMN" in shown and "MERGE INTO" in shown
    assert changed_nothing(standin)


def test_it_finds_a_bad_value_on_the_last_line(snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER)")
    records = [{"id": n} for n in range(5000)] + [{"id": 0.5}]
    outcome = snowsink.refuse(records, "--dry-run", config={"input": {"page_bytes": 4096}})
    outcome.names("ID", "0.5", line=5001)


def test_it_needs_no_connection(snowsink):
    shown = snowsink.run("load", snowsink.file("orders.jsonl", RECORDS), "--dry-run").stdout
    assert "CREATE TABLE" in shown and '"ORDERS"' in shown and '"PRICE" NUMBER(38,9)' in shown
    snowsink.run("load", snowsink.file("bad.jsonl", "{"), "--dry-run", expect=Exit.BAD_DATA)


def test_it_opens_no_scope(snowsink, standin):
    snowsink.load(RECORDS, "--dry-run", "--scope", "nightly", as_json=False)
    assert standin.tables() == []
