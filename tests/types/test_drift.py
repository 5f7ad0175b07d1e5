"""Records that no longer fit their table."""

from decimal import Decimal as D
from itertools import count

import pytest

from standin import faults
from support import Exit
from support.generate import INTEGER, TEXT
from support.trouble import LASTING, end, writes_table

WIDEN = {"on_type_conflict": "widen"}


def test_a_new_field_adds_a_nullable_column(snowsink, db, method):
    snowsink.load([{"id": 1}])
    outcome = snowsink.load([{"id": 2, "b": "x"}, {"id": 3, "a": 5}])
    assert outcome.table["columns_added"] == ["B", "A"]
    assert db.select() == [(1, None, None), (2, "x", None), (3, None, 5)]


def test_text_is_lengthened_by_characters_and_never_cut(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, LABEL VARCHAR(5))")
    snowsink.load([{"id": 1, "label": "ÅÄÖÜÉ"}])
    assert db.columns()["LABEL"] == "VARCHAR(5)"

    longer = [{"id": 2, "label": "a dozen long"}]
    snowsink.refuse(longer, evolve=False).names("LABEL", "VARCHAR(5)", line=1)
    assert "LABEL" in str(snowsink.load(longer).table["columns_changed"])
    assert db.values("LABEL") == ["ÅÄÖÜÉ", "a dozen long"]


def test_without_evolve_a_new_field_is_a_bad_record(snowsink, db, method):
    snowsink.load([{"id": 1}])
    records = [{"id": 2}, {"id": 3, "extra": 1}]
    snowsink.refuse(records, evolve=False).names("extra", "evolve", line=2)
    assert snowsink.load(records, "--dead-letters", "dead.jsonl", evolve=False).counts() == (
        2,
        1,
        1,
    )
    assert db.rows() == [{"ID": 1}, {"ID": 2}]


def test_a_column_added_by_a_commit_that_fails_is_reported(snowsink, standin, db):
    snowsink.load([{"id": 1}])
    standin.inject(faults.FailStatement(containing="INSERT"), when=writes_table)
    outcome = snowsink.load([{"id": 2, "extra": 1}], expect=Exit.FAILED)
    assert db.rows() == [{"ID": 1, "EXTRA": None}]
    assert "EXTRA" in outcome.stdout


@pytest.mark.parametrize(
    ("kind", "old", "new", "widened"),
    [
        ("NUMBER(38,0)", 3, D("0.0475"), [3, D("0.0475")]),
        ("NUMBER(3,0)", 999, 1000, [999, 1000]),
        ("NUMBER(5,2)", D("1.25"), D("1234.125"), [D("1.25"), D("1234.125")]),
        ("DATE", "2025-01-02", "soon", ["2025-01-02", "soon"]),
        ("BOOLEAN", True, [1], [True, [1]]),
        ("NUMBER(38,0)", 1001, "A-1002", [1001, "A-1002"]),
    ],
    ids=str,
)
def test_widen_keeps_old_and_new_values(snowsink, db, method, kind, old, new, widened):
    db.sql(f"CREATE TABLE T (ID NUMBER, V {kind})")
    snowsink.load([{"id": 1, "v": old}, {"id": 2}])
    outcome = snowsink.load([{"id": 3, "v": new}], **WIDEN)
    assert db.values("V") == [widened[0], None, widened[1]]
    assert outcome.table["columns_changed"]


def test_widen_keeps_the_old_column_under_another_name(snowsink, db):
    snowsink.load([{"id": 1, "v": 3}])
    snowsink.load([{"id": 2, "v": 0.5}], **WIDEN)
    (kept,) = db.columns().keys() - {"ID", "V"}
    assert (db.columns()[kept], db.values(f'"{kept}"')) == (INTEGER, [3, None])


def test_widen_loses_no_digit_of_the_stored_values(snowsink, db):
    snowsink.load([{"id": 1, "v": 10**38 - 1}])
    loaded = snowsink.load([{"id": 2, "v": 0.5}], expect=None, **WIDEN).code == Exit.OK
    assert [D(value) for value in db.values("V")] == [10**38 - 1, *[D("0.5")] * loaded]


def test_widen_refuses_a_key(snowsink, db):
    snowsink.load([{"id": 1}])
    snowsink.refuse([{"id": "a"}], mode="upsert", key=["id"], **WIDEN).names("ID", "key")
    assert db.columns() == {"ID": INTEGER}


@pytest.mark.parametrize("trouble", ["outage", "no more replies", "lands after exit"])
def test_widen_resumes_after_trouble_at_each_request(snowsink, standin, db, trouble):
    settings = {"mode": "upsert", "key": ["id"], **WIDEN}
    for at in count(1):
        standin.reset()
        db.sql("CREATE TABLE T (ID NUMBER, V NUMBER NOT NULL)")
        db.sql("INSERT INTO T VALUES (1, 3)")
        orders = LASTING[trouble](standin, at)
        snowsink.load([{"id": 2, "v": 0.5}], expect=None, **settings)
        end(standin, orders)
        if not orders[0].hits:
            break
        snowsink.load([{"id": 2, "v": 0.5}], **settings)
        assert db.values("V") == [3, 0.5], f"trouble at request {at}"
        assert len(db.columns()) == 3, f"trouble at request {at}"
    assert at > 5


def rival_adds(snowsink, standin, before, ours, theirs):
    """Our load has seen the table, and is about to change it, when theirs runs."""
    hold = standin.inject(faults.Hold(), when=lambda request: before in request.sql)
    running = snowsink.start([{"id": 2, "v": ours}], name="ours.jsonl")
    hold.wait()
    snowsink.load([{"id": 1, "v": theirs}])
    hold.release()
    return running


@pytest.fixture(params=["CREATE TABLE", "ADD COLUMN"])
def ddl(request, db):
    if request.param == "ADD COLUMN":
        db.sql("CREATE TABLE T (ID NUMBER)")
    return request.param


def test_two_loads_can_add_one_column_at_once(snowsink, standin, db, method, ddl):
    rival_adds(snowsink, standin, ddl, ours=7, theirs="x").wait()
    assert (db.columns()["V"], db.values("V")) == (TEXT, ["x", "7"])


def test_a_rivals_narrower_column_rounds_nothing(snowsink, standin, db, method, ddl):
    rival_adds(snowsink, standin, ddl, ours=0.5, theirs=7).wait(Exit.BAD_DATA).names("V", "0.5")
    assert db.values("V") == [7]


@pytest.mark.parametrize("kind", ["ARRAY(NUMBER(38,0))", "VECTOR(FLOAT, 1)"])
def test_widen_rounds_nothing_inside_a_value(snowsink, db, kind):
    db.sql(f"CREATE TABLE T (V {kind})")
    snowsink.refuse([{"v": [16777217.5]}], **WIDEN).names("V", line=1)


def test_a_widened_float_stays_a_number(snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER, V FLOAT)")
    snowsink.load("id,v\n1,1.5\n2,abc\n", name="in.csv", **WIDEN)
    assert db.values("V") == [1.5, "abc"]
