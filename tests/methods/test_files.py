"""`method: files`, without a pipe."""

import gzip
import json
import re
import zlib
from functools import partial

import pytest
import zstandard

from standin import faults
from support import Exit, jsonl
from support.trouble import LASTING, PASSING, runs_in_trouble
from support.waiting import until

RECORDS = [{"id": number, "text": f"row {number % 7} é"} for number in range(5000)]
LOAD_ID = r"\d{13}-\w{8,40}"


@pytest.fixture
def load(snowsink):
    def run(data, *arguments, **settings):
        return snowsink.load(data, *arguments, **{"method": "files", "table": None} | settings)

    return run


def contents(standin):
    """By path, with the load's id left out."""
    return {re.sub(LOAD_ID, "ID", file.path): file.content for file in standin.staged_files()}


def unzstd(data):
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


@pytest.mark.parametrize(
    ("codec", "suffix", "read"),
    [
        (None, ".gz", gzip.decompress),
        ("AUTO", ".gz", gzip.decompress),
        ("GZIP", ".gz", gzip.decompress),
        ("DEFLATE", ".deflate", zlib.decompress),
        ("RAW_DEFLATE", ".raw_deflate", lambda data: zlib.decompress(data, -zlib.MAX_WBITS)),
        ("ZSTD", ".zst", unzstd),
        ("NONE", "", bytes),
    ],
)
def test_a_batch_is_one_file_in_order_that_its_tool_reads(load, standin, codec, suffix, read):
    paging = {"input": {"page_bytes": 5000}}
    report = load(RECORDS, "--workers", 3, config=paging, compression=codec).report
    [(path, content)] = contents(standin).items()
    assert path == f"ID.json{suffix}"
    assert [json.loads(line) for line in read(content).splitlines()] == RECORDS
    assert (report["loaded"], report["details"]["bytes_staged"]) == (5000, len(content))
    assert not [statement for statement in standin.statements if statement.used_warehouse]


def test_json_loses_its_white_space_and_nothing_else(load, standin):
    numbers, text = ["1.50", "1E400", "9" * 40], r'"\" \u00e9 \\"'
    load(f'{{ "a b" :\t[{" , ".join(numbers)}], "c": {text} }}\r\n\n 7', compression="NONE")
    compact = f'{{"a b":[{",".join(numbers)}],"c":{text}}}\n7\n'
    assert contents(standin) == {"ID.json": compact.encode()}


def test_other_lines_are_written_as_they_are(load, standin):
    load(b'a, b\n{"a": 1}\n\xff {\n', "--format", "lines", compression="NONE", file_extension="log")
    assert contents(standin) == {"ID.log": b'a, b\n{"a":1}\n\xff {\n'}


def test_broken_json_lines_stage_nothing(load, standin):
    load('{"a": 1}\n{"a": }\n', expect=Exit.BAD_DATA).names("invalid JSON", line=2)
    assert not standin.uploads


def test_each_route_has_its_file_in_any_kind_of_stage(load, standin, db):
    db.sql("CREATE TABLE T (A NUMBER)")
    routes = [
        ("@~", "a", "x"),
        ("@%t", "a", "x"),
        ("new", "a", "x"),
        ("new", "b/c", "x"),
        ("new", "a", "y"),
    ]
    records = [dict(zip(("stage", "path", "name"), route, strict=True)) for route in routes * 2]
    load(records, stage="${! .stage }", path="/${! .path }/", file_name="${! .name }")
    staged = {
        (file.stage, re.sub(LOAD_ID, "ID", file.path)): len(
            gzip.decompress(file.content).splitlines()
        )
        for file in standin.staged_files()
    }
    assert staged == {
        ("~", "a/x_ID.json.gz"): 2,
        ("DB.PUBLIC.%T", "a/x_ID.json.gz"): 2,
        ("DB.PUBLIC.NEW", "a/x_ID.json.gz"): 2,
        ("DB.PUBLIC.NEW", "b/c/x_ID.json.gz"): 2,
        ("DB.PUBLIC.NEW", "a/y_ID.json.gz"): 2,
    }


def test_a_request_id_names_a_file_without_splitting_it(load, standin):
    load([{"id": "a"}, {"id": "b"}], request_id="${! .id }", compression="NONE")
    assert contents(standin) == {"a_ID.json": b'{"id":"a"}\n{"id":"b"}\n'}


def test_batches_and_runs_with_one_name_never_share_a_file(load, standin):
    for _ in range(2):
        load([{"id": 1}] * 3, config={"batching": {"count": 1}}, file_name="same")
    assert len(standin.staged_files()) == 6


@pytest.mark.parametrize("setting", ["path", "file_name"])
@pytest.mark.parametrize("name", ["..", "a/../../b", "a\\b", "x' --", "*", "a\nb", " a", "a" * 901])
def test_a_computed_name_cannot_leave_its_folder_or_become_sql(load, standin, setting, name):
    outcome = load([{"n": "fine"}, {"n": name}], expect=Exit.BAD_DATA, **{setting: "${! .n }"})
    outcome.names("`path`" if len(name) > 900 else f"`{setting}`", line=2)
    assert not standin.uploads


def test_a_computed_stage_stays_a_name(load, standin):
    load([{"stage": "x'; drop table t; --"}], stage="${! .stage }")
    assert [file.stage for file in standin.staged_files()] == ["DB.PUBLIC.X'; DROP TABLE T; --"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"table": "T"}, "`table` has no effect"),
        ({"mode": "replace"}, "cannot do mode replace"),
        ({"method": "copy", "path": "a"}, "`path` is only for `method: files`"),
        ({"path": "../a"}, "`path`"),
        ({"file_extension": "a/b"}, "`file_extension`"),
        ({"upload_parallel_threads": 100}, "from 1 to 99"),
        ({"name": "a.csv"}, "--format lines"),
    ],
)
def test_what_files_cannot_do_is_refused_before_any_request(load, standin, settings, words):
    load("a\n1\n", expect=Exit.CONFIG, **settings).names(words)
    assert not standin.requests


def test_a_dry_run_lists_the_files_and_uploads_none(snowsink, standin):
    settings = {"method": "files", "table": None, "path": "${! .p }", "as_json": False}
    outcome = snowsink.load([{"p": "a"}, {"p": "b"}, {"p": "a"}], "--dry-run", **settings)
    assert "@~/a/<load>.json.gz: 2 records" in outcome.stdout + outcome.stderr
    assert not standin.requests


@pytest.mark.parametrize("name", PASSING | LASTING)
def test_the_exit_code_tells_what_trouble_left(load, standin, name):
    records = [{"p": "a"}, {"p": "b"}]
    whole = {
        f"{record['p']}/ID.json": jsonl([record]).replace(" ", "").encode() for record in records
    }
    run = partial(load, records, path="${! .p }", compression="NONE", expect=None)
    for outcome in runs_in_trouble(standin, name, run):
        if outcome.code != Exit.UNKNOWN:
            assert contents(standin) == (whole if outcome.code == Exit.OK else {}), outcome
        assert outcome.code == Exit.OK or all(
            file.path in outcome.error["message"] for file in standin.staged_files()
        )


def test_batches_go_up_side_by_side(snowsink, standin):
    # The first commit of a run goes alone.
    held = standin.inject(faults.Hold(), at=2, when=lambda each: each.kind == "upload", times=3)
    settings = {"method": "files", "table": None, "upload_parallel_threads": 3}
    running = snowsink.start(RECORDS[:4], config={"batching": {"count": 1}}, **settings)
    until(lambda: held.hits == 3)
    held.release()
    running.wait()
    assert len(standin.staged_files()) == 4
