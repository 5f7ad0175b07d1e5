"""Types and casts: exact where Snowflake is, and as lossy where it is not."""

import math
from datetime import date
from decimal import Decimal

import pytest

from standin import JSON_NULL, SqlError, Time, Timestamp

BIG = 10**38 - 1
at = Timestamp.parse


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (f"PARSE_JSON('{{\"a\": {BIG}}}'):a::NUMBER(38,0)", BIG),
        ("PARSE_JSON('[98765432109876543.21]')[0]::NUMBER(38,9)", Decimal("98765432109876543.21")),
        ('PARSE_JSON(\'{"a/b": {"C": [1.50, null]}}\'):"a/b".C', [Decimal("1.5"), None]),
        ("PARSE_JSON('{\"a\": null}'):a", JSON_NULL),
        ("PARSE_JSON('{\"a\": null}'):a::VARCHAR", None),
        ("PARSE_JSON('{\"a\": 1}'):A", None),
        ("PARSE_JSON('[7]'):\"0\"", None),
        (f"TYPEOF(PARSE_JSON('{BIG}9'))", "DOUBLE"),
        ("TO_VARIANT('{}')", "{}"),
        ("TO_VARIANT('2025-01-02'::DATE)", date(2025, 1, 2)),
        ("PARSE_JSON('[1,2]')::VECTOR(FLOAT, 2)", [1.0, 2.0]),
        ('PARSE_JSON(\'{"a":"1"}\')::OBJECT(a INT)', {"a": 1}),
        ("'0.5'::NUMBER", 1),
        ("(-2.5)::NUMBER(3,0)", -3),
        ("0.05::NUMBER(38,3)::VARCHAR", "0.050"),
        ("'-inf'::FLOAT", -math.inf),
        ("TO_GEOGRAPHY('LINESTRING(-1.5 2, 3 4)') IS NULL", False),
        ("1 / 3", Decimal("0.333333")),
        ("1.5 * 2 + 1", 4),
        (r"'a\\b\'c''\q\0' || $$\n$$", "a\\b'c'q\0\\n"),
        ("UPPER(SUBSTR('snow', 2, 2)) || LENGTH('å')", "NO1"),
        ("REGEXP_REPLACE('aXbX', 'X', '')", "ab"),
        ("TO_BINARY('00fF', 'HEX')", b"\0\xff"),
        ("TO_TIME('01:02:03.123456789', 'AUTO')", Time(3723_123_456_789)),
        ("TO_TIMESTAMP_NTZ('0001-01-01T00:00:00')", Timestamp(-62_135_596_800 * 10**9)),
        (
            "'9999-12-31 15:59:59.999999999'::TIMESTAMP_LTZ",
            at("9999-12-31T23:59:59.999999999Z"),
        ),
        ("'2025-01-01 10:00:00+05:30'::TIMESTAMP_NTZ", at("2025-01-01T10:00:00")),
        ("'1970-01-01T05:30:00.000000001+05:30'::TIMESTAMP_TZ", Timestamp(1, 330)),
        ("'2025-07-01 00:00'::TIMESTAMP_TZ", at("2025-07-01T00:00:00-07:00")),
        ("'2025-01-01 00:00:00.999'::TIMESTAMP_NTZ(1)", at("2025-01-01T00:00:00.9")),
        ("TO_TIMESTAMP_TZ(0, 6)", Timestamp(0, -480)),
        ("TO_TIMESTAMP_NTZ(-1, 6)", Timestamp(-1000)),
        ("'2025-01-01 01:00+01:00'::TIMESTAMP_TZ = '2025-01-01 00:00Z'::TIMESTAMP_TZ", True),
        ("IFF(TRUE, 1, 'x'::NUMBER)", 1),
        ("IFNULL(NULL, IFNULL(1, 2.5))", 1),
    ],
)
def test_an_expression_has_snowflakes_value(standin, expression, value):
    assert standin.sql(f"SELECT {expression}") == [(value,)]


@pytest.mark.parametrize(
    ("expression", "code"),
    [
        ("'1_000'::NUMBER", "100038"),
        ("1000::NUMBER(3,0)", "100046"),
        ("'abc'::VARCHAR(2)", "100078"),
        ("'2025-02-30'::DATE", "100040"),
        ('PARSE_JSON(\'{"a":1,"a":2}\')', "100069"),
        ("PARSE_JSON('[]')::NUMBER", "100071"),
        ("TO_GEOGRAPHY('POINT(oops)')", "100205"),
        ("TRUE::DATE", "001007"),
        ("NO_SUCH_FUNCTION(1)", "002140"),
    ],
)
def test_a_bad_expression_has_snowflakes_code(standin, expression, code):
    with pytest.raises(SqlError, match=code):
        standin.sql(f"SELECT {expression}")


def test_an_input_format_binds_casts_that_name_none(standin):
    standin.sql("ALTER ACCOUNT SET DATE_INPUT_FORMAT = 'DD.MM.YYYY'")
    assert standin.sql("SELECT '02.01.2025'::DATE, TO_DATE('2025-01-02', 'AUTO')") == [
        (date(2025, 1, 2), date(2025, 1, 2))
    ]
    with pytest.raises(SqlError, match="100040"):
        standin.sql("SELECT '2025-01-02'::DATE")
