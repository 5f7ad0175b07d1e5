"""Bad records and wrong settings: the error says where and why, and the table is as it was."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from support import Exit

BAD_LINES = {
    "cut short": (b'{"id":2,"v":"abc', ["closing quote"]),
    "no closing brace": (b'{"id":2', []),
    "trailing comma": (b'{"id":2,}', []),
    "two records on a line": (b'{"id":2}{"id":3}', []),
    "leading zero": (b'{"id":02}', []),
    "bare NaN": (b'{"id":NaN}', []),
    "raw tab in a string": (b'{"id":2,"v":"a\tb"}', ["escape"]),
    "unknown escape": (b'{"id":2,"v":"\\x41"}', ["escape"]),
    "half a surrogate pair": (b'{"id":2,"v":"\\ud83d"}', ["whole character"]),
    "broken nested value": (b'{"id":2,"tree":{"a":[1,}}', []),
    "invalid UTF-8": (b'{"id":2,"v":"caf\xe9"}', ["UTF-8"]),
    "an array": (b"[2]", ["object"]),
    "a number": (b"2", ["object"]),
    "null": (b"null", ["object"]),
    "a repeated key": (b'{"id":2,"twice":1,"twice":1}', ["twice"]),
    "a key repeated by an escape": (b'{"id":2,"twice":1,"tw\\u0069ce":2}', ["twice"]),
    "a repeated nested key": (b'{"id":2,"tree":{"twice":1,"twice":2}}', ["twice"]),
    "a value that does not fit": (b'{"id":"two"}', ["ID", "NUMBER", "two"]),
}


@pytest.fixture
def table(db):
    db.sql("CREATE TABLE T (ID NUMBER, V VARCHAR)")
    db.sql("INSERT INTO T VALUES (0, 'old')")


@pytest.mark.parametrize("case", BAD_LINES)
def test_a_bad_line_is_named_and_changes_nothing(snowsink, db, table, case):
    line, words = BAD_LINES[case]
    data = b'{"id":1,"fresh":true}\n\n' + line + b'\n{"id":4}\n'
    outcome = snowsink.refuse(data, name="events.jsonl")
    outcome.names(*words, line=3)
    assert outcome.error["source"].endswith("events.jsonl")
    assert outcome.report["loaded"] == 0
    assert db.rows() == [{"ID": 0, "V": "old"}]


def test_each_bad_line_is_rejected_alone_and_leaves_no_trace(snowsink, db, table, method):
    lines = [line + b'\n{"id":%d}\n' % n for n, (line, _) in enumerate(BAD_LINES.values(), 1)]
    outcome = snowsink.load(b"".join(lines), "--dead-letters", "dead.jsonl")
    bad = len(BAD_LINES)
    assert outcome.counts() == (2 * bad, bad, bad)
    assert db.rows()[1:] == [{"ID": n + 1, "V": None} for n in range(bad)]


def test_a_flaw_is_seen_in_an_object_that_looks_like_those_before_it(snowsink, db):
    flawed = ['{"a":1,"a":2}', '{"a":1,"b":2,"\\u0061":3}', '{"a":1,}', '{"a":01}', '{"a":"\t"}']
    flawed += ['{"a":1]', '{"a" 1}', '{"a":tru}', '{"a":1"b":2}']
    usual = {"a": 1, "b": "long enough for all that follow"}
    lines = [line for tree in flawed for line in (json.dumps(usual), tree)]
    data = "".join(f'{{"tree":{tree},"id":{n}}}\n' for n, tree in enumerate(lines))
    snowsink.load(data, "--dead-letters", "dead.jsonl")
    assert sorted(db.values("ID")) == list(range(0, len(lines), 2))
    assert db.values("TREE") == [usual] * len(flawed)


def test_people_are_told_the_file_and_the_line(snowsink):
    outcome = snowsink.refuse('{"id":1}\n' * 41 + "oops\n", name="events.jsonl", as_json=False)
    assert "events.jsonl" in outcome.stderr
    assert "42" in outcome.stderr


def test_the_first_bad_line_is_reported_whatever_the_workers(snowsink, db):
    data = '{"id":1}\n' * 200 + "oops\n" * 200
    snowsink.refuse(data, "--workers", 4, config={"input": {"page_bytes": 64}}).names(line=201)
    assert db.tables() == []


def test_a_quoted_value_is_short_and_cannot_drive_the_terminal(snowsink, table):
    outcome = snowsink.refuse([{"id": "\x1b[2J" + "long" * 5000}], as_json=False)
    assert "longlong" in outcome.stderr
    assert "\x1b[2J" not in outcome.stderr
    assert len(outcome.stderr) < 1000


def test_nesting_past_the_limit_is_refused(snowsink):
    deep = '{"id":1,"v":' + "[" * 200_000 + "]" * 200_000 + "}"
    snowsink.refuse(deep).names("nest", line=1)


def test_columns_past_the_limit_are_refused(snowsink, db):
    snowsink.refuse([{f"c{n}": n} for n in range(100_000)]).names("20000")
    assert db.tables() == []


def test_a_wrong_key_is_explained_with_snowflakes_code(snowsink, standin):
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    auth = {"config": {"private_key_pem": pem.decode(), "private_key_file": None}}
    outcome = snowsink.load([{"id": 1}], auth=auth, expect=Exit.CONFIG)
    outcome.names("key")
    assert (outcome.report["status"], outcome.error["code"]) == ("auth", "390144")


def test_a_wrong_account_is_explained_with_snowflakes_code(snowsink, standin):
    outcome = snowsink.load([{"id": 1}], account="testorg-other", expect=Exit.CONFIG)
    outcome.names("account")
    assert outcome.error["code"] == "390144"


def test_a_table_in_a_missing_database_is_explained_with_code_and_query_id(snowsink, method):
    outcome = snowsink.load([{"id": 1}], table="no_such_db.public.t", expect=Exit.CONFIG)
    outcome.names("NO_SUCH_DB")
    assert outcome.error["code"] and outcome.error["query_id"]


@pytest.mark.parametrize("name", ["a.b.c.d", '"open', "", "x" * 256])
def test_a_malformed_table_name_is_refused_before_any_request(snowsink, standin, name):
    snowsink.load([{"id": 1}], table=name, expect=Exit.CONFIG).names("table")
    assert standin.requests == []


def test_too_many_fields_blame_no_good_record(snowsink, db):
    records = [{f"f{n}": 1 for n in range(20_001)}, {"a": 1}]
    outcome = snowsink.refuse(records, "--dead-letters", "dead.jsonl")
    outcome.names("20000", line=1)
    assert outcome.report["rejected"] == 0


def test_memory_does_not_grow_with_the_number_of_tables(snowsink):
    for n in range(40):
        snowsink.file(f"many/t{n}.jsonl", [{"text": "x" * 100_000}] * 42)
    options = ("--dry-run", "--workers", 1, "--set", "sandbox.memory=96 MiB")
    assert snowsink.load(snowsink.directory / "many", *options, table=None).report["read"] == 1680
