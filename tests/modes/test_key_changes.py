"""Debezium's change of key: a delete, a tombstone and an insert, at one log position."""

import json
import signal

import pytest

from standin import faults
from support import Exit
from support.inputs import DEBEZIUM, UNAVAILABLE, event, with_schema
from support.trouble import writes_table
from support.waiting import until


@pytest.fixture(autouse=True)
def stored(snowsink, db):
    snowsink.config["sink"] |= {"mode": "cdc", "key": ["id"]}
    db.sql("CREATE TABLE T (ID NUMBER, BODY VARCHAR)")
    db.sql("INSERT INTO T VALUES (1, 'long')")


def move(old, new):
    row = {"id": new, "body": UNAVAILABLE}
    return [event("d", {"id": old}, lsn=100 + old), None, event("c", row, lsn=100 + old)]


def from_kcat(events):
    headers = {"d": "__debezium.newkey", "c": "__debezium.oldkey"}
    return [
        {"topic": "t", "partition": 0, "offset": offset, "payload": each and json.dumps(each)}
        | ({"headers": [headers[each["op"]], "{id:1}"]} if each else {})
        for offset, each in enumerate(events)
    ]


def with_schemas(events):
    fields = {"id": {"type": "int32"}, "body": {"type": "string"}}
    return [each and with_schema(each, **fields) for each in events]


def without_tombstones(events):
    return [each for each in events if each]


@pytest.mark.parametrize("form", [list, from_kcat, with_schemas, without_tombstones])
@pytest.mark.parametrize("page_bytes", [1, 1 << 20])
@pytest.mark.parametrize("batching", [None, {"count": 1}, {"count": 2}], ids=str)
def test_the_row_moves_wherever_pages_and_commits_are_cut(snowsink, db, form, page_bytes, batching):
    config = {"batching": batching, "input": {"page_bytes": page_bytes}}
    outcome = snowsink.load(form(move(1, 2) + move(2, 3)), *DEBEZIUM, config=config)
    assert (db.select(), outcome.report["loaded"]) == ([(3, "long")], 4)


@pytest.mark.parametrize("form", [list, from_kcat])
def test_a_scope_never_stops_halfway_through_a_move(snowsink, standin, db, form):
    events = form(move(1, 2) + move(2, 3))
    arguments = (events, *DEBEZIUM, "--scope", "s")
    config = {"batching": {"count": 1}, "input": {"page_bytes": 1}}
    standin.inject(faults.FailStatement("MERGE"), at=2, when=writes_table)
    snowsink.load(*arguments, config=config, expect=Exit.FAILED)
    assert db.select() == [(2, "long")]
    assert snowsink.load(*arguments, config=config).report["loaded"] == 2
    assert db.select() == [(3, "long")]


def test_a_followed_delete_waits_for_its_insert_but_not_for_ever(snowsink, db):
    running = snowsink.start(None, *DEBEZIUM, "--follow", config={"batching": {"count": 1}})
    running.send([event("c", {"id": 5, "body": "x"})])
    until(lambda: len(db.select()) == 2)
    for each in move(1, 2):
        running.send([each])
    running.send([event("d", {"id": 5})])
    until(lambda: db.select() == [(2, "long")])
    running.wait()


def test_a_scope_that_is_stopped_keeps_half_a_move_for_its_next_run(snowsink, db):
    events = from_kcat([event("c", {"id": 5, "body": "x"}), *move(1, 2)])
    arguments = (*DEBEZIUM, "--scope", "s", "--follow")
    running = snowsink.start(None, *arguments, config={"batching": {"count": 1}})
    running.send(events[:1])
    until(lambda: len(db.select()) == 2)
    running.send(events[1:3])
    running.process.send_signal(signal.SIGTERM)
    running.process.wait(60)
    running.wait()
    running = snowsink.start(None, *arguments)
    running.send(events)
    running.wait()
    assert db.select() == [(2, "long"), (5, "x")]


def test_a_move_whose_new_row_is_bad_is_not_set_aside(snowsink, db):
    events = [*move(1, 2)[:2], event("c", {"id": "two", "body": UNAVAILABLE}, lsn=101)]
    snowsink.refuse(events, *DEBEZIUM, "--dead-letters", "dead.jsonl").names("two", line=3)
    assert db.select() == [(1, "long")]


def test_many_moves_of_long_rows_do_not_swell_the_statement(snowsink, standin, db):
    events = [each for n in range(1, 11) for each in move(n, n + 1)]
    events.append(event("c", {"id": 99, "body": "x" * 100_000}))
    snowsink.load(events, *DEBEZIUM)
    assert db.values("ID") == [11, 99]
    assert max(len(each.sql) for each in standin.statements) < 1_000_000


def test_the_source_may_change_a_key_that_is_not_ours(snowsink, db, method):
    snowsink.load(move(1, 1), *DEBEZIUM)
    assert db.select() == [(1, "long")]


DELETE, _, INSERT = move(1, 2)


@pytest.mark.parametrize(
    "before",
    [
        [],
        [event("d", {"id": 1}, lsn=7)],
        [event("d", {"id": 1}, lsn=101, table="other")],
        [DELETE, event("d", {"id": 9})],
    ],
    ids=["no delete", "another position", "another table", "further back"],
)
def test_no_value_is_invented_where_the_former_row_is_in_doubt(snowsink, db, before):
    refused = snowsink.refuse([*before, INSERT], *DEBEZIUM)
    refused.names("REPLICA IDENTITY", line=len(before) + 1)
    assert db.select() == [(1, "long")]


def test_records_after_a_held_delete_keep_their_lines_and_envelopes(snowsink, db):
    events = from_kcat([DELETE, None, event("c", {"id": None})])
    config = {"input": {"page_bytes": 1}}
    snowsink.load(events, *DEBEZIUM, "--dead-letters", "dead.jsonl", config=config)
    letter = json.loads((snowsink.directory / "dead.jsonl").read_text())
    assert (letter["line"], json.loads(letter["record"]), db.select()) == (3, events[2], [])
