"""What examples/ holds works."""

import json
import subprocess
import sys
from decimal import Decimal

from support.program import BINARY, ROOT, WASI_ONLY

ORDERS = ROOT / "examples/orders.jsonl"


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


def test_a_host_in_python_loads_through_the_wasi_only_component(snowsink, standin, db):
    # wasmtime-py trusts public certificate authorities alone, hence plain HTTP.
    sink = standin.config(auth="pat")["sink"] | {"endpoint": standin.plain_url}
    config = snowsink.file("sink.json", json.dumps({"sink": sink}))
    host = python(snowsink, ROOT / "examples/python/load.py", WASI_ONLY, config, ORDERS)
    assert (host.returncode, host.stdout) == (0, "Loaded 4 rows.\n"), host.stderr
    orders = [json.loads(line, parse_float=Decimal) for line in ORDERS.read_text().splitlines()]
    assert db.select("ID, CUSTOMER, TOTAL, ITEMS", "ORDERS") == [
        (order["id"], order["customer"], order["total"], order["items"]) for order in orders
    ]
