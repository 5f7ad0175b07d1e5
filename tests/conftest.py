"""The fixtures of every end-to-end test.

    def test_a_record_arrives(snowsink, db):
        snowsink.load([{"id": 1}], mode="upsert", key=["id"])
        assert db.rows() == [{"ID": 1}]

SNOWSINK_BIN and SNOWSINK_WASM name the binary and the WASI-only component, if not those in target/.
SNOWSINK_LIVE_CONFIG names a JSON config for an account. Tests that do not ask for `standin` then
run there, each in a schema that it makes and drops.
"""

import copy
import json
import os
import uuid
from pathlib import Path

import pytest

from standin import StandIn
from support import Database, Snowsink
from support.live import LiveAccount
from support.program import BINARY, ROOT

LIVE_CONFIG = os.environ.get("SNOWSINK_LIVE_CONFIG")


@pytest.fixture(scope="session")
def shared_standin():
    with StandIn() as server:
        yield server


@pytest.fixture
def standin(shared_standin):
    """A fresh account on the stand-in, for faults and for a look at what was sent."""
    shared_standin.reset()
    return shared_standin


@pytest.fixture
def db(request):
    """An empty schema, where `snowsink` loads."""
    if not LIVE_CONFIG or "standin" in request.fixturenames:
        server = request.getfixturevalue("standin")
        config = server.config()
        config["sink"]["retry"] = {"attempts": 3, "first_delay_ms": 1}
        yield Database(server.sql, config)
        return
    config = json.loads(Path(LIVE_CONFIG).read_text())
    account = LiveAccount(copy.deepcopy(config))
    schema = config["sink"]["schema"] = f"SNOWSINK_TEST_{uuid.uuid4().hex.upper()}"
    account.sql(f"CREATE SCHEMA {schema}")
    yield Database(LiveAccount(config).sql, config)
    account.sql(f"DROP SCHEMA {schema}")


@pytest.fixture
def snowsink(db, tmp_path):
    """The binary, in an empty directory, with no profile, proxy or variable of the user's."""
    assert BINARY.exists(), f"{BINARY} is missing: run `make build`"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        # One cache, so that the component is compiled once.
        "XDG_CACHE_HOME": str(ROOT / "target/test-cache"),
    }
    program = Snowsink(tmp_path, copy.deepcopy(db.config), env)
    yield program
    for running in program.started:
        running.close()


@pytest.fixture(params=["insert", "copy"])
def method(request, snowsink):
    """Runs the test under each method, which it sets for every load."""
    snowsink.config["sink"]["method"] = request.param
    return request.param
