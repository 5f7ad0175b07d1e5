"""Debezium's envelopes and encodings."""

import base64
import json
from datetime import date
from decimal import Decimal as D
from random import Random

import pytest

from standin import Time, Timestamp
from support import jsonl
from support.generate import INTEGER
from support.inputs import DEBEZIUM, UNAVAILABLE, event, with_schema

at, clock = Timestamp.parse, Time.parse
ID = {"type": "int32", "optional": False}


def encoded(data):
    return base64.b64encode(data).decode()


def unscaled(number):
    return encoded(number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True))


def named(kind, name, **rest):
    prefix = "org.apache.kafka.connect.data." if name[0].isupper() else "io.debezium."
    return {"type": kind, "name": prefix + name, **rest}


def decimal(precision, scale):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
    return named("bytes", "Decimal", parameters=parameters)


VARIABLE = [{"type": "int32", "field": "scale"}, {"type": "bytes", "field": "value"}]
ZONED = "2025-01-01T10:00:00.123456+02:00"
# Connect schema, the value as it is sent, the value as it is stored.
ENCODINGS = {
    "small": ({"type": "int16"}, -5, -5),
    "double": ({"type": "double"}, 0.1, 0.1),
    "flag": ({"type": "boolean"}, True, True),
    "text": ({"type": "string"}, "2025-01-01", "2025-01-01"),
    "bytes": ({"type": "bytes"}, encoded(b"\x00\xff"), b"\x00\xff"),
    "list": ({"type": "array", "items": {"type": "int32"}}, [1, 2], [1, 2]),
    "wide": (decimal(38, 3), unscaled(-(10**38) + 1), D("-" + "9" * 35 + ".999")),
    "variable": (
        named("struct", "data.VariableScaleDecimal", fields=VARIABLE),
        {"scale": 4, "value": unscaled(12345)},
        D("1.2345"),
    ),
    "json": (named("string", "data.Json"), '{"a": [1]}', {"a": [1]}),
    "day": (named("int32", "time.Date"), -1, date(1969, 12, 31)),
    "connect_day": (named("int32", "Date"), 1, date(1970, 1, 2)),
    "time_ms": (named("int32", "time.Time"), 1500, clock("00:00:01.5")),
    "time_us": (named("int64", "time.MicroTime"), 1, clock("00:00:00.000001")),
    "time_ns": (named("int64", "time.NanoTime"), 1, clock("00:00:00.000000001")),
    "at_ms": (named("int64", "time.Timestamp"), -1, at("1969-12-31T23:59:59.999")),
    "connect_at": (named("int64", "Timestamp"), 1, at("1970-01-01T00:00:00.001")),
    "at_us": (named("int64", "time.MicroTimestamp"), 1, at("1970-01-01T00:00:00.000001")),
    "at_ns": (named("int64", "time.NanoTimestamp"), 1, at("1970-01-01T00:00:00.000000001")),
    "zoned": (named("string", "time.ZonedTimestamp"), ZONED, at(ZONED)),
}


@pytest.fixture(autouse=True)
def cdc(snowsink):
    snowsink.config["sink"] |= {"mode": "cdc", "key": ["id"]}


def test_the_schema_block_decodes_each_value(snowsink, db, method):
    schemas, sent, stored = ({name: each[n] for name, each in ENCODINGS.items()} for n in range(3))
    rows = [{"id": 1} | sent, {"id": 2} | dict.fromkeys(sent)]
    snowsink.load([with_schema(event("r", row), id=ID, **schemas) for row in rows], *DEBEZIUM)
    found = [{name.lower(): value for name, value in row.items()} for row in db.rows()]
    assert found == [{"id": 1} | stored, rows[1]]


def test_decimals_keep_their_sign_and_scale(snowsink, db, method):
    cents = [123456, -5, 128, 0, -129]
    rows = [{"id": n, "price": unscaled(each)} for n, each in enumerate(cents)]
    snowsink.load(
        [with_schema(event("c", r), id=ID, price=decimal(10, 2)) for r in rows], *DEBEZIUM
    )
    assert db.columns()["PRICE"] == "NUMBER(10,2)"
    assert db.values("PRICE") == [D(each) / 100 for each in cents]


def test_a_newly_required_field_becomes_a_nullable_column(snowsink, db, method):
    snowsink.load([with_schema(event("c", {"id": 1}), id=ID)], *DEBEZIUM)
    snowsink.load([with_schema(event("c", {"id": 2, "qty": 7}), id=ID, qty=ID)], *DEBEZIUM)
    assert (db.columns()["QTY"], db.select()) == (INTEGER, [(1, None), (2, 7)])


def test_the_schema_may_change_within_a_page(snowsink, db):
    row = {"v": unscaled(15)}
    changes = [with_schema(event("c", {"id": n} | row), id=ID, v=decimal(10, n)) for n in (1, 2)]
    snowsink.load(changes, *DEBEZIUM)
    assert db.values("V") == [D("1.5"), D("0.15")]


