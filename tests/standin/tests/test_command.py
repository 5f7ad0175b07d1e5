"""`python -m standin DIR`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import requests


def test_it_publishes_a_token_and_a_config_and_stops_on_a_signal(tmp_path):
    command = [sys.executable, "-m", "standin", tmp_path]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            config = json.loads((tmp_path / "snowsink.json").read_text())
            reply = requests.post(
                f"{config['sink']['endpoint']}/api/v2/statements",
                json={"statement": "SELECT CURRENT_USER()"},
                headers={"Authorization": f"Bearer {(tmp_path / 'token').read_text()}"},
                verify=config["network"]["ca_file"],
                timeout=30,
            )
        finally:
            server.terminate()
    assert reply.json()["data"] == [[config["sink"]["auth"]["config"]["user"]]]
    assert server.returncode == 0
