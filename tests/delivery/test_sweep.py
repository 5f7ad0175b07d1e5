"""A later run removes what a crash left, and nothing else."""

import time

from standin import faults
from support.trouble import leftovers, writes_table

RECORDS = [{"id": 1}, {"id": 2}]
UPSERT = {"mode": "upsert", "key": ["id"], "batch_size": 1}
# A load of a single page does not sweep.
SWEEPING = {"config": {"input": {"page_bytes": 1}}}
WEEK = 7 * 24 * 3600


def test_a_sweep_takes_an_old_crashs_litter_and_spares_a_live_run(snowsink, standin, db, method):
    started = int((time.time() - WEEK) * 1000)
    db.sql(f'CREATE TRANSIENT TABLE "_SNOWSINK_WORK_{started}_ABCDEFGH_0" (V VARIANT)')
    db.sql("CREATE TABLE MINE (ID NUMBER)")
    standin.plant_file(f"@~/snowsink/{started}-abcdefgh/0.parquet", b"litter")
    standin.plant_file("@~/snowsink/notes.txt", b"the user's")
    standin.plant_file(f"@~/snowsink-too/{started}-abcdefgh/0.parquet", b"the user's")
    standin.age(WEEK)
    old = leftovers(standin)
    mine = [name for name in old if "notes" in name or "-too" in name]

    hold = standin.inject(faults.Hold(), when=writes_table)
    live = snowsink.start(RECORDS, name="live.jsonl", **UPSERT)
    hold.wait()
    in_use = set(leftovers(standin)) - set(old)
    assert in_use

    snowsink.load(RECORDS, table="other", **SWEEPING)
    assert leftovers(standin) == sorted([*mine, *in_use])
    hold.release()
    live.wait()
    assert db.select() == [(1,), (2,)]
    assert (leftovers(standin), db.tables()) == (mine, ["MINE", "OTHER", "T"])


def test_a_sweep_that_fails_does_not_fail_the_load(snowsink, standin, db):
    failure = standin.inject(faults.FailStatement(containing="LIST"), times=None)
    snowsink.load(RECORDS, **SWEEPING)
    assert failure.hits
    assert db.select() == [(1,), (2,)]
