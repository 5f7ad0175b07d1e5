"""Each Arrow type, and the column that it becomes."""

import math
from datetime import date
from decimal import Decimal as D

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from standin import Time, Timestamp
from support import Exit
from support.generate import INTEGER, TEXT
from support.inputs import arrow, parquet

BINARY = "BINARY(8388608)"
POINT = pa.struct([("x", pa.int32()), ("Label", pa.string())])
at, clock = Timestamp.parse, Time.parse


def same(kind, column, value):
    return kind, value, column, value


# Arrow type, value, Snowflake type, stored value.
TYPES = [
    same(pa.bool_(), "BOOLEAN", True),
    same(pa.int8(), INTEGER, -128),
    same(pa.int16(), INTEGER, -32768),
    same(pa.int32(), INTEGER, -(2**31)),
    same(pa.int64(), INTEGER, -(2**63)),
    same(pa.uint8(), INTEGER, 255),
    same(pa.uint16(), INTEGER, 65535),
    same(pa.uint32(), INTEGER, 2**32 - 1),
    same(pa.uint64(), INTEGER, 2**64 - 1),
    same(pa.float16(), "FLOAT", 1.5),
    same(pa.float32(), "FLOAT", 0.15625),
    same(pa.float64(), "FLOAT", 0.1 + 0.2),
    same(pa.float64(), "FLOAT", -math.inf),
    same(pa.decimal32(5, 2), "NUMBER(5,2)", D("-999.99")),
    same(pa.decimal64(18, 4), "NUMBER(18,4)", D("12345678901234.5678")),
    same(pa.decimal128(38, 10), "NUMBER(38,10)", D("9" * 28 + "." + "9" * 10)),
    same(pa.decimal256(20, 2), "NUMBER(20,2)", D("0.05")),
    (pa.decimal256(50, 2), D("1" * 48 + ".25"), TEXT, "1" * 48 + ".25"),
    same(pa.string(), TEXT, "2025-01-01"),
    same(pa.large_string(), TEXT, "007"),
    same(pa.string_view(), TEXT, "longer than twelve bytes: 名前"),
    same(pa.dictionary(pa.int16(), pa.string()), TEXT, ""),
    same(pa.dictionary(pa.int32(), pa.int64()), INTEGER, 5),
    same(pa.binary(), BINARY, b"\x00\xff"),
    same(pa.large_binary(), BINARY, b""),
    same(pa.binary_view(), BINARY, bytes(range(20))),
    same(pa.binary(3), BINARY, b"abc"),
    same(pa.date32(), "DATE", date(1, 1, 1)),
    same(pa.date64(), "DATE", date(9999, 12, 31)),
    (pa.time32("s"), 3723, "TIME(6)", clock("01:02:03")),
    (pa.time32("ms"), 500, "TIME(6)", clock("00:00:00.5")),
    (pa.time64("us"), 86_399_999_999, "TIME(6)", clock("23:59:59.999999")),
    (pa.time64("ns"), 1, "TIME(9)", clock("00:00:00.000000001")),
    (pa.timestamp("s"), 253_402_300_799, "TIMESTAMP_NTZ(6)", at("9999-12-31T23:59:59")),
    (pa.timestamp("ms"), -1, "TIMESTAMP_NTZ(6)", at("1969-12-31T23:59:59.999")),
    (pa.timestamp("us"), 1, "TIMESTAMP_NTZ(6)", at("1970-01-01T00:00:00.000001")),
    (pa.timestamp("ns"), -1, "TIMESTAMP_NTZ(9)", at("1969-12-31T23:59:59.999999999")),
    (pa.timestamp("ms", "UTC"), 1500, "TIMESTAMP_TZ(6)", at("1970-01-01T00:00:01.5Z")),
    (pa.timestamp("ns", "+05:30"), 1, "TIMESTAMP_TZ(9)", at("1970-01-01T05:30:00.000000001+05:30")),
    (pa.timestamp("us", "Europe/Oslo"), 0, "TIMESTAMP_TZ(6)", at("1970-01-01T01:00:00+01:00")),
    same(pa.list_(pa.int64()), "VARIANT", [2**63 - 1, None]),
    same(pa.large_list(pa.string()), "VARIANT", ['"', "\n"]),
    same(pa.list_(pa.float64(), 2), "VARIANT", [0.5, -2.0]),
    same(pa.list_(pa.decimal128(30, 2)), "VARIANT", [D("98765432109876543.21")]),
    same(POINT, "VARIANT", {"x": 1, "Label": None}),
    same(pa.list_(POINT), "VARIANT", [{"x": 1, "Label": "a"}]),
    (pa.list_(pa.date32()), [date(2025, 1, 2)], "VARIANT", ["2025-01-02"]),
    (pa.map_(pa.string(), pa.int8()), [("a", 1)], "VARIANT", {"a": 1}),
    (pa.json_(), '{"a": [1]}', "VARIANT", {"a": [1]}),
    (pa.uuid(), bytes(range(16)), TEXT, "00010203-0405-0607-0809-0a0b0c0d0e0f"),
]
NOT_IN_PARQUET = [
    same(pa.list_view(pa.int8()), "VARIANT", [1, 2]),
    same(pa.large_list_view(pa.int8()), "VARIANT", []),
    same(pa.run_end_encoded(pa.int32(), pa.string()), TEXT, "run"),
]


