"""The type of a new column, from every value of the commit."""

from datetime import date
from decimal import Decimal as D

import pytest

from standin import Timestamp
from support.generate import FRACTION, INTEGER, TEXT

NTZ, TZ = "TIMESTAMP_NTZ(9)", "TIMESTAMP_TZ(9)"
WALL, ZONED = "2025-03-09T02:30:00", "2025-03-30T07:00:00.123456789+05:30"
SAME_INSTANT = [ZONED, "2025-03-30T01:30:00.123456789Z", "2025-03-29T17:30:00.123456789-08:00"]
EXTREMES = ["0001-01-01T00:00:00", "9999-12-31 23:59:59.999999999", "1969-12-31T23:59:59.5"]


def spelled(*texts):
    return [f'"{text}"' for text in texts]


def stays_text(*texts):
    return spelled(*texts), TEXT, list(texts)


def timestamps(kind, texts):
    return spelled(*texts), kind, [Timestamp.parse(text) for text in texts]


def numbers(kind, *tokens):
    return tokens, kind, [(float if kind == "FLOAT" else D)(token) for token in tokens]


# Each column: its tokens, its type and its values.
BOTH = {
    "integers": numbers(INTEGER, "0", "-7", str(2**63), "9" * 38, "-" + "9" * 38),
    "money": numbers(FRACTION, "0.10", "0.20", "98765432109876543.21"),
    "integers_then_a_fraction": numbers(FRACTION, "1", "2", "0.000000001"),
    "doubles": numbers("FLOAT", "0.1", "0.30000000000000004", "12"),
    "long_fraction": numbers("NUMBER(38,21)", "1", "0.123456789012345678901"),
    "large_fraction": numbers("NUMBER(38,1)", "1234567890123456789012345678901234.5"),
    "booleans": (["true", "false"], "BOOLEAN", [True, False]),
    "dates": (spelled("2024-02-29", "0001-01-01"), "DATE", [date(2024, 2, 29), date(1, 1, 1)]),
    "wall_times": timestamps(NTZ, EXTREMES),
    "offsets": timestamps(TZ, SAME_INSTANT),
    "no_such_day": stays_text("2024-02-29", "2025-02-29"),
    "no_such_hour": stays_text(WALL, "2025-03-09T25:00:00"),
    "zone_and_none": stays_text(WALL, ZONED),
    "ten_digits": stays_text("2025-03-09T02:30:00.1234567891"),
    "times_and_a_word": stays_text("2025-01-01T00:00:00.50Z", "2025-01-01 00:00:00+00:00", "n/a"),
    "null_markers": stays_text("", "NULL", "null", "NaN", "None"),
    "padding": stays_text("  pad  ", " "),
}
JSON = BOTH | {
    "exponents": numbers(FRACTION, "1.5e3", "25E-2", "1e+2"),
    "far_exponents": numbers("FLOAT", "1e300", "5e-324", "-1.7976931348623157e308"),
    "day_first_or_not": stays_text("01/02/2025"),
    "digits_in_quotes": stays_text("12", "1.50", "true"),
    "escapes": (spelled("\\\\N", "\\ud83d\\ude42\\n\\/"), TEXT, ["\\N", "🙂\n/"]),
    "json_in_quotes": (spelled('{\\"a\\":1}'), TEXT, ['{"a":1}']),
    "arrays": (['["x","y"]', "[ ]"], "VARIANT", [["x", "y"], []]),
    "objects": (
        ['{"inKey": {"n":1}, "gone":null}'],
        "VARIANT",
        [{"inKey": {"n": 1}, "gone": None}],
    ),
    "nested_digits": ([f"[{'9' * 38},0.10]"], "VARIANT", [[10**38 - 1, D("0.1")]]),
    "mixed": (["1001", '"1001"', "true", "2.50"], "VARIANT", [1001, "1001", True, D("2.5")]),
}
CSV = BOTH | {
    "postcodes": (["12345", "007"], TEXT, ["12345", "007"]),
    "phones": (["+49", "44"], TEXT, ["+49", "44"]),
    "codes": (["12E3", "1"], TEXT, ["12E3", "1"]),
    "mixed": (["1.50", "true", "-0", "1e3", "x"], TEXT, ["1.50", "true", "-0", "1e3", "x"]),
    "numbers_and_a_word": (["1.50", "2.5", "3", "n/a"], TEXT, ["1.50", "2.5", "3", "n/a"]),
    "booleans_and_a_word": (["TRUE", "false", "?"], TEXT, ["TRUE", "false", "?"]),
    "backslash_n": (["\\N"], TEXT, ["\\N"]),
}
ROWS = 6


