"""snowsink.wasm in the example hosts, which know only the WIT."""

import json
import subprocess
import sys
from decimal import Decimal

import pytest

from support.program import ROOT, TIMEOUT_SECONDS, WASI_ONLY
from support.trouble import leftovers

EXAMPLES = ROOT / "examples"
ORDERS = EXAMPLES / "orders.jsonl"
# Three pages, and too much for one request.
MANY = [{"id": number, "text": f"{number}é" * 150} for number in range(3000)]


@pytest.fixture(scope="module")
def bindings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bindings")
    subprocess.run(["node", EXAMPLES / "node/transpile.js", WASI_ONLY, folder], check=True)
    return folder


@pytest.fixture(params=[pytest.param("node", marks=pytest.mark.tools), "python"])
def host(request, snowsink, standin):
    if request.param == "node":
        program = ["node", EXAMPLES / "node/load.js", request.getfixturevalue("bindings")]
        snowsink.env["NODE_EXTRA_CA_CERTS"] = str(standin.ca_file)
    else:
        program = [sys.executable, EXAMPLES / "python/load.py", WASI_ONLY]
        # wasmtime-py trusts public certificate authorities alone.
        snowsink.config["sink"]["endpoint"] = standin.plain_url

    def load(source, expect=0, **sink):
        command = [*program, snowsink.configure(**sink), source]
        done = subprocess.run(
            command, env=snowsink.env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        assert done.returncode == expect, done.stderr
        return done

    return load


def test_orders_keep_their_values(host, db):
    assert host(ORDERS).stdout == "Loaded 4 rows.\n"
    orders = [json.loads(line, parse_float=Decimal) for line in ORDERS.read_text().splitlines()]
    assert db.select("ID, CUSTOMER, TOTAL, ITEMS", "ORDERS") == [
        (order["id"], order["customer"], order["total"], order["items"]) for order in orders
    ]


# The stand-in's stage has a public name, which only the reference host can be told to resolve.
def test_pages_land_as_one_commit(host, snowsink, standin, db):
    host(snowsink.file("t.jsonl", MANY), method="insert")
    assert db.select("ID, TEXT") == [(row["id"], row["text"]) for row in MANY]
    assert leftovers(standin) == []


def test_a_bad_record_on_a_later_page_is_named_and_nothing_stays(host, snowsink, standin):
    source = snowsink.file("t.jsonl", MANY)
    source.write_bytes(source.read_bytes() + b'{"id": }')
    refused = host(source, expect=1, method="insert")
    assert refused.stderr.startswith(f"bad-record: {source}, line 3001: ")
    assert standin.tables() == []


def test_an_empty_file_can_empty_its_table(host, snowsink, db):
    db.sql("CREATE TABLE T AS SELECT 1 AS ID")
    host(snowsink.file("t.jsonl", ""), mode="replace", allow_empty=True)
    assert db.rows() == []
