import json

import pytest

from support.identity import IdentityServer


@pytest.fixture
def identity(standin):
    with IdentityServer(standin.issue_token) as server:
        yield server


@pytest.fixture
def load(snowsink):
    """Runs `snowsink load t.jsonl` with no config of its own but the way to the stand-in."""

    def run(*arguments, expect=0):
        network = f"network={json.dumps(snowsink.config['network'])}"
        data = snowsink.file("t.jsonl", [{"id": 1}])
        return snowsink.run("load", data, "--json", "--set", network, *arguments, expect=expect)

    return run
