"""Formats, compression, folders and limits."""

import gzip
import json
from datetime import datetime

import duckdb
import pyarrow as pa
import pytest

from support import Exit, jsonl
from support.inputs import arrow, parquet

RECORDS = [{"id": n, "v": f"é{n}"} for n in range(1, 41)]
ROWS = [(record["id"], record["v"]) for record in RECORDS]
TABLE = pa.Table.from_pylist(RECORDS)
SMALL_PAGES = {"input": {"page_bytes": 100}}
FILES = {
    "jsonl": jsonl(RECORDS).encode(),
    "json": json.dumps(RECORDS, indent=2).encode(),
    "csv": ("id,v\n" + "".join(f"{n},{v}\n" for n, v in ROWS)).encode(),
    "tsv": ("id\tv\n" + "".join(f"{n}\t{v}\n" for n, v in ROWS)).encode(),
    "parquet": parquet(TABLE, row_group_size=7, compression="zstd"),
    "arrow": arrow(TABLE, batch_rows=30),
    "arrows": arrow(TABLE, stream=True),
}


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("suffix", FILES)
@pytest.mark.parametrize(("ending", "compress"), [("gz", gzip.compress), ("zst", zstd)])
def test_a_compressed_file_loads_into_the_table_of_its_stem(snowsink, db, suffix, ending, compress):
    data = FILES[suffix]
    # Two members, as after `cat a.gz b.gz`.
    packed = compress(data[:50]) + compress(data[50:])
    snowsink.load(packed, name=f"things.{suffix}.{ending}", table=None, config=SMALL_PAGES)
    assert db.select("ID, V", "THINGS") == ROWS


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet", "arrow", "arrows"])
def test_stdin_is_known_by_its_first_bytes(snowsink, db, suffix):
    snowsink.start(None).wait(stdin=FILES[suffix])
    assert db.select("ID, V") == ROWS


def test_csv_on_stdin_needs_its_format_named(snowsink, db):
    snowsink.start(None).wait(Exit.CONFIG, stdin=FILES["csv"]).names("--format csv")
    snowsink.start(None, "--format", "csv").wait(stdin=FILES["csv"])
    assert db.select("ID, V") == ROWS


@pytest.mark.parametrize(
    "text",
    [
        jsonl(RECORDS),
        json.dumps(RECORDS),
        "\r\n".join(json.dumps(record, indent="\t") for record in RECORDS),
        "\ufeff" + json.dumps(RECORDS[:9]) + json.dumps(RECORDS[9:]),
        "".join(map(json.dumps, RECORDS)),
    ],
    ids=["lines", "one line", "objects in turn", "arrays in turn", "objects on one line"],
)
@pytest.mark.parametrize("name", ["x.json", "x"])
def test_a_json_file_may_have_any_layout(snowsink, db, text, name):
    snowsink.load(text, name=name, config=SMALL_PAGES)
    assert db.select("ID, V") == ROWS


def test_digits_across_a_pages_end_are_not_read_again_for_each_record(snowsink):
    """That took so long that the run was given up."""
    text = "[" + "{}," * 1_000_000 + '{"v":"' + "1" * 6_000_000 + '"}]'
    config = {"input": {"page_bytes": "8 MiB"}}
    assert (
        snowsink.load(text, "--dry-run", name="x.json", config=config).report["read"] == 1_000_001
    )


def test_an_array_loads_under_the_name_of_json_lines(snowsink, db):
    snowsink.load(FILES["json"], name="x.jsonl")
    assert db.select("ID, V") == ROWS


@pytest.mark.parametrize(
    ("text", "line", "word"),
    [
        ('[\n{"id": 1},\n{"id": 2}\n{"id": 3}\n]', 4, "`,`"),
        ('[\n{"id": 1},\n{"id":\n tru}\n]', 4, "invalid JSON"),
        ('[\n{"id": 1},\n]', 3, "invalid JSON"),
        ('[\n{"id": 1}', 2, "ends inside an array"),
        ('[\n{"id": 1,\n "v": 1},\n 7\n]', 4, "object"),
    ],
)
def test_a_fault_in_a_json_array_is_named_by_its_line(snowsink, db, text, line, word):
    snowsink.refuse(text, name="x.json").names(word, line=line)
    assert db.tables() == []


