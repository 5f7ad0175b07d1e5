"""A scope finds what is new in files, folders and streams."""

import gzip
import json
import os
import shutil
import threading
from contextlib import contextmanager

import pyarrow as pa
import pytest

from standin import faults
from support import Exit, jsonl
from support.inputs import DEBEZIUM, event, parquet
from support.trouble import writes_table

SCOPE = ("--scope", "s")


def ids(*numbers):
    return jsonl({"id": n} for n in numbers)


@pytest.fixture
def folder(snowsink):
    snowsink.config["input"] = {"settle": "1ms"}
    (snowsink.directory / "in").mkdir()
    return snowsink.directory / "in"


@pytest.fixture
def run(snowsink, folder):
    """Loads the folder, and gives the number of records loaded."""
    return lambda *arguments: snowsink.load(folder, *SCOPE, *arguments).report["loaded"]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@contextmanager
def growing(path):
    done = threading.Event()

    def keep_writing():
        while not done.wait(0.02):
            append(path, " ")

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


def test_each_file_loads_once_even_a_late_one_that_sorts_first(db, folder, run):
    (folder / "b.jsonl").write_text(ids(2))
    (folder / "c.parquet").write_bytes(parquet(pa.table({"id": [3]})))
    assert run() == 2
    (folder / "a.csv").write_text("id\n1\n")
    os.utime(folder / "b.jsonl")
    assert (run(), run()) == (1, 0)
    assert db.values("ID") == [1, 2, 3]


def test_a_run_with_nothing_new_makes_no_commit(snowsink, folder, run):
    (folder / "a.jsonl").write_text(ids(1))
    run()
    assert snowsink.load(folder, *SCOPE).report["commits"] == 0


@pytest.mark.parametrize(
    ("name", "first", "more"),
    [
        ("a.jsonl", ids(1, 2), ids(3)),
        ("a.jsonl", ids(1, 2)[:-1], "\n" + ids(3)),
        ("a.csv", 'id,v\n1,"a\nb"\n2,c\n', "3,d\n"),
    ],
)
def test_a_file_that_grew_loads_its_new_lines(db, folder, run, name, first, more):
    (folder / name).write_text(first)
    assert run() == 2
    append(folder / name, more)
    assert (run(), run()) == (1, 0)
    assert db.values("ID") == [1, 2, 3]


def test_a_last_line_without_a_newline_waits_while_the_file_changes(snowsink, db, folder, run):
    path = folder / "a.jsonl"
    path.write_text(ids(1) + '{"id":2')
    with growing(path):
        outcome = snowsink.load(folder, *SCOPE, config={"input": {"settle": "1s"}})
    assert "waits" in outcome.report["details"]["warnings"][0]
    assert db.values("ID") == [1]
    append(path, "}")
    assert run() == 1
    assert db.values("ID") == [1, 2]


def test_an_open_quote_waits_only_while_the_file_changes(snowsink, db, folder, run):
    path = folder / "a.csv"
    path.write_text('id,v\n1,a\n2,"b\n')
    with growing(path):
        outcome = snowsink.load(folder, *SCOPE, config={"input": {"settle": "1s"}})
    assert "quote is open" in outcome.stderr
    assert db.values("ID") == [1]
    snowsink.refuse(folder, *SCOPE).names("never closed", line=3)
    append(path, 'c"\n3,d\n')
    assert (run(), run()) == (2, 0)
    assert db.values("ID") == [1, 2, 3]


def test_a_loaded_line_that_goes_on_is_an_error(snowsink, folder, run):
    (folder / "a.csv").write_text("id\n12")
    run()
    append(folder / "a.csv", "3\n4\n")
    snowsink.refuse(folder, *SCOPE).names("a.csv", "without a newline")


def test_rotation_loses_and_doubles_nothing(db, folder, run):
    log = folder / "app.jsonl"
    log.write_text(ids(1))
    assert run() == 1

    append(log, ids(2))
    log.rename(folder / "app.jsonl.1")
    log.write_text(ids(3))
    assert run() == 2

    (folder / "app.jsonl.2.gz").write_bytes(gzip.compress((folder / "app.jsonl.1").read_bytes()))
    log.rename(folder / "app.jsonl.1")
    assert run() == 0

    log.write_text(ids(4))
    assert run() == 1

    # logrotate's copytruncate.
    shutil.copy(log, folder / "app.jsonl-20250101")
    log.write_text(ids(5))
    assert (run(), run()) == (1, 0)
    assert db.values("ID") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("loaded_before", [True, False])
def test_a_copy_waits_for_its_original_to_be_truncated(snowsink, db, folder, run, loaded_before):
    log = snowsink.file("in/app.jsonl", ids(1))
    if loaded_before:
        run()
    append(log, ids(2))
    shutil.copy(log, folder / "app.jsonl.1")
    assert "waits until" in snowsink.load(folder, *SCOPE).stderr
    log.write_text(ids(3))
    assert (run(), run()) == (1, 0)
    assert db.values("ID") == [1, 2, 3]