def test_placeholders_of_bytes_and_json_keep_the_value(snowsink, db, method):
    schemas = {"id": ID, "blob": {"type": "bytes"}, "doc": named("string", "data.Json")}
    first = {"id": 1, "blob": encoded(b"\x01"), "doc": "[1]"}
    second = {"id": 1, "blob": encoded(UNAVAILABLE.encode()), "doc": UNAVAILABLE}
    snowsink.load([with_schema(event("c", first), **schemas)], *DEBEZIUM)
    snowsink.load([with_schema(event("u", second), **schemas)], *DEBEZIUM)
    assert db.select() == [(1, b"\x01", [1])]


def test_placeholders_are_seen_among_values_that_look_like_them(snowsink, db):
    stored = {"text": "a few words " * 9, "map": {"key": "more words " * 9}}
    kept = {"text": UNAVAILABLE, "map": {UNAVAILABLE: UNAVAILABLE}}
    snowsink.load([event("c", {"id": 1} | stored)], *DEBEZIUM)
    snowsink.load([event("c", {"id": 2} | stored), event("u", {"id": 1} | kept)], *DEBEZIUM)
    assert db.select() == [(n, *stored.values()) for n in (1, 2)]


def test_an_envelope_may_be_spelled_anew_on_each_line(snowsink, db):
    random = Random(8)

    def respelled(members):
        extra = [("note", '{"op": "d"}'), ("ts_us", 1), ("x" * 40, None)][: random.randrange(4)]
        members = [*members.items(), *extra]
        return dict(random.sample(members, len(members)) if random.random() < 0.3 else members)

    lines, rows = [], {}
    for nth in range(600):
        op, row = random.choice("cud"), {"id": random.randrange(40), "n": nth}
        change = event(op, row, lsn=nth)
        change = respelled(change | {"source": respelled(change["source"])})
        change = {"payload": change} if random.random() < 0.2 else change
        separators = random.choice([(",", ":"), (",", ":"), (", ", ": "), (" , ", " :  ")])
        lines.append(json.dumps(change, separators=separators))
        rows[row["id"]] = None if op == "d" else nth
    snowsink.load("\n".join(lines), *DEBEZIUM)
    assert db.select() == sorted(row for row in rows.items() if row[1] is not None)


def test_tombstones_are_skipped_and_counted(snowsink, db):
    data = jsonl([event("c", {"id": 1}), None, {"schema": None, "payload": None}])
    outcome = snowsink.load(data, *DEBEZIUM)
    assert (outcome.report["loaded"], outcome.report["skipped"]) == (1, 2)
    assert db.select() == [(1,)]


def test_without_a_schema_an_encoded_value_is_an_error(snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER, PRICE NUMBER(10,2), DAY DATE)")
    for field, value in {"price": unscaled(123456), "day": 20000}.items():
        snowsink.refuse([event("c", {"id": 1, field: value})], *DEBEZIUM).names(field, line=1)
    assert db.select() == []


def test_without_a_schema_a_declaration_decodes(snowsink, db):
    columns = {
        "price": {"type": "NUMBER(10,2)", "format": "base64"},
        "at": {"epoch": "microseconds"},
    }
    row = {"id": 1, "price": unscaled(123456), "at": 1}
    snowsink.load([event("c", row)], *DEBEZIUM, columns=columns)
    ((_, price, moment),) = db.select()
    assert (price, moment.nanos) == (D("1234.56"), 1000)


def test_a_variable_scale_decimal_is_never_stored_as_base64(snowsink, db):
    change = event("c", {"id": 1, "v": {"scale": 2, "value": unscaled(150)}})
    if snowsink.load([change], *DEBEZIUM, expect=None).code:
        assert db.tables() == []
    else:
        assert db.values("V") == [D("1.5")]


@pytest.mark.parametrize(
    ("bad", "word"),
    [
        (event("x", {"id": 2}), "op"),
        (event("c"), "after"),
        (event("d"), "before"),
        (event("c", {"id": None}), "key"),
        ({"id": 2}, "op"),
        (with_schema(event("c", {"id": 2, "v": "*"}), id=ID, v=decimal(10, 2)), "base64"),
    ],
    ids=["operation", "no after", "no before", "null key", "no envelope", "bad base64"],
)
def test_a_broken_event_is_a_bad_record(snowsink, db, bad, word):
    changes = [event("c", {"id": 1}), bad]
    snowsink.refuse(changes, *DEBEZIUM).names(word, line=2)
    assert snowsink.load(changes, *DEBEZIUM, "--dead-letters", "dead.jsonl").counts() == (2, 1, 1)
    assert db.select("ID") == [(1,)]


def test_a_json_document_that_is_null_is_not_a_missing_one(snowsink, db):
    rows = [{"id": 1, "doc": "null"}, {"id": 2, "doc": None}]
    events = [with_schema(event("c", row), id=ID, doc=named("string", "data.Json")) for row in rows]
    snowsink.load(events, *DEBEZIUM, mode="cdc", key=["id"])
    assert db.select("ID, DOC IS NULL") == [(1, False), (2, True)]