@pytest.mark.parametrize(
    ("write", "cases"),
    [(arrow, TYPES + NOT_IN_PARQUET), (parquet, TYPES)],
    ids=["arrow", "parquet"],
)
def test_every_type_keeps_its_value_and_its_null(snowsink, db, method, write, cases):
    names = [f"{n} {kind}".upper() for n, (kind, *_) in enumerate(cases)]
    arrays = [pa.array([None, value], kind) for kind, value, _, _ in cases]
    snowsink.load(write(pa.table([[1, 2], *arrays], ["id", *names])), name=f"in.{write.__name__}")
    columns, (nulls, row) = db.columns(), db.rows()
    assert {name: (columns[name], row[name]) for name in names} == {
        name: (column, stored) for name, (_, _, column, stored) in zip(names, cases, strict=True)
    }
    assert {nulls[name] for name in names} == {None}


def test_a_declared_column_of_nulls_is_created_and_an_untyped_one_is_not(snowsink, db):
    table = pa.table({"id": [1], "typed": pa.array([None], pa.date32()), "untyped": pa.nulls(1)})
    snowsink.load(arrow(table), name="in.arrow")
    assert db.columns() == {"ID": INTEGER, "TYPED": "DATE"}


@pytest.mark.parametrize(
    ("unit", "moments"),
    [
        ("ns", ["2025-01-01T00:00:00.123456789"]),
        ("us", ["0001-01-01T00:00:00", "9999-12-31T23:59:59.999999"]),
    ],
)
def test_parquets_int96_timestamps_neither_wrap_nor_round(snowsink, db, unit, moments):
    table = pa.table({"v": pa.array(moments).cast(pa.timestamp(unit))})
    data = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    snowsink.load(data, name="in.parquet")
    assert db.select() == [(at(moment),) for moment in moments]


def test_a_parquet_footer_that_counts_no_rows_loses_none(snowsink, db):
    # Some writers leave the file's count at 0. In Thrift, it comes just before the row groups.
    data = parquet(pa.table({"id": range(6)})).replace(b"\x16\x0c\x19\x1c", b"\x16\x00\x19\x1c", 1)
    assert pq.read_metadata(pa.BufferReader(data)).num_rows == 0
    outcome = snowsink.load(data, name="in.parquet", expect=None)
    assert outcome.code == Exit.BAD_DATA or db.values("ID") == list(range(6))


def test_nan_is_kept(snowsink, db, method):
    snowsink.load(arrow(pa.table({"id": [1], "v": [math.nan]})), name="in.arrow")
    assert math.isnan(*db.values("V"))


@pytest.mark.parametrize(
    "array",
    [
        pa.array([0, 3_000_000], pa.date32()),
        pa.array([0, 253_402_300_800], pa.timestamp("s")),
        pa.array([0, -(2**63) + 1], pa.timestamp("ms", "UTC")),
        pa.array([0, 86_400], pa.int32()).view(pa.time32("s")),
        pa.array([[], [("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())),
    ],
    ids=lambda array: str(array.type),
)
def test_a_value_that_snowflake_cannot_hold_is_refused(snowsink, db, array):
    snowsink.refuse(arrow(pa.table({"odd": array})), name="in.arrow").names("odd", line=2)
    assert db.tables() == []


@pytest.mark.parametrize(
    ("array", "word"),
    [
        (pa.array([1], pa.duration("s")), "duration"),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "interval"),
    ],
    ids=["duration", "interval"],
)
def test_a_type_with_no_counterpart_is_refused_and_can_be_left_out(snowsink, db, array, word):
    data = arrow(pa.table({"id": [1], "odd": array}))
    snowsink.refuse(data, name="in.arrow").names("odd", word)
    snowsink.load(data, name="in.arrow", columns={"odd": {"skip": True}})
    assert db.rows() == [{"ID": 1}]


@pytest.mark.parametrize(
    ("column", "array"),
    [
        ("NUMBER(10,1)", pa.array([D("1.50"), D("1.55")])),
        ("NUMBER(2,0)", pa.array([99, 100])),
        ("NUMBER(10,2)", pa.array([0.25, math.nan])),
        ("FLOAT", pa.array([2**53, 2**53 + 1])),
        ("TIMESTAMP_NTZ(3)", pa.array([1000, 1001], pa.timestamp("us"))),
        ("DATE", pa.array([None, 1], pa.timestamp("s"))),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_tables_type_wins_and_nothing_is_rounded(snowsink, db, column, array):
    db.sql(f"CREATE TABLE T (V {column})")
    snowsink.refuse(arrow(pa.table({"v": array})), name="in.arrow").names("V", line=2)
    snowsink.load(arrow(pa.table({"v": array[:1]})), name="in.arrow")
    assert len(db.select()) == 1
