"""Keyed modes where the stored rows, or their columns' settings, decide the result."""

import pytest

from support import Exit
from support.inputs import DEBEZIUM, UNAVAILABLE, event

CDC = {"mode": "cdc", "key": ["id"]}
UPSERT = {"mode": "upsert", "key": ["id"]}


def move(v):
    return event("u", {"id": 2, "v": v, "doc": UNAVAILABLE}, before={"id": 1})


def test_a_repeated_change_of_key_keeps_the_unchanged_value(snowsink, db, method):
    snowsink.load([event("c", {"id": 1, "v": 1, "doc": "long text"})], *DEBEZIUM, **CDC)
    for _ in range(2):
        snowsink.load([move(2)], *DEBEZIUM, **CDC)
        assert db.select() == [(2, 2, "long text")]


def test_a_stale_change_of_key_spares_the_newer_row(snowsink, db, method):
    rows = [{"id": 1, "v": 1, "doc": "old text"}, {"id": 2, "v": 9, "doc": "new text"}]
    snowsink.load(rows, order_by="v", **CDC)
    snowsink.load([move(2)], *DEBEZIUM, order_by="v", **CDC)
    assert db.select() == [(2, 9, "new text")]


@pytest.mark.parametrize("batching", [None, {"count": 1}], ids=["one commit", "many"])
def test_a_deleted_row_holds_back_no_older_one(snowsink, db, method, batching):
    snowsink.load([{"id": 1, "v": 10}], order_by="v", **CDC)
    changes = [event("u", {"id": 1, "v": 11}), event("d", {"id": 1})]
    changes += [event("c", {"id": 1, "v": 2}), event("u", {"id": 1, "v": 1})]
    snowsink.load(changes, *DEBEZIUM, order_by="v", config={"batching": batching}, **CDC)
    assert db.select() == [(1, 2)]


def test_a_collated_key_is_one_key_however_it_is_spelled(snowsink, db, method):
    db.sql("CREATE TABLE T (ID VARCHAR(1) COLLATE 'en-ci', V NUMBER)")
    snowsink.load([{"id": "ab", "v": 1}, {"id": "AB", "v": 2}], **UPSERT)
    assert db.select() == [("AB", 2)]


def test_a_masked_column_is_not_read_until_the_role_is_vouched_for(snowsink, standin, db, method):
    snowsink.load([{"id": 1, "ssn": "123", "v": 1}, {"id": 2, "ssn": "456", "v": 1}])
    standin.sql("ALTER TABLE T ALTER COLUMN SSN SET MASKING POLICY HIDE")
    snowsink.load([{"id": 1, "ssn": "789", "v": 2}], **UPSERT)

    some_keep_it = [{"id": 1, "v": 3}, {"id": 2, "ssn": "000"}]
    refused = snowsink.load(some_keep_it, partial=True, expect=Exit.CONFIG, **UPSERT)
    refused.names("SSN", "role_is_unmasked")
    snowsink.load(some_keep_it, partial=True, role_is_unmasked=True, **UPSERT)
    assert db.select() == [(1, "789", 3), (2, "000", 1)]


def test_a_block_counts_its_copy_in_an_account_that_folds_names(snowsink, standin, db):
    standin.sql("ALTER ACCOUNT SET QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE")
    snowsink.load([{"id": 1}], mode="replace", method="copy")
    assert db.select() == [(1,)]


def test_a_required_column_widens_to_a_variant(snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER, V NUMBER NOT NULL)")
    db.sql("INSERT INTO T VALUES (1, 5)")
    snowsink.load([{"id": 2, "v": "five"}], on_type_conflict="widen")
    assert db.values("V") == [5, "five"]
