"""From fields to columns, and from the config to tables."""

import pytest

from support import Exit

PRESERVE = {"column_case": "preserve"}


def test_new_columns_are_upper_cased_in_order_of_first_appearance(snowsink, db, method):
    records = [{"zeta": n, "userId": n} for n in range(40)]
    records += [{"名前": "a", "zeta": 40, "first name": "b", "住所": "c"}, {"é.1": 1, "select": 2}]
    snowsink.load(records, "--workers", 3, config={"input": {"page_bytes": 64}})
    assert list(db.columns()) == ["ZETA", "USERID", "名前", "FIRST NAME", "住所", "É.1", "SELECT"]
    assert db.select()[-2:] == [(40, None, "a", "b", "c", None, None), (*[None] * 5, 1, 2)]


def test_preserve_keeps_the_spelling(snowsink, db, method):
    snowsink.load([{"id": 1, "userId": 2}], **PRESERVE)
    snowsink.load([{"id": 3, "USERID": 4}], **PRESERVE)
    assert db.rows() == [{"id": 1, "userId": 2}, {"id": 3, "userId": 4}]


def test_a_field_matches_a_column_exactly_before_it_does_by_case(snowsink, db, method):
    db.sql('CREATE TABLE T ("id" NUMBER, "code" VARCHAR, "CODE" VARCHAR, "order" NUMBER)')
    snowsink.load([{"ID": 1, "CODE": "upper", "code": "lower", "Order": 2}])
    assert db.rows() == [{"id": 1, "code": "lower", "CODE": "upper", "order": 2}]
    snowsink.refuse([{"Code": "either"}]).names("Code")


@pytest.mark.parametrize(
    "records",
    [[{"code": "a", "Code": "b"}], [{"Code": "b", "code": "a"}]],
    ids=str,
)
def test_two_fields_for_one_column_are_both_named(snowsink, db, method, records):
    outcome = snowsink.refuse(records)
    assert "code" in outcome.error["message"] and "Code" in outcome.error["message"]
    assert db.tables() == []


@pytest.mark.parametrize("page_bytes", [1, 1000])
def test_records_may_differ_in_the_case_of_a_field(snowsink, db, method, page_bytes):
    records = [{"id": 1, "code": "a"}, {"id": 2, "Code": "b"}]
    snowsink.load(records, "--workers", 2, config={"input": {"page_bytes": page_bytes}})
    assert db.rows() == [{"ID": 1, "CODE": "a"}, {"ID": 2, "CODE": "b"}]


def test_names_that_snowflake_refuses_get_an_underscore(snowsink, db, method):
    fields = ["localtime", "current_date", "current_user"]
    for values in ("abc", "def"):
        record = {"id": 1} | dict(zip(fields, values, strict=True))
        outcome = snowsink.load([record], mode="upsert", key=["id"])
        assert outcome.table["renamed"] == {field: f"_{field.upper()}" for field in fields}
    assert db.rows() == [{"ID": 1, "_LOCALTIME": "d", "_CURRENT_DATE": "e", "_CURRENT_USER": "f"}]


@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "key": ["id"]}], ids=str)
def test_fields_may_be_named_like_the_loaders_own_aliases(snowsink, db, method, settings):
    names = ["id", "v", "value", "part", "s", "t", "index", "seq", "key", "id_i", "$1"]
    record = {name: n for n, name in enumerate(names)}
    snowsink.load([record, record | {"id": 1}], batch_size=1, **settings)
    assert db.select() == [(id, *range(1, len(names))) for id in (0, 1)]


@pytest.mark.parametrize("field", ["", "x" * 256], ids=["empty", "long"])
def test_a_field_that_cannot_be_a_column_is_refused(snowsink, db, field):
    snowsink.refuse([{"id": 1}, {"id": 2, field: 1}]).names("name", line=2)
    assert db.tables() == []


def test_table_names_follow_sql(snowsink, db):
    snowsink.load([{"id": 1}], table="events")
    snowsink.load([{"id": 2}], table='"events"')
    assert (db.select("*", "EVENTS"), db.select("*", '"events"')) == ([(1,)], [(2,)])


def test_an_account_that_folds_quoted_names_loads_twice_into_one_column(snowsink, standin, db):
    standin.sql("ALTER ACCOUNT SET QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE")
    for n in (1, 2):
        snowsink.load([{"id": 1, "userId": n}], table='"t"', mode="upsert", key=["id"], **PRESERVE)
    assert db.rows() == [{"ID": 1, "USERID": 2}]


def test_two_renames_to_one_column_are_refused(snowsink, db):
    outcome = snowsink.load([{"a": 1, "b": 2}], columns={"a": {"rename": "b"}}, expect=None)
    assert outcome.code in (Exit.BAD_DATA, Exit.CONFIG)
    assert db.tables() == []
