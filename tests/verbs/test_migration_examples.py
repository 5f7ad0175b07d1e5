"""The examples of docs/migrating.md, as they stand."""

import json
import shutil
from base64 import b64encode

import pytest

from support.program import ROOT

EXAMPLES = ROOT / "examples"
ORDERS = EXAMPLES / "orders.jsonl"
IDS = sorted(json.loads(line)["id"] for line in ORDERS.read_text().splitlines())


@pytest.fixture
def example(snowsink, standin):
    standin.sql("CREATE WAREHOUSE LOAD_WH; CREATE DATABASE ANALYTICS; CREATE SCHEMA ANALYTICS.RAW")
    snowsink.env["SNOWFLAKE_ACCOUNT"] = standin.account
    snowsink.file("snowflake_key.pem", standin.private_key_pem)

    def run(name, source=ORDERS, *arguments):
        config = shutil.copy(EXAMPLES / name, snowsink.directory)
        network = f"network={json.dumps(standin.config()['network'])}"
        running = snowsink.spawn(
            "load", source, "-c", config, "--set", network, "--json", *arguments
        )
        outcome = running.wait(stdin=ORDERS.read_text() if source == "-" else "")
        assert outcome.report["details"].get("warnings", []) == []
        return outcome.report

    return run


def ids(standin, expression="ID", table="EVENTS"):
    return sorted(row[0] for row in standin.sql(f"SELECT {expression} FROM ANALYTICS.RAW.{table}"))


def test_faucet_inserts_each_record_once(example, standin):
    assert [example("faucet/snowsink.yaml")["loaded"] for _ in range(2)] == [len(IDS), 0]
    assert ids(standin) == IDS and standin.uploads == []


def test_faucet_bulk_loads_through_an_external_stage(example, snowsink, standin):
    stage = standin.external_stage("s3", "ANALYTICS.RAW.EVENTS_STAGE")
    snowsink.env |= {name.upper(): value for name, value in stage["storage_options"].items()}
    snowsink.env |= {"STAGE_URL": stage["url"], "SNOWFLAKE_TOKEN": standin.issue_token()}
    example("faucet/bulk_load.yaml")
    assert ids(standin) == IDS
    assert [file.stage for file in standin.staged_files()] == ["ANALYTICS.RAW.EVENTS_STAGE"]


def test_expanso_hands_a_file_to_a_pipe(example, snowsink, standin):
    snowsink.env["SNOWFLAKE_PRIVATE_KEY"] = standin.private_key_pem.replace("\n", "\\n")
    standin.sql((EXAMPLES / "expanso/pipe.sql").read_text())
    example("expanso/snowsink.yaml", "-", "--follow")
    assert ids(standin, "RECORD:id::NUMBER") == IDS
    (file,) = standin.staged_files()
    assert file.path.startswith("events/20") and file.path.endswith(".json.gz")


def test_filament_merges_by_key(example, standin):
    for _ in range(2):
        assert example("filament/snowsink.yaml")["details"]["method"] == "copy"
    assert ids(standin, table="ORDERS") == IDS


def test_monad_infers_a_table_and_keeps_the_fields_case(example, snowsink, standin):
    snowsink.env["SNOWFLAKE_PRIVATE_KEY"] = b64encode(standin.private_key_pem.encode()).decode()
    assert example("monad/snowsink.yaml", "-", "--follow")["details"]["method"] == "insert"
    assert ids(standin, '"id"') == IDS
