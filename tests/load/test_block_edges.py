"""The component reads many bytes at a time. No value may depend on where their blocks end."""

import json

import pytest

from support.inputs import event

AWKWARD = ['"', "\\", "\n", "{", "]", "|", "!", "#", " ", "\x7f", "é", '\\"}']
TEXTS = ["x" * before + odd + "y" * (before % 37) for before in range(70) for odd in AWKWARD]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def test_a_text_arrives_whole_wherever_it_has_an_awkward_character(snowsink, db):
    records = [{"id": n, "v": text, "o": {"k": text}} for n, text in enumerate(TEXTS)]
    snowsink.load(lines(records), method="copy")
    assert db.select() == [tuple(record.values()) for record in records]


def test_the_row_of_an_event_ends_at_its_own_brace(snowsink, db):
    rows = [{"id": n, "v": "-" + text, "a": [text]} for n, text in enumerate(TEXTS)]
    events = lines(event("c", row) for row in rows)
    snowsink.load(events, "--format", "debezium", mode="cdc", key=["id"], method="copy")
    assert db.select() == [tuple(row.values()) for row in rows]


@pytest.mark.parametrize("control", ["\x00", "\x02", "\t", "\x1f"])
def test_a_raw_control_character_is_refused_anywhere_in_a_text(snowsink, db, control):
    bad = "".join(f'{{"id": 0, "v": "{"x" * before}{control}"}}\n' for before in range(70))
    letters = snowsink.file("letters.jsonl", "")
    text = '{"id": 1, "v": "' + "x" * 80 + '"}\n' + bad
    snowsink.load(text, "--dead-letters", letters)
    assert (db.values("ID"), len(letters.read_text().splitlines())) == ([1], 70)
