"""What the names of files and folders say: their order, and their partition's fields."""

import os

import pyarrow as pa
import pytest

from standin import faults
from support import Exit, jsonl
from support.inputs import SCOPE, parquet

UPSERT = {"mode": "upsert", "key": ["id"]}
SMALL_PAGES = {"input": {"page_bytes": 100_000}}


@pytest.mark.parametrize("by", ["folder", "glob"])
@pytest.mark.parametrize(
    "oldest_first",
    [
        "a.jsonl.10 a.jsonl.2 a.jsonl.1 a.jsonl",
        "a.jsonl-20261231 a.jsonl-20270101 a.jsonl",
        "a.jsonl.001 a.jsonl.002 a.jsonl.010",
        "a.jsonl.2 a.jsonl.1",
        "a.jsonl.1 a.jsonl.2",
        "a-2.jsonl a-10.jsonl a-100.jsonl",
        "9/a.jsonl 10/a.jsonl",
        "9/part-ff.jsonl 10/part-aa.jsonl",
        "12A3.jsonl 1A23.jsonl",
    ],
)
def test_numbered_files_apply_oldest_first(snowsink, db, folder, oldest_first, by):
    names, paths = oldest_first.split(), []
    for age, name in enumerate(names):
        # Each file overrules the one before it on a key of their own.
        paths.append(snowsink.file(f"in/{name}", [{"id": age + n, "v": age} for n in (0, 1)]))
        os.utime(paths[-1], (age, age))
    snowsink.load(*([folder] if by == "folder" else sorted(paths)), **UPSERT)
    assert db.values("V") == [*range(len(names)), len(names) - 1]


def test_the_rest_of_a_rotated_log_applies_before_the_new_one(snowsink, db, folder):
    log = snowsink.file("in/app.jsonl", [{"id": 1, "v": "a"}])
    snowsink.load(folder, *SCOPE, **UPSERT)
    log.write_text(log.read_text() + jsonl([{"id": 1, "v": "b"}]))
    log.rename(folder / "app.jsonl.1")
    snowsink.file("in/app.jsonl", [{"id": 1, "v": "c"}])
    snowsink.load(folder, *SCOPE, **UPSERT)
    assert db.values("V") == ["c"]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.jsonl", lambda n: [{"id": n}]),
        ("t.csv", lambda n: f"id\n{n}\n"),
        ("t.snappy.parquet", lambda n: parquet(pa.table({"id": [n]}))),
    ],
    ids=["jsonl", "csv", "parquet"],
)
def test_partition_folders_are_fields(snowsink, db, folder, method, name, write):
    snowsink.file(f"in/year=2026/city=a%2Fb/{name}", write(1))
    snowsink.file(f"in/year=2027/city=__HIVE_DEFAULT_PARTITION__/{name}", write(2))
    snowsink.load(folder, table=None, config={"input": {"page_bytes": 1}})
    assert db.rows() == [
        {"ID": 1, "YEAR": 2026, "CITY": "a/b"},
        {"ID": 2, "YEAR": 2027, "CITY": None},
    ]


def test_a_records_own_field_wins_and_a_folder_may_be_a_key_or_skipped(snowsink, db, folder):
    snowsink.file("in/env=prod/shop=7/t.jsonl", [{"id": 1}, {"id": 1, "shop": 8}])
    snowsink.load(folder, mode="upsert", key=["shop", "id"], columns={"env": {"skip": True}})
    assert db.rows() == [{"ID": 1, "SHOP": 7}, {"ID": 1, "SHOP": 8}]


def test_a_dead_letter_keeps_its_partition(snowsink, db, folder):
    snowsink.file("in/day=2027-01-02/t.csv", "id\n1\n2,\n")
    snowsink.load(folder, "--dead-letters", "dead.jsonl")
    dead = snowsink.directory / "dead.jsonl"
    dead.write_text(dead.read_text().replace('"2,"', '"2"'))
    snowsink.load(dead)
    assert [str(day) for day in db.values("DAY")] == ["2027-01-02"] * 2


def test_a_table_that_began_in_october_takes_january(snowsink, db):
    for month in ("10", "01"):
        snowsink.load(snowsink.file(f"in/month={month}/t.jsonl", [{"id": int(month)}]))
    assert db.values("MONTH") == [1, 10]


def test_only_a_name_and_a_value_make_a_partition(snowsink, db, folder):
    snowsink.file("in/export (n=50)/YWJj==/YWI=/_d=1/t.jsonl", [{"id": 1}])
    snowsink.load(folder)
    assert db.rows() == [{"ID": 1, "_D": 1}]


def test_a_partition_above_the_input_is_reported(snowsink):
    path = snowsink.file("env=prod/in/t.jsonl", [{"id": 1}])
    assert '"env"' in snowsink.load(path.parent).report["details"]["warnings"][0]


@pytest.mark.parametrize("stays", [True, False], ids=["beside it", "in its stead"])
def test_the_same_bytes_in_another_partition_are_other_rows(snowsink, db, folder, stays):
    def write(day, count):
        path = snowsink.file(f"in/day={day}/t.jsonl", [{"id": n} for n in range(count)])
        os.utime(path, (1, 1))
        return path

    for count in (1, 2):
        first = write(1, count)
        snowsink.load(folder, *SCOPE)
    write(2, 2)
    if not stays:
        first.unlink()
    snowsink.load(folder, *SCOPE)
    assert sorted(db.select("DAY, ID")) == [(1, 0), (1, 1), (2, 0), (2, 1)]


@pytest.mark.parametrize("to", ["day=2", "done"])
def test_a_loaded_file_that_changes_partition_is_not_guessed_at(snowsink, db, folder, to):
    snowsink.file("in/day=1/t.jsonl", [{"id": 1}])
    snowsink.load(folder, *SCOPE)
    (folder / "day=1").rename(folder / to)
    snowsink.load(folder, *SCOPE, expect=Exit.BAD_DATA).names("if_unsure")
    assert db.values("DAY") == [1]


def test_keys_and_configs_in_a_folder_are_not_data(snowsink, db, folder):
    for name in ("snowsink.p8", "snowsink.yaml", "user.pem"):
        snowsink.file(f"in/{name}", [{"id": 0}])
    snowsink.file("in/data", [{"id": 1}])
    config = snowsink.configure().rename(folder / "prod.json")
    snowsink.run("load", folder, "--format", "jsonl", "--table", "T", "--config", config)
    assert db.rows() == [{"ID": 1}]


def test_replace_does_not_go_on_without_a_file_that_was_swapped(snowsink, standin, db, folder):
    snowsink.load([{"id": 0}])
    pages = [{"id": n, "v": os.urandom(500).hex()} for n in range(8000)]
    for path in (snowsink.file("in/a.jsonl", pages), snowsink.file("in/b.jsonl", [{"id": -1}])):
        os.utime(path, (1, 1))
    hold = standin.inject(faults.Hold(), when=lambda request: request.kind == "login")
    running = snowsink.start(folder, *SCOPE, "--workers", 1, mode="replace", config=SMALL_PAGES)
    hold.wait()
    snowsink.file("new.jsonl", [{"id": -2}]).rename(folder / "b.jsonl")
    hold.release()
    running.wait(Exit.FAILED).names("b.jsonl", "all of the input")
    assert db.values("ID") == [0]