@pytest.mark.parametrize(
    ("ending", "header", "row"),
    [
        ("csv", "id\n", "%d\n"),
        ("csv", "id" + " " * 2000 + ",v\n", "%d,a\n"),
        ("jsonl", "", '{"v":"' + "a" * 2000 + '","id":%d}\n'),
    ],
    ids=["header", "long header", "long line"],
)
def test_a_file_that_starts_like_another_may_grow_and_move(db, folder, run, ending, header, row):
    first, second = folder / f"a.{ending}", folder / f"b.{ending}"
    first.write_text(header + row % 1)
    second.write_text(header + row % 2)
    assert run() == 2
    append(first, row % 3)
    first.rename(folder / f"c.{ending}")
    assert (run(), run()) == (1, 0)
    assert db.values("ID") == [1, 2, 3]


def test_an_empty_file_in_the_rotation_doubles_nothing(folder, run):
    log, old = folder / "app.jsonl", folder / "app.jsonl.1"
    old.write_text("")
    (folder / "b.csv.1").write_text("id\n")
    (folder / "b.csv").write_text("id\n2\n")
    log.write_text(ids(1))
    assert run() == 2
    log.rename(old)
    (folder / "b.csv").rename(folder / "b.csv.1")
    assert run() == 0


def test_files_that_start_alike_are_each_recognised(folder, run):
    for n in (1, 2):
        (folder / f"{n}.jsonl").write_text(jsonl([{"v": "a" * 2000, "id": n}]))
    assert run() == 2
    (folder / "1.jsonl.gz").write_bytes(gzip.compress((folder / "1.jsonl").read_bytes()))
    (folder / "1.jsonl").unlink()
    assert run() == 0


def test_a_file_truncated_while_it_is_read_resumes_in_its_copy(snowsink, standin, db, folder, run):
    log = snowsink.file("in/app.jsonl", [{"id": n, "v": "a" * 1000} for n in range(300)])
    hold = standin.inject(faults.Hold(), when=writes_table)
    config = {"batching": {"count": 50}, "input": {"page_bytes": 4096}}
    running = snowsink.start(folder, *SCOPE, config=config)
    hold.wait()
    shutil.copy(log, folder / "app.jsonl.1")
    log.write_text("")
    hold.release()
    running.wait(Exit.BAD_DATA).names("truncated")
    run()
    assert db.values("ID") == list(range(300))


def test_a_folder_that_moved_is_recognised(snowsink, folder, run):
    for n in range(3):
        (folder / f"{n}.csv").write_text(f"id\n{n}\n")
    run()
    assert snowsink.load(folder.rename(folder.with_name("moved")), *SCOPE).report["loaded"] == 0


def test_another_file_with_the_same_content_loads(folder, run):
    (folder / "monday.jsonl").write_text(ids(1))
    run()
    (folder / "tuesday.jsonl").write_text(ids(1))
    assert run() == 1


@pytest.mark.parametrize("rewritten", [ids(1, 7), ids(1), ids(7, 2, 3)])
def test_a_rewritten_file_is_an_error_until_the_scope_is_reset(
    snowsink, db, folder, run, rewritten
):
    (folder / "a.jsonl").write_text(ids(1, 2))
    run()
    (folder / "a.jsonl").write_text(rewritten)
    snowsink.refuse(folder, *SCOPE).names("a.jsonl", "rewritten", "--reset")
    assert db.values("ID") == [1, 2]
    snowsink.run("position", *SCOPE, "--reset", "--config", snowsink.configure())
    assert run() == rewritten.count("\n")


def test_a_load_that_failed_halfway_resumes_inside_the_file(snowsink, db, folder):
    db.sql("CREATE TABLE T (ID NUMBER(1,0))")
    (folder / "a.json").write_text(json.dumps([{"id": n} for n in range(6, 13)]))
    batched = {"config": {"batching": {"count": 2}}}
    assert snowsink.refuse(folder, *SCOPE, **batched).report["loaded"] == 4
    shown = snowsink.run("position", *SCOPE, "--json", "--config", snowsink.configure()).report
    token = {"v": 1, "by": "files", "file": str(folder / "a.json"), "records": 4}
    assert json.loads(shown["token"]) == token
    db.sql("ALTER TABLE T ALTER COLUMN ID SET DATA TYPE NUMBER(9,0)")
    assert snowsink.load(folder, *SCOPE, **batched).report["loaded"] == 3
    assert db.values("ID") == list(range(6, 13))


def test_replace_takes_all_the_files_again_when_one_changed(db, folder, run):
    (folder / "a.jsonl").write_text(ids(1))
    (folder / "b.jsonl").write_text(ids(2))
    assert (run("--mode", "replace"), run("--mode", "replace")) == (2, 0)
    (folder / "b.jsonl").write_text(ids(3))
    run("--mode", "replace")
    assert db.values("ID") == [1, 3]


