"""What examples/ holds works."""

import subprocess
import sys

from support.program import BINARY, ROOT


def python(snowsink, *arguments):
    env = snowsink.env | {"PYTHONPATH": str(ROOT / "tests"), "SNOWSINK_BIN": str(BINARY)}
    return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)


def test_the_demo_shows_a_typed_table(snowsink):
    demo = python(snowsink, ROOT / "examples/demo.py")
    assert demo.returncode == 0, demo.stderr
    for shown in (
        "NUMBER(38,9)",
        "98765432109876543.21",
        "TIMESTAMP_TZ",
        "17:00:00.123456789",
        "VARIANT",
        '[{"qty":2,"sku":"A-1"}]',
        "山田 花子",
        "NULL",
    ):
        assert shown in demo.stdout
