"""Trouble at each request of a load in turn."""

from dataclasses import dataclass
from itertools import count

import pytest

from support import Exit
from support.trouble import LASTING, PASSING, assert_truthful, end

BEFORE = [(1, "old"), (2, "old")]
RECORDS = [{"id": 2, "v": "new"}, {"id": 3, "v": "new"}]
CHANGES = [{"id": 1, "op": "d"}, *(record | {"op": "u"} for record in RECORDS)]
NEW = [(2, "new"), (3, "new")]
# These let a commit land unseen.
HIDING = ["no more replies", "lands after exit"]
KEY, OP = {"key": ["id"]}, {"op_field": "op"}


@dataclass
class Load:
    records: list
    after: list
    settings: dict
    # A scope makes a rerun safe where the mode itself does not.
    flags: tuple = ()


SCOPE = ("--scope", "nightly")
APPEND = Load(RECORDS, sorted(BEFORE + NEW), {})
LOADS = {
    "append": Load(RECORDS, APPEND.after, {}, SCOPE),
    "replace": Load(RECORDS, NEW, {"mode": "replace"}),
    # One row a request, so that `insert` goes through a work table.
    "upsert": Load(RECORDS, [(1, "old"), *NEW], {"mode": "upsert", "batch_size": 1, **KEY}),
    "delete": Load(RECORDS, [(1, "old")], {"mode": "delete", **KEY}),
    "cdc": Load(CHANGES, NEW, {"mode": "cdc", **KEY, **OP}),
    "cdc_append": Load(CHANGES[1:], APPEND.after, {"mode": "cdc_append", **OP}, SCOPE),
}


def rows(db):
    return sorted(db.select("ID, V"))


def at_each_request(snowsink, standin, db, load, trouble):
    """Yields each troubled run's outcome, with the trouble's orders still standing."""
    for at in count(1):
        standin.reset()
        db.sql("CREATE TABLE T (ID NUMBER, V VARCHAR)")
        db.sql("INSERT INTO T VALUES (1, 'old'), (2, 'old')")
        orders = trouble(standin, at)
        outcome = snowsink.load(load.records, *load.flags, expect=None, **load.settings)
        if not orders[0].hits:
            assert at > 2
            return
        print(f"trouble at request {at}, of {[each.kind for each in standin.requests]}")
        yield outcome, orders


@pytest.mark.parametrize("trouble", PASSING)
def test_a_load_gets_over_passing_trouble(snowsink, standin, db, method, trouble):
    for outcome, orders in at_each_request(snowsink, standin, db, APPEND, PASSING[trouble]):
        end(standin, orders)
        assert (outcome.code, rows(db)) == (Exit.OK, APPEND.after), outcome


@pytest.mark.parametrize("trouble", LASTING)
def test_the_exit_code_tells_what_lasting_trouble_left(snowsink, standin, db, method, trouble):
    codes = set()
    for outcome, orders in at_each_request(snowsink, standin, db, APPEND, LASTING[trouble]):
        end(standin, orders)
        assert_truthful(outcome, rows(db), BEFORE, APPEND.after)
        codes.add(outcome.code)
    assert codes - {Exit.OK, Exit.UNKNOWN}, "trouble before the commit is no unknown outcome"
    if trouble in HIDING:
        assert Exit.UNKNOWN in codes


@pytest.mark.parametrize("trouble", HIDING)
@pytest.mark.parametrize("mode", LOADS)
def test_a_rerun_gives_the_right_table(snowsink, standin, db, method, mode, trouble):
    load = LOADS[mode]
    for outcome, orders in at_each_request(snowsink, standin, db, load, LASTING[trouble]):
        end(standin, orders)
        assert_truthful(outcome, rows(db), BEFORE, load.after)
        snowsink.load(load.records, *load.flags, **load.settings)
        assert rows(db) == load.after


@pytest.mark.parametrize("trouble", ["lost reply", "lands late"])
def test_a_scoped_load_gets_over_passing_trouble(snowsink, standin, db, trouble):
    load = LOADS["append"]
    for outcome, orders in at_each_request(snowsink, standin, db, load, PASSING[trouble]):
        end(standin, orders)
        assert (outcome.code, rows(db)) == (Exit.OK, load.after), outcome
