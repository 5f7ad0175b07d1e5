"""`replace`: the old rows or the new, in the same table."""

import pytest

from standin import faults
from support import Exit
from support.trouble import writes_table

OLD = [(1, "a"), (2, "b")]


@pytest.fixture(autouse=True)
def filled(snowsink, db):
    snowsink.config["sink"]["mode"] = "replace"
    db.sql("CREATE TABLE T (ID NUMBER, V VARCHAR)")
    db.sql("INSERT INTO T VALUES (1, 'a'), (2, 'b')")


def test_it_replaces_the_rows_and_adds_columns(snowsink, db, method):
    snowsink.load([{"id": n, "w": n} for n in (3, 4, 5)], batch_size=2)
    assert db.select() == [(3, None, 3), (4, None, 4), (5, None, 5)]


def test_it_creates_a_missing_table(snowsink, db):
    snowsink.load([{"id": 3}], table="fresh")
    assert db.rows("FRESH") == [{"ID": 3}]


def test_the_table_keeps_its_settings_grants_and_identity(snowsink, db, method):
    db.sql(
        "CREATE TABLE SALES (ID NUMBER NOT NULL, AMOUNT NUMBER(12,2),"
        " CHANNEL VARCHAR DEFAULT 'web') CLUSTER BY (ID) COMMENT = 'ask finance first'"
    )
    db.sql("GRANT SELECT ON TABLE SALES TO ROLE PUBLIC")

    def settings():
        (table,) = db.sql("SHOW TABLES LIKE 'SALES'")
        return (
            table[:7],
            db.sql("SHOW COLUMNS IN TABLE SALES"),
            db.sql("SHOW GRANTS ON TABLE SALES"),
        )

    before = settings()
    assert "ask finance first" in before[0]
    snowsink.load([{"id": 1, "amount": 1.5}], table="sales")
    snowsink.load([{"id": 2, "amount": 2.5}], table="sales")
    assert db.select("*", "SALES") == [(2, 2.5, "web")]
    assert settings() == before


def test_a_reader_sees_the_old_rows_until_the_commit(snowsink, standin, db, method):
    hold = standin.inject(faults.HoldStatement(containing="COMMIT"), when=writes_table)
    running = snowsink.start([{"id": 3, "v": "c"}])
    hold.wait()
    assert db.select() == OLD
    hold.release()
    running.wait()
    assert db.select() == [(3, "c")]


def test_a_failed_statement_leaves_the_old_rows(snowsink, standin, db, method):
    standin.inject(faults.FailStatement(containing=f"{method.upper()} "), when=writes_table)
    snowsink.load([{"id": 3}], expect=Exit.FAILED)
    assert db.select() == OLD


def test_a_bad_record_leaves_the_old_rows_even_with_dead_letters(snowsink, db, method):
    data = '{"id":3}\n{"id":"x"}\n'
    snowsink.refuse(data)
    outcome = snowsink.load(data, "--dead-letters", "dead.jsonl", expect=None)
    assert outcome.code in (Exit.BAD_DATA, Exit.CONFIG)
    assert db.select() == OLD


@pytest.mark.parametrize(("name", "data"), [("in.csv", "id,v\n"), ("in.jsonl", "")])
def test_empty_input_empties_the_table_only_on_request(snowsink, db, method, name, data):
    outcome = snowsink.load(data, name=name, expect=None)
    assert outcome.code in (Exit.BAD_DATA, Exit.CONFIG)
    outcome.names("allow-empty")
    assert db.select() == OLD

    snowsink.load(data, "--allow-empty", name=name)
    assert (list(db.columns()), db.select()) == (["ID", "V"], [])


@pytest.mark.parametrize("flags", [["--follow"], ["--set", "batching.count=1"]], ids=str)
def test_it_needs_one_finite_commit(snowsink, db, flags):
    snowsink.start(None, *flags).wait(Exit.CONFIG)
    assert db.select() == OLD
