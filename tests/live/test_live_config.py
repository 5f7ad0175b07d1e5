"""SNOWSINK_LIVE_CONFIG moves the tests to the account that it names. Here that is a stand-in."""

import json
import os
import subprocess
import sys

from support.program import ROOT


def test_the_variable_moves_tests_to_another_account(standin, tmp_path):
    config = tmp_path / "live.json"
    config.write_text(json.dumps(standin.config()))
    chosen = "tests/types/test_existing_tables.py::test_every_column_type_takes_what_fits_exactly"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", chosen],
        cwd=ROOT,
        env=os.environ | {"SNOWSINK_LIVE_CONFIG": str(config)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    loads = [each for each in standin.statements if each.kind in ("INSERT", "COPY")]
    assert sorted(each.kind for each in loads) == ["COPY", "INSERT"]
    assert all("SNOWSINK_TEST_" in each.sql for each in loads)
