"""The same records give the same table, however they are spelled, cut and sent."""

import gzip
from datetime import date
from random import Random

import pyarrow as pa
import pytest

from standin import Timestamp
from support import dumps, jsonl
from support.generate import FIELDS, expected_columns, expected_rows, records
from support.inputs import arrow, parquet


@pytest.mark.parametrize("seed", range(8))
def test_each_method_gives_the_input(snowsink, db, seed):
    rng = Random(seed)
    names = rng.sample(list(FIELDS), 9) if seed else list(FIELDS)
    made = records(rng, names, rows=rng.choice([3, 40, 150]) if seed else 100)
    orders = []
    for method in ("insert", "copy", "streaming"):
        paging = {"input": {"page_bytes": rng.choice([100, 3000, 1 << 20])}}
        snowsink.load(
            made, "--workers", rng.randint(1, 4), config=paging, method=method, table=method
        )
        table = f'"{method.upper()}"'
        assert db.columns(table) == expected_columns(names)
        assert db.rows(table) == expected_rows(made, names)
        orders.append(list(db.columns(table)))
    assert orders[0] == orders[1] == orders[2]


def nanos(text):
    return Timestamp.parse(text).nanos


# The Arrow type of each field that Arrow can express, and how to get a value for it.
ARROW = {
    "count": (pa.int64(), int),
    "huge": (pa.decimal128(38, 0), int),
    "money": (pa.decimal128(38, 9), lambda value: value),
    "late_float": (pa.float64(), float),
    "flag": (pa.bool_(), bool),
    "note": (pa.string(), str),
    "kind": (pa.dictionary(pa.int8(), pa.string()), str),
    "day": (pa.date32(), date.fromisoformat),
    "wall": (pa.timestamp("ns"), nanos),
    "utc": (pa.timestamp("ns", "UTC"), nanos),
    "time_or_word": (pa.string(), str),
}


def as_table(made):
    columns = {"id": pa.array([record["id"] for record in made])}
    for name, (kind, convert) in ARROW.items():
        values = [None if row.get(name) is None else convert(row[name]) for row in made]
        columns[name] = pa.array(values, kind)
    return pa.table(columns)


def as_csv(made, separator):
    def cell(value):
        if isinstance(value, str):
            plain = value and not set(value) & set(f'"\r\n{separator}')
            return value if plain else '"' + value.replace('"', '""') + '"'
        return "" if value is None else dumps(value)

    header = ["id", *ARROW]
    lines = [header] + [[cell(record.get(name)) for name in header] for record in made]
    return "".join(separator.join(line) + "\n" for line in lines)


FORMATS = {
    "jsonl": jsonl,
    "jsonl.gz": lambda made: gzip.compress(jsonl(made).encode()),
    "json": lambda made: "[\n  " + ",\n  ".join(map(dumps, made)) + "\n]",
    "csv": lambda made: as_csv(made, ","),
    "tsv": lambda made: as_csv(made, "\t"),
    "parquet": lambda made: parquet(as_table(made), row_group_size=25),
    "arrow": lambda made: arrow(as_table(made), batch_rows=25),
    "arrows": lambda made: arrow(as_table(made), stream=True),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_input(snowsink, db, method, suffix):
    rng = Random(f"{method} {suffix}")
    made = records(rng, list(ARROW), rows=60)
    paging = {"input": {"page_bytes": rng.choice([500, 1 << 20])}}
    data = FORMATS[suffix](made)
    snowsink.load(data, "--workers", rng.randint(1, 3), name=f"in.{suffix}", config=paging)
    assert db.columns() == expected_columns(list(ARROW))
    assert db.rows() == expected_rows(made, list(ARROW))