@pytest.mark.parametrize("name", ["x.jsonl.gz", "x.csv.zst", "x.parquet", "x.arrow", "x.arrows"])
def test_a_file_that_is_cut_short_loads_nothing(snowsink, db, name):
    data = FILES[name.split(".")[1]]
    data = {"gz": gzip.compress, "zst": zstd}.get(name.split(".")[-1], bytes)(data)
    snowsink.refuse(data[:-20], name=name, config=SMALL_PAGES).names(name)
    assert db.tables() == []


def test_a_fault_in_columnar_input_is_named_by_its_row(snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER(1,0), V VARCHAR)")
    snowsink.refuse(FILES["parquet"], name="x.parquet", config=SMALL_PAGES).names("ID", line=10)


def test_a_folder_loads_its_data_files_and_reports_the_others(snowsink, db):
    snowsink.file("in/b/deep.csv", "id\n2\n")
    snowsink.file("in/a.jsonl", [{"id": 1}])
    for other in ("README.md", "_SUCCESS", ".a.jsonl.crc", "c.jsonl.tmp"):
        snowsink.file(f"in/{other}", "not data")
    outcome = snowsink.load(snowsink.directory / "in")
    assert db.values("ID") == [1, 2]
    (warning,) = outcome.report["details"]["warnings"]
    assert "README.md" in warning


def test_a_missing_input_is_refused_before_any_request(snowsink, standin):
    present = snowsink.file("a.jsonl", RECORDS)
    snowsink.load(present, "absent.jsonl", "--scope", "s", expect=Exit.CONFIG).names("absent.jsonl")
    assert standin.requests == []


@pytest.mark.parametrize(
    ("name", "start"), [("x.jsonl.gz", '{"id":1}\n{"v":"'), ("x.json.gz", '[{"id":1},\n{"v":"')]
    + [("x.csv.gz", 'v\n"')],
)  # fmt: skip
def test_a_record_past_the_limit_is_refused(snowsink, db, name, start):
    bomb = gzip.compress(start.encode() + b"a" * 20_000_000)
    outcome = snowsink.refuse(bomb, name=name, config={"input": {"max_record_bytes": "2 MiB"}})
    outcome.names("2.0 MiB", "max_record_bytes", line=2)
    assert db.tables() == []


def test_a_columnar_record_past_the_limit_is_refused(snowsink):
    data = parquet(pa.table({"v": ["a" * 3_000_000]}))
    outcome = snowsink.refuse(
        data, name="x.parquet", config={"input": {"max_record_bytes": "2 MiB"}}
    )
    outcome.names("max_record_bytes", line=1)


def test_an_int96_time_inside_a_list_does_not_wrap(snowsink, db):
    times = pa.array([[datetime(9999, 12, 31), None]], pa.list_(pa.timestamp("us")))
    data = parquet(
        pa.table({"id": [1], "v": times}), use_deprecated_int96_timestamps=True, store_schema=False
    )
    snowsink.load(data, name="x.parquet")
    ((time, null),) = db.values("V")
    assert (time[:10], null) == ("9999-12-31", None)


def test_a_record_larger_than_a_page_loads(snowsink, db):
    snowsink.load(f'id,v\n1,"{"a" * 300_000}"\n2,b\n', name="x.csv", config=SMALL_PAGES)
    assert db.values("LENGTH(V)") == [300_000, 1]


def from_duckdb(snowsink, select):
    """Its files hold no Arrow schema, so Parquet's own types are all there is."""
    path = snowsink.directory / "x.parquet"
    duckdb.sql(select).write_parquet(str(path))
    return path


