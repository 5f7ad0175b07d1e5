"""Tables that the user made: a value arrives exactly, or is refused."""

import json
import math
from datetime import date
from decimal import Decimal as D

import pytest

from standin import Time, Timestamp

at = Timestamp.parse

# Column type, JSON token, stored value.
FITS = [
    ("NUMBER(3,0)", "-999", -999),
    ("NUMBER(3,0)", "12.000", 12),
    ("NUMBER(3,0)", "1e2", 100),
    ("NUMBER(38,0)", f'"{"9" * 38}"', 10**38 - 1),
    ("NUMBER(5,2)", "999.99", D("999.99")),
    ("NUMBER(38,37)", "0." + "1" * 37, D("0." + "1" * 37)),
    ("FLOAT", "0.1", 0.1),
    ("FLOAT", str(2**53), 2.0**53),
    ("FLOAT", '"-Infinity"', -math.inf),
    ("BOOLEAN", "false", False),
    ("BOOLEAN", '"true"', True),
    ("VARCHAR", "12", "12"),
    ("VARCHAR", "1.50", "1.50"),
    ("VARCHAR", "true", "true"),
    ("VARCHAR", '"2025-01-01 00:00:00.10Z"', "2025-01-01 00:00:00.10Z"),
    ("VARCHAR", '{"a":1}', '{"a":1}'),
    ("VARCHAR(5)", '"ÅÄÖ名🙂"', "ÅÄÖ名🙂"),
    ("BINARY", '"00ff"', b"\x00\xff"),
    ("DATE", '"9999-12-31"', date(9999, 12, 31)),
    ("TIME", '"23:59:59.123456789"', Time.parse("23:59:59.123456789")),
    ("TIMESTAMP_NTZ", '"0001-01-01T00:00:00"', at("0001-01-01T00:00:00")),
    ("TIMESTAMP_NTZ", '"9999-12-31T23:59:59.999999"', at("9999-12-31T23:59:59.999999")),
    ("TIMESTAMP_NTZ", '"1969-12-31T23:59:59.5"', at("1969-12-31T23:59:59.5")),
    ("TIMESTAMP_NTZ", '"2025-03-09T02:30:00"', at("2025-03-09T02:30:00")),
    ("TIMESTAMP_NTZ", '"2025-07-01T12:00:00Z"', at("2025-07-01T12:00:00")),
    ("TIMESTAMP_NTZ", '"2025-07-01"', at("2025-07-01T00:00:00")),
    ("TIMESTAMP_NTZ(0)", '"2025-07-01T12:00:00.000"', at("2025-07-01T12:00:00")),
    ("TIMESTAMP_TZ", '"2025-07-01T12:00:00+02:00"', at("2025-07-01T12:00:00+02:00")),
    ("TIMESTAMP_TZ", '"2025-07-01T12:00:00.5Z"', at("2025-07-01T12:00:00.5Z")),
    ("VARIANT", '"{\\"a\\":1}"', '{"a":1}'),
    ("VARIANT", '"2025-01-01"', "2025-01-01"),
    ("VARIANT", "1.5", D("1.5")),
    ("OBJECT", '{"a":[null]}', {"a": [None]}),
    ("ARRAY", '[1,"a"]', [1, "a"]),
]
# Column type, JSON token.
MISFITS = [
    ("NUMBER(38,0)", "0.0475"),
    ("NUMBER(3,0)", "1000"),
    ("NUMBER(5,2)", "0.005"),
    ("NUMBER(10,2)", '"NaN"'),
    ("NUMBER(38,0)", '"A-1002"'),
    ("NUMBER(38,0)", '""'),
    ("NUMBER(38,0)", "true"),
    ("FLOAT", str(2**53 + 1)),
    ("FLOAT", "98765432109876543.21"),
    ("BOOLEAN", "2"),
    ("BOOLEAN", '"maybe"'),
    ("BINARY", '"xyz"'),
    ("DATE", '"2025-02-29"'),
    ("DATE", '"2025-01-01T10:00:00"'),
    ("DATE", "20250101"),
    ("TIME", '"24:00:01"'),
    ("TIME(0)", '"10:00:00.5"'),
    ("TIMESTAMP_NTZ(3)", '"2025-01-01T00:00:00.1234"'),
    ("TIMESTAMP_NTZ", '"infinity"'),
    ("TIMESTAMP_NTZ", '"0000-00-00 00:00:00"'),
    ("TIMESTAMP_NTZ", '"10000-01-01T00:00:00"'),
    ("TIMESTAMP_NTZ", '"1700000000"'),
    ("TIMESTAMP_LTZ", '"2025-01-01T00:00:00"'),
    ("OBJECT", "[1]"),
    ("ARRAY", "5"),
]
UNUSUAL_ACCOUNT = [
    "TIMEZONE = 'Asia/Kolkata'",
    "QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE",
    "DATE_INPUT_FORMAT = 'DD/MM/YYYY'",
    "TIME_INPUT_FORMAT = 'HH12.MI AM'",
    "TIMESTAMP_INPUT_FORMAT = 'DD/MM/YYYY HH24:MI'",
    "BINARY_INPUT_FORMAT = 'BASE64'",
]


def create(db, cases):
    columns = ", ".join(f"C{n} {kind}" for n, (kind, *_) in enumerate(cases))
    db.sql(f"CREATE TABLE T (ID NUMBER, {columns})")


def assert_every_value_fits(snowsink, db):
    create(db, FITS)
    members = ",".join(f'"c{n}":{token}' for n, (_, token, _) in enumerate(FITS))
    snowsink.load(f'{{"id":1,{members}}}\n{{"id":2}}\n')
    (_, *values), (_, *nulls) = db.select()
    assert [(*case[:2], value) for case, value in zip(FITS, values, strict=True)] == FITS
    assert nulls == [None] * len(FITS)