def padded(values, filler):
    return [*values, *[filler] * (ROWS - len(values))]


def token_rows(cases, null):
    columns = [padded(tokens, null) for tokens, _, _ in cases.values()]
    return zip(map(str, range(ROWS)), *columns, strict=True)


def assert_table(db, cases):
    columns, rows = db.columns(), db.rows()
    found = {name: (columns[name.upper()], [row[name.upper()] for row in rows]) for name in cases}
    assert found == {
        name: (kind, padded(values, None)) for name, (_, kind, values) in cases.items()
    }


def test_json_values(snowsink, db, method):
    names = ["id", *JSON]
    members = (map('"{}":{}'.format, names, row) for row in token_rows(JSON, "null"))
    snowsink.load("".join("{" + ",".join(each) + "}\n" for each in members))
    assert_table(db, JSON)


def test_csv_values(snowsink, db, method):
    lines = [["id", *CSV], *token_rows(CSV, "")]
    snowsink.load("".join(",".join(line) + "\n" for line in lines), name="in.csv")
    assert_table(db, CSV)


@pytest.mark.parametrize(
    "tokens",
    [
        ["1234567890" * 4],
        ["1e400"],
        ["1e-400"],
        ["1e300", "0.123456789012345678901"],
        ["9" * 38, "0.5"],
        ["[0." + "1234567890" * 4 + "1]"],
        ['{"n":' + "1234567890" * 4 + "}"],
    ],
    ids=str,
)
def test_numbers_that_no_type_holds_are_refused(snowsink, db, tokens):
    snowsink.refuse("".join(f'{{"amount":{token}}}\n' for token in tokens)).names("amount")
    assert db.tables() == []


def test_nested_values_can_be_queried(snowsink, db, method):
    tree = {"innerKey": {"n": 1}, "gone": None}
    snowsink.load(
        [{"id": 1, "tags": ["x", "y"], "tree": tree}, {"id": 2, "tags": [], "tree": None}]
    )
    found = db.select("ID, TAGS[1]::VARCHAR, TREE:innerKey.n::NUMBER, TREE IS NULL")
    assert found == [(1, "y", 1, False), (2, None, None, True)]


def test_a_field_with_only_nulls_gets_its_column_later(snowsink, db, method):
    snowsink.load([{"id": 1, "score": None}])
    assert db.columns() == {"ID": INTEGER}
    snowsink.load([{"id": 2, "score": 42}])
    assert db.columns() == {"ID": INTEGER, "SCORE": INTEGER}
    assert db.select() == [(1, None), (2, 42)]


def test_a_record_with_no_values_is_still_a_row(snowsink, db, method):
    snowsink.load([{"id": 1}, {}])
    snowsink.load([{}, {"id": None}])
    assert db.select() == [(1,), (None,), (None,), (None,)]


def test_a_new_csv_column_of_ambiguous_dates_names_its_setting(snowsink):
    snowsink.refuse("day\n01/02/2025\n", name="in.csv").names("01/02/2025", "date_order", line=2)


def test_a_ragged_csv_row_is_a_bad_record(snowsink, db, method):
    header = "id,name,city\n"
    snowsink.load(header + "1,Ann,Bern\n", name="in.csv")
    snowsink.refuse(header + "2,Bo,Riga\n3,Cy, Jr,Pune\n", name="in.csv").names("3", "4", line=3)
    snowsink.refuse(header + "4,Di\n", name="in.csv").names("3", "2", line=2)
    assert db.rows() == [{"ID": 1, "NAME": "Ann", "CITY": "Bern"}]


def test_a_value_past_the_default_length_gets_a_longer_column(snowsink, db):
    value = "x" * (2**24 + 1)
    snowsink.load([{"id": 1, "v": value}])
    assert db.values("LENGTH(V)") == [len(value)]
