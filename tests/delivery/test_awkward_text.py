"""Names, scopes, tokens and values stay text, also inside a block inside a literal."""

import pytest

from support.inputs import DEBEZIUM, event

AWKWARD = ["$$", "'", '"', "\\", "\\'; DROP TABLE T; --", "? :n /* %_ */ \\x41"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.mark.parametrize("text", AWKWARD)
def test_in_a_scoped_keyed_load(snowsink, db, method, text):
    table, key, column = f"t{text}", f"K{text}".upper(), f"V{text}".upper()
    # The file's name is part of the scope's token and ledger.
    source = snowsink.file(f"f{text.replace('/', '')}.jsonl", [{key: text, column: text}])
    options = {
        "config": {"scope": f"s{text}"},
        "table": quoted(table),
        "mode": "upsert",
        "key": [quoted(key)],
        "query_tag": text,
    }
    assert snowsink.load(source, **options).report["loaded"] == 1
    assert snowsink.load(source, **options).report["loaded"] == 0
    assert db.rows(quoted(table)) == [{key: text, column: text}]


def test_in_values_that_travel_as_a_literal(snowsink, db):
    values = [*AWKWARD, "\n\r\t\x00\x1f\x7f", "\\u0041", "\u2028🙂", "''"]
    snowsink.load([{"id": n, "v": v, "w": [v]} for n, v in enumerate(values)], mode="replace")
    assert db.select("ID, V, W") == [(n, v, [v]) for n, v in enumerate(values)]


def test_in_table_names_that_come_from_records(snowsink, db, method):
    changes = [event("c", {"id": n}, table=f"t{text}") for n, text in enumerate(AWKWARD)]
    snowsink.load(changes, *DEBEZIUM, table=None, mode="cdc", key=["id"])
    for n, text in enumerate(AWKWARD):
        assert db.select("*", quoted(f"t{text}".upper())) == [(n,)]
