"""A load from end to end: what it makes, sends, reports and leaves behind."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from standin import faults
from support import Exit, jsonl
from support.generate import INTEGER, TEXT
from support.program import WASI_ONLY
from support.trouble import into, leftovers

SMALL_PAGES = {"input": {"page_bytes": 256}}


def numbered(count, start=0, text="x"):
    return [{"id": n, "v": f"{text}{n}"} for n in range(start, start + count)]


def test_a_file_becomes_a_table_and_the_report_says_so(snowsink, db, method):
    outcome = snowsink.load(numbered(3))
    assert db.columns() == {"ID": INTEGER, "V": TEXT}
    assert db.select() == [(0, "x0"), (1, "x1"), (2, "x2")]
    assert (outcome.report["status"], outcome.report["commits"]) == ("ok", 1)
    assert outcome.counts() == (3, 3, 0)
    assert outcome.report["bytes"] == len(jsonl(numbered(3)))
    assert outcome.report["details"]["method"] == method
    assert (outcome.table["created"], outcome.table["rows"]) == (True, 3)

    assert not snowsink.load(numbered(1, start=3)).table["created"]
    assert db.values("V") == ["x0", "x1", "x2", "x3"]


def test_the_summary_has_rows_method_new_columns_and_the_query_id(snowsink, standin):
    snowsink.load([{"id": 1}])
    outcome = snowsink.load([{"id": 2, "extra": n} for n in range(37)], as_json=False)
    insert = [each for each in standin.statements if each.kind == "INSERT"][-1]
    for word in ("37 records", "insert", "EXTRA", insert.query_id):
        assert word in outcome.stdout + outcome.stderr


def test_the_table_is_named_after_the_file_unless_the_user_names_it(snowsink, db):
    snowsink.load(numbered(1), name="orders.jsonl", table=None)
    snowsink.load(numbered(1), "--table", "sales", name="orders.jsonl", table=None)
    assert db.tables() == ["ORDERS", "SALES"]


def test_a_missing_schema_is_created(snowsink, standin, method):
    snowsink.load(numbered(1), schema="landing")
    assert standin.sql("SELECT * FROM LANDING.T") == [(0, "x0")]


def test_stdin_loads(snowsink, db, method):
    snowsink.start(None).wait(stdin=numbered(2))
    assert db.values("V") == ["x0", "x1"]


def test_many_files_pages_and_workers_land_together_or_not_at_all(snowsink, db, method):
    db.sql("CREATE TABLE T (ID NUMBER, V VARCHAR)")
    for n in range(3):
        snowsink.file(f"in/{n}.jsonl", numbered(100, start=100 * n))
    last = snowsink.file("in/3.jsonl", jsonl(numbered(50, start=300)) + "{")
    outcome = snowsink.refuse(last.parent, "--workers", 3, config=SMALL_PAGES)
    assert outcome.error["source"].endswith("3.jsonl")
    assert outcome.error["line"] == 51
    assert db.select() == []

    last.unlink()
    assert snowsink.load(last.parent, "--workers", 3, config=SMALL_PAGES).report["commits"] == 1
    assert db.values("V") == [f"x{n}" for n in range(300)]


def test_auto_inserts_what_fits_a_request_and_copies_the_rest(snowsink, db):
    assert snowsink.load(numbered(100)).report["details"]["method"] == "insert"
    large = numbered(300, start=100, text="y" * 5000)
    assert snowsink.load(large).report["details"]["method"] == "copy"
    assert db.values("V") == [record["v"] for record in numbered(100) + large]


def test_a_small_load_is_one_warehouse_statement(snowsink, standin):
    snowsink.load(numbered(100))
    assert [each.kind for each in standin.statements if each.used_warehouse] == ["INSERT"]


def submitted(standin):
    """For each statement, its text and then its binds."""
    bodies = [json.loads(each.body) for each in standin.requests if each.kind == "statement"]
    return [
        [body["statement"], *(bind["value"] for bind in body.get("bindings", {}).values())]
        for body in bodies
    ]


def test_batch_size_bounds_the_rows_of_a_request(snowsink, standin, db):
    snowsink.load(numbered(25), method="insert", batch_size=10)
    arrays = [bind for _, *binds in submitted(standin) for bind in binds if bind.startswith("[")]
    assert sorted(len(json.loads(array)) for array in arrays) == [5, 10, 10]
    assert db.values("ID") == list(range(25))


@pytest.mark.parametrize(("mode", "rows"), [("append", 600), ("replace", 200)])
def test_insert_keeps_a_statement_and_its_binds_under_a_megabyte(snowsink, standin, db, mode, rows):
    # In a block, rows are a literal within a literal, and each backslash becomes four.
    records = numbered(rows, text='"\\' * 1000)
    snowsink.load(records, method="insert", mode=mode)
    assert max(len("".join(texts).encode()) for texts in submitted(standin)) <= 1 << 20
    assert db.values("V") == [record["v"] for record in records]


def test_copy_stages_encrypted_parquet(snowsink, standin):
    outcome = snowsink.load(numbered(10), method="copy")
    (upload,) = standin.uploads
    assert (upload.stage, upload.encrypted, upload.content[:4]) == ("~", True, b"PAR1")
    assert outcome.report["details"]["files"] == 1


@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "key": ["id"]}], ids=str)
def test_nothing_is_left_behind(snowsink, standin, db, method, settings):
    snowsink.load(numbered(60), "--workers", 2, config=SMALL_PAGES, batch_size=25, **settings)
    assert (db.tables(), standin.staged_files()) == (["T"], [])

    standin.inject(faults.FailStatement(containing=into()), times=None)
    snowsink.load(numbered(60), batch_size=25, expect=Exit.FAILED, **settings)
    assert leftovers(standin) == []
    assert len(db.select()) == 60


def test_every_statement_has_a_query_tag(snowsink, standin, method):
    snowsink.load(numbered(2), mode="upsert", key=["id"])
    by_default = [each.query_tag for each in standin.statements]
    assert by_default and all("snowsink" in tag for tag in by_default)

    snowsink.load(numbered(2), query_tag="nightly 'job'")
    chosen = [each.query_tag for each in standin.statements[len(by_default) :]]
    assert chosen and all("nightly 'job'" in tag for tag in chosen)


@pytest.mark.parametrize("data", ["", "\n \r\n"])
@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "key": ["id"]}], ids=str)
def test_empty_input_succeeds_with_no_warehouse(snowsink, standin, method, data, settings):
    assert snowsink.load(data, **settings).counts() == (0, 0, 0)
    assert not any(each.used_warehouse for each in standin.statements)
    assert standin.tables() == []


def test_the_wasi_only_component_encrypts_for_itself(snowsink, db):
    snowsink.load(numbered(3), "--component", WASI_ONLY, method="copy")
    assert db.values("V") == ["x0", "x1", "x2"]


def test_on_a_slow_link_pages_of_any_texture_go_as_zstd(snowsink, standin, db):
    standin.inject(faults.Delay(1), when=lambda request: request.kind == "upload")
    chance = random.Random(7)
    textures = [
        lambda size: chance.randbytes(size).hex(),
        lambda size: chance.randbytes(size).decode("latin-1"),
        lambda size: chance.choice("aé") * size,
        lambda size: chance.randbytes(chance.randrange(1, 40)).hex() * (size // 20),
    ]
    texts = [chance.choice(textures)(int(2 ** chance.uniform(0, 17))) for _ in range(500)]
    snowsink.load([{"id": n, "v": v} for n, v in enumerate(texts)], "--workers", 1)
    files = [pq.read_metadata(pa.BufferReader(upload.content)) for upload in standin.uploads]
    assert {file.row_group(0).column(1).compression for file in files[1:]} == {"ZSTD"}
    assert db.values("V") == texts
