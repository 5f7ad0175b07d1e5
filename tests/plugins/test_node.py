"""snowsink.wasm in a runtime other than Wasmtime."""

import json
import subprocess
from decimal import Decimal

import pytest

from support.program import ROOT, TIMEOUT_SECONDS, WASI_ONLY
from support.trouble import leftovers

EXAMPLE = ROOT / "examples/node"
ORDERS = ROOT / "examples/orders.jsonl"
# Three pages, and too much for one request.
MANY = [{"id": number, "text": f"{number}é" * 150} for number in range(3000)]


@pytest.fixture(scope="module")
def bindings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bindings")
    subprocess.run(["node", EXAMPLE / "transpile.js", WASI_ONLY, folder], check=True)
    return folder


@pytest.fixture
def node(bindings, snowsink, standin):
    def load(source, **sink):
        config = snowsink.configure(**sink)
        env = snowsink.env | {"NODE_EXTRA_CA_CERTS": str(standin.ca_file)}
        command = ["node", EXAMPLE / "load.js", bindings, config, source]
        return subprocess.run(
            command, env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )

    return load


def test_orders_load_over_tls_with_a_key_pair(node, db):
    host = node(ORDERS)
    assert (host.returncode, host.stdout) == (0, "Loaded 4 rows.\n"), host.stderr
    orders = [json.loads(line, parse_float=Decimal) for line in ORDERS.read_text().splitlines()]
    assert db.select("ID, CUSTOMER, TOTAL, ITEMS", "ORDERS") == [
        (order["id"], order["customer"], order["total"], order["items"]) for order in orders
    ]


# The stand-in's stage has a public name, which only the reference host can be told to resolve.
def test_pages_land_as_one_commit(node, snowsink, standin, db):
    host = node(snowsink.file("t.jsonl", MANY), method="insert")
    assert host.returncode == 0, host.stderr
    assert db.select("ID, TEXT") == [(row["id"], row["text"]) for row in MANY]
    assert leftovers(standin) == []


def test_a_bad_record_on_a_later_page_is_named_and_nothing_stays(node, snowsink, standin):
    source = snowsink.file("t.jsonl", MANY)
    source.write_bytes(source.read_bytes() + b'{"id": "\xff"}')
    host = node(source, method="insert")
    assert host.returncode == 1
    assert host.stderr.startswith(f"bad-record: {source}, line 3001: ")
    assert standin.tables() == []
