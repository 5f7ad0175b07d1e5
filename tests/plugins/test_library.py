"""The programs in host/examples, which use the library's public API alone."""

import subprocess

from standin import faults
from support.program import BINARY, TIMEOUT_SECONDS
from support.trouble import leftovers

# `cargo test --release` builds them.
EXAMPLES = BINARY.with_name("examples")


def run(snowsink, example, *arguments, **sink):
    command = [EXAMPLES / example, snowsink.configure(**sink), *arguments]
    return subprocess.run(
        command, env=snowsink.env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )


def printed(snowsink, example, *arguments, **sink):
    program = run(snowsink, example, *arguments, **sink)
    assert program.returncode == 0, program.stderr
    return program.stdout


def test_changes_in_arrow_and_json_apply_once(snowsink, method, db):
    assert printed(snowsink, "stock") == "Day 0: 2 changes.\nDay 1: 3 changes.\n"
    assert printed(snowsink, "stock") == ""
    assert db.select(table="STOCK") == [("A-1", "anvil", 2), ("C-3", "chain", 40)]


def test_a_rerun_carries_on_from_the_last_token(snowsink, standin, db):
    def merges(request):
        return 'MERGE INTO "DB"."PUBLIC"."STOCK"' in (request.sql or "")

    standin.inject(faults.Status(400), at=2, when=merges)
    assert run(snowsink, "stock").returncode == 1
    assert db.select(table="STOCK") == [("A-1", "anvil", 3), ("B-2", "bolt", 500)]
    assert printed(snowsink, "stock") == "Day 1: 3 changes.\n"
    assert db.select(table="STOCK") == [("A-1", "anvil", 2), ("C-3", "chain", 40)]


def test_a_file_loads_through_the_library_s_reader(snowsink, standin, db):
    source = snowsink.file("in.csv", "id,name\n1,a\n2,b\n")
    assert printed(snowsink, "load", source, table="T", method="copy") == "Loaded 2 rows.\n"
    assert (db.select(), leftovers(standin)) == ([(1, "a"), (2, "b")], [])