def test_parquets_uuids_and_json_keep_their_meaning(snowsink, db):
    uuid = "632ce0aa-0000-4000-8000-000000000001"
    select = f"SELECT '{uuid}'::UUID AS u, '[1]'::JSON AS j, {{'u': u, 'j': j}} AS s"
    snowsink.load(from_duckdb(snowsink, select))
    assert db.rows() == [{"U": uuid, "J": [1], "S": {"u": uuid, "j": [1]}}]


def test_parquets_variant_is_not_loaded_as_its_encoding(snowsink):
    snowsink.refuse(from_duckdb(snowsink, "SELECT {'a': 1}::VARIANT AS v")).names("VARIANT", '"v"')


def test_a_second_arrow_stream_is_not_dropped_unseen(snowsink, db):
    snowsink.refuse(FILES["arrows"] * 2, name="x.arrows").names("follows the end")
    assert db.tables() == []


def counting(write, rows):
    return write(pa.table({"id": pa.array(range(rows), pa.int64())}))


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("write", [parquet, arrow])
@pytest.mark.parametrize("rows", [(40, 40), (200_000, 3), (3, 0), (0, 3), (3, 3, 3)])
def test_joined_files_are_not_taken_for_the_last_of_them(snowsink, db, write, rows, piped):
    files = [counting(write, count) for count in rows]
    joined = b"".join(files)
    running = snowsink.start(None if piped else joined, name="joined")
    outcome = running.wait(Exit.BAD_DATA, stdin=joined if piped else b"")
    outcome.names(f"another file begins at byte {len(joined) - len(files[-1])}")
    assert db.tables() == []


@pytest.mark.parametrize("write", [parquet, arrow])
@pytest.mark.parametrize(
    ("kept", "between"), [(None, b"\n"), (-1, b""), (-12, b""), (500, b""), (8, b"")]
)
def test_what_comes_before_a_file_need_not_be_whole(snowsink, db, write, kept, between):
    file = counting(write, 40)
    before = file[:kept] + between
    snowsink.refuse(before + file, name="joined").names(f"begins at byte {len(before)}")
    assert db.tables() == []


@pytest.mark.parametrize("write", [parquet, arrow])
def test_a_file_whose_values_are_files_is_loaded(snowsink, db, write):
    files = [counting(write, 3)] * 50
    options = {"compression": "none", "max_rows_per_page": 1, "write_page_index": True}
    table = pa.table({"v": files, "id": range(len(files))})
    whole = parquet(table, use_dictionary=False, **options) if write is parquet else write(table)
    snowsink.load(whole, name="files")
    assert db.values("V") == files


def test_joined_arrow_files_are_refused_when_only_their_footers_have_a_schema(snowsink, db):
    file = bytearray(counting(arrow, 40))
    schema_bytes = 8 + int.from_bytes(file[12:16], "little")
    file[8 : 8 + schema_bytes] = bytes(schema_bytes)
    snowsink.refuse(bytes(file * 2), name="joined").names(f"begins at byte {len(file)}")
    snowsink.load(bytes(file), name="whole")
    assert db.values("ID") == list(range(40))


@pytest.mark.parametrize("value", [b"PAR1", counting(parquet, 3)], ids=["magic", "file"])
def test_a_parquet_file_may_hold_more_than_its_footer_measures(snowsink, db, value):
    table = pa.table({"id": range(9), "v": [value] * 9})
    file = parquet(table, compression="none", use_dictionary=False)
    footer_at = -8 - int.from_bytes(file[-8:-4], "little")
    padded = file[:footer_at] + bytes(4000) + file[footer_at:]
    snowsink.refuse(padded * 2, name="joined").names(f"begins at byte {len(padded)}")
    snowsink.load(padded, name="whole")
    assert db.values("V") == [value] * 9


def test_a_value_that_looks_like_the_seam_of_two_files_is_loaded(snowsink, db):
    texts = ["PAR1PAR1", "ARROW1ARROW1", *map(str, range(100))]
    options = {"compression": "none", "max_rows_per_page": 1, "write_page_index": True}
    snowsink.load(
        parquet(pa.table({"v": texts, "id": range(len(texts))}), **options), name="x.parquet"
    )
    assert db.values("V") == texts