def test_every_column_type_takes_what_fits_exactly(snowsink, db, method):
    assert_every_value_fits(snowsink, db)


def test_the_accounts_parameters_change_nothing(snowsink, standin, db, method):
    for setting in UNUSUAL_ACCOUNT:
        standin.sql(f"ALTER ACCOUNT SET {setting}")
    assert_every_value_fits(snowsink, db)


@pytest.mark.parametrize(("kind", "token"), MISFITS)
def test_a_misfit_is_named_with_its_column_type_and_line(snowsink, db, kind, token):
    db.sql(f"CREATE TABLE T (ID NUMBER, RATE {kind})")
    outcome = snowsink.refuse(f'{{"id":1}}\n{{"id":2,"rate":{token}}}\n')
    outcome.names("RATE", kind, token.strip('"'), line=2)
    assert db.select() == []


def test_each_misfit_becomes_a_dead_letter(snowsink, db, method):
    create(db, MISFITS)
    lines = [f'{{"id":0,"c{n}":{token}}}\n' for n, (_, token) in enumerate(MISFITS)]
    outcome = snowsink.load("".join(lines) + '{"id":1}\n', "--dead-letters", "dead.jsonl")
    assert outcome.counts() == (len(lines) + 1, 1, len(lines))
    assert db.values("ID") == [1]


def test_a_misfit_names_the_settings_that_would_help(snowsink, db, method):
    snowsink.load([{"id": 1, "ref": 1001}])
    outcome = snowsink.refuse([{"id": 2, "ref": "A-1002"}])
    outcome.names("REF", "NUMBER", "A-1002", "on_type_conflict", line=1)
    assert "--dead-letters" in outcome.stderr
    assert db.select() == [(1, 1001)]


def test_a_local_timestamp_keeps_its_instant(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, V TIMESTAMP_LTZ)")
    moments = ["2025-07-01T12:00:00.123456789+02:00", "2025-07-01T12:00:00Z"]
    snowsink.load([{"id": n, "v": moment} for n, moment in enumerate(moments)])
    assert [value.nanos for value in db.values("V")] == [at(moment).nanos for moment in moments]


def test_geography_vector_and_structured_columns(snowsink, db, method):
    kinds = "G GEOGRAPHY, V VECTOR(FLOAT, 2), A ARRAY(NUMBER), M MAP(VARCHAR, NUMBER)"
    db.sql(f"CREATE TABLE T (ID NUMBER, {kinds})")
    snowsink.load([{"id": 1, "g": "POINT(10 59)", "v": [0.5, 2], "a": [1, 2], "m": {"k": 3}}])
    assert db.select("ID, G IS NULL, V, A, M") == [(1, False, [0.5, 2], [1, 2], {"k": 3})]


def test_nan_and_infinities_fit_a_float_alone(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, F FLOAT, N NUMBER(10,2))")
    snowsink.load("id,f,n\n1,NaN,1\n2,Infinity,2\n3,-Infinity,3\n", name="in.csv")
    snowsink.refuse("id,f,n\n4,1.0,NaN\n", name="in.csv").names("N", "NaN", line=2)
    assert list(map(str, db.values("F"))) == ["nan", "inf", "-inf"]


def test_a_missing_field_takes_the_default_and_a_null_does_not(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, CHANNEL VARCHAR DEFAULT 'it''s web', N NUMBER DEFAULT 7)")
    snowsink.load([{"id": 1}, {"id": 2, "channel": None}, {"id": 3, "channel": "app"}])
    assert db.select() == [(1, "it's web", 7), (2, None, 7), (3, "app", 7)]


def test_a_computed_column_is_left_to_snowflake(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, TWICE NUMBER AS (ID * 2))")
    snowsink.load([{"id": 1}])
    snowsink.load([{"id": 1}, {"id": 2}], mode="upsert", key=["id"])
    snowsink.refuse([{"id": 3, "twice": 7}]).names("TWICE", line=1)
    assert db.select() == [(1, 2), (2, 4)]


def test_an_identity_column_numbers_the_rows(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, SERIAL NUMBER AUTOINCREMENT NOT NULL)")
    snowsink.load([{"id": 1}, {"id": 2}])
    assert len(set(db.values("SERIAL")) - {None}) == 2


@pytest.mark.parametrize("record", [{"id": 2, "name": None}, {"id": 2}], ids=["null", "missing"])
def test_not_null_is_checked_before_the_load(snowsink, db, record):
    db.sql("CREATE TABLE T (ID NUMBER, NAME VARCHAR NOT NULL)")
    snowsink.refuse([{"id": 1, "name": "a"}, record]).names("NAME", "NULL", line=2)
    snowsink.refuse([record]).names("NAME", "NULL", line=1)
    assert db.select() == []


def test_every_rejected_row_is_accounted_for(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, NAME VARCHAR NOT NULL, QTY NUMBER(3,0))")
    values = [("a", 5), (None, 5), ("c", 1000), ("d", 6)]
    records = [{"id": n, "name": name, "qty": qty} for n, (name, qty) in enumerate(values, 1)]
    snowsink.refuse(records, evolve=False).names("NAME", line=2)
    assert db.select() == []

    assert snowsink.load(records, "--dead-letters", "dead.jsonl", evolve=False).counts() == (
        4,
        2,
        2,
    )
    assert db.select() == [(1, "a", 5), (4, "d", 6)]
    letters = (snowsink.directory / "dead.jsonl").read_text().splitlines()
    assert [json.loads(letter)["line"] for letter in letters] == [2, 3]
