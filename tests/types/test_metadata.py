"""The optional columns that say where a row came from."""

import time

METADATA = ["load_id", "loaded_at", "file", "line"]


def test_each_row_knows_its_load_time_file_and_line(snowsink, db, method):
    snowsink.file("in/a.jsonl", '{"id":1}\n\n{"id":2}\n')
    folder = snowsink.file("in/b.csv", 'id,note\n3,"two\nlines"\n4,x\n').parent
    began = time.time_ns()
    snowsink.load(folder, "--workers", 2, metadata=METADATA)
    snowsink.load([{"id": 5}], name="c.jsonl", metadata=METADATA)

    files = [file.rpartition("/")[2] for file in db.values("_SNOWSINK_FILE")]
    assert files == ["a.jsonl", "a.jsonl", "b.csv", "b.csv", "c.jsonl"]
    assert db.values("_SNOWSINK_LINE") == [1, 3, 2, 4, 1]
    *first, second = db.values("_SNOWSINK_LOAD_ID")
    assert len(set(first)) == 1 and second not in first
    assert all(abs(at.nanos - began) < 600e9 for at in db.values("_SNOWSINK_LOADED_AT"))


def test_only_the_chosen_columns_are_added(snowsink, db):
    snowsink.load([{"id": 1}])
    snowsink.load([{"id": 2}], metadata=["line"])
    assert db.rows() == [{"ID": 1, "_SNOWSINK_LINE": None}, {"ID": 2, "_SNOWSINK_LINE": 1}]


def test_an_upsert_moves_the_place_to_the_winning_record(snowsink, db, method):
    settings = {"mode": "upsert", "key": ["id"], "metadata": ["line"]}
    snowsink.load([{"id": 1}], **settings)
    snowsink.load([{"id": 1}, {"id": 2}, {"id": 1}], **settings)
    assert db.values("_SNOWSINK_LINE") == [3, 2]


def test_a_field_cannot_overwrite_a_metadata_column(snowsink):
    snowsink.refuse([{"_snowsink_line": 9}], metadata=["line"]).names("_SNOWSINK_LINE")