def test_replace_notices_a_removed_file(snowsink, db, folder, run):
    replace = ("--mode", "replace")
    first, second = (snowsink.file(f"in/{n}.jsonl", ids(n)) for n in (1, 2))
    run(*replace)
    second.unlink()
    assert (run(*replace), run(*replace)) == (1, 0)
    first.unlink()
    assert snowsink.load(folder, *SCOPE, *replace, expect=None).code != Exit.OK
    assert db.values("ID") == [1]
    run(*replace, "--allow-empty")
    assert db.values("ID") == []


def test_exactly_once_delivery_takes_the_table_as_its_scope(snowsink, db):
    source = snowsink.file("a.jsonl", ids(1))
    for _ in range(2):
        snowsink.load(source, config={"delivery": "exactly_once"})
    assert db.values("ID") == [1]


def kcat(partition, offset, message):
    payload = None if message is None else json.dumps(message)
    place = {"topic": "t", "partition": partition, "offset": offset}
    return place | {"tstype": "create", "ts": 1, "broker": 1, "key": None, "payload": payload}


def pipe(snowsink, records, *arguments, expect=Exit.OK, **options):
    return snowsink.start(None, *SCOPE, *arguments, **options).wait(expect, stdin=records)


def test_kcat_resumes_by_partition_and_numeric_offset(snowsink, db):
    first = [kcat(0, 8, {"id": 1}), kcat(1, 100, {"id": 2}), kcat(0, 9, {"id": 3})]
    pipe(snowsink, first)
    more = [kcat(0, 10, {"id": 4}), kcat(2, 0, {"id": 5}), kcat(0, 10, {"id": 4})]
    assert pipe(snowsink, first + more).counts() == (2, 2, 0)
    assert db.rows() == [{"ID": n} for n in range(1, 6)]


def test_saved_kcat_files_out_of_order_are_an_error(snowsink, folder):
    snowsink.file("in/feb.jsonl", [kcat(0, 5, {"id": 5})])
    snowsink.file("in/jan.jsonl", [kcat(0, 1, {"id": 1})])
    snowsink.refuse(folder, *SCOPE).names("offset 1", "order")


@pytest.mark.parametrize("late", [1, 6])
def test_a_saved_kcat_file_that_comes_late_is_an_error(snowsink, folder, run, late):
    for offset in (5, 9):
        snowsink.file(f"in/{offset}.jsonl", [kcat(0, offset, {"id": offset})])
        assert run() == 1
    snowsink.file(f"in/{late}.jsonl", [kcat(0, late, {"id": late})])
    snowsink.refuse(folder, *SCOPE).names(f"offset {late}", "another scope")


def test_a_tombstone_alone_moves_the_position(snowsink):
    assert pipe(snowsink, [kcat(3, 41, None)]).report["skipped"] == 1
    shown = snowsink.run("position", *SCOPE, "--config", snowsink.configure())
    token = {"v": 1, "by": "kafka", "offsets": {"t/3": 41}, "gaps": {"t/3": [[0, 40]]}}
    assert json.loads(shown.stdout) == token


def test_debezium_resumes_by_offset_whatever_its_log_positions(snowsink, db):
    changes = [event("c", {"id": 1, "v": "a"}, lsn=90), event("u", {"id": 1, "v": "b"}, lsn=10)]
    stream = [kcat(0, offset, change) for offset, change in enumerate(changes)]
    for records in (stream[:1], stream, stream[:1]):
        pipe(snowsink, records, *DEBEZIUM, mode="cdc", key=["id"])
    assert db.values("V") == ["b"]


BY_ID = {"config": {"input": {"position_field": "id"}}}


@pytest.mark.parametrize("values", [[9, 10, 2**70, 2**70 + 1], ["2025-01", "2025-02", "a", "b"]])
def test_a_stream_resumes_by_its_position_field(snowsink, db, values):
    for count in (1, 3, 4, 4):
        pipe(snowsink, ids(*values[:count]), **BY_ID)
    assert db.values("ID") == values


@pytest.mark.parametrize(
    ("second", "word"), [(5, "must rise"), (4, "must rise"), ("x", "mixes"), (None, "null")]
)
def test_a_position_that_does_not_rise_is_an_error(snowsink, db, second, word):
    pipe(snowsink, ids(5, second), expect=Exit.BAD_DATA, **BY_ID).names(word, line=2)
    assert db.tables() == [name for name in db.tables() if name.startswith("_SNOWSINK_")]


def test_plain_stdin_cannot_have_a_scope(snowsink):
    pipe(snowsink, ids(1), expect=Exit.CONFIG).names("position_field", "kcat")


def test_a_scope_keeps_to_one_way_of_resuming(snowsink):
    pipe(snowsink, ids(1), **BY_ID)
    snowsink.load(ids(1), *SCOPE, expect=Exit.CONFIG).names("the field id", "files")
