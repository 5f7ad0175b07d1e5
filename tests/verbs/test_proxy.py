"""Loads through proxy.py, which opens TLS with a CA of its own and asks for credentials."""

import os
import socket
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import Exit
from support.program import ROOT
from support.waiting import until

pytestmark = pytest.mark.tools

RECORDS = [{"id": 1}, {"id": 2}]


@dataclass
class Proxy:
    address: str
    ca_file: Path
    log: Path

    def seen(self):
        """How often each method went to each host, inside the tunnels."""
        lines = [tuple(line.split()) for line in self.log.read_text().splitlines()]
        return Counter(line for line in lines if line[0] != "CONNECT")


@pytest.fixture(scope="module")
def running_proxy(shared_standin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -keyout ca.key -out ca.pem",
        "genrsa -out leaf.key 2048",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    options = f"""--hostname 127.0.0.1 --port 0 --port-file port --threaded --num-acceptors 1
        --basic-auth me:p@ss --plugins support.proxy_plugin.ToStandIn --data-dir .
        --ca-key-file ca.key --ca-cert-file ca.pem --ca-signing-key-file leaf.key --ca-cert-dir .
        --ca-file {shared_standin.ca_file}"""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PYTHONPATH": str(ROOT / "tests"),
        "PROXY_LOG": str(folder / "log"),
        "STANDIN_PORT": shared_standin.address.split(":")[1],
    }
    command = [sys.executable, "-m", "proxy", *options.split()]
    with subprocess.Popen(command, cwd=folder, env=env) as process:
        try:
            port = folder / "port"
            until(lambda: process.poll() is not None or (port.exists() and port.read_text()))
            yield Proxy(f"127.0.0.1:{port.read_text().strip()}", folder / "ca.pem", folder / "log")
        finally:
            process.terminate()


@pytest.fixture
def proxy(running_proxy, snowsink, standin):
    """The only way to the stand-in: without it, every host is a port that refuses."""
    running_proxy.log.write_text("")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        snowsink.config["network"] = {
            "ca_file": str(running_proxy.ca_file),
            "resolve": dict.fromkeys(standin.hosts(), f"127.0.0.1:{closed.getsockname()[1]}"),
        }
        del snowsink.config["sink"]["endpoint"]
        snowsink.config["sink"]["method"] = "copy"
        snowsink.env["HTTPS_PROXY"] = f"http://me:p%40ss@{running_proxy.address}"
        yield running_proxy


@pytest.mark.parametrize("cloud", ["s3", "azure", "gcs"])
def test_the_proxy_sees_every_request_and_upload(snowsink, standin, db, proxy, cloud):
    standin.use_cloud(cloud)
    snowsink.load(RECORDS)
    assert db.values("ID") == [1, 2] and standin.uploads
    assert proxy.seen() == Counter((request.method, request.host) for request in standin.requests)


def test_no_proxy_sends_uploads_past_the_proxy(snowsink, standin, db, proxy):
    both = snowsink.file("cas.pem", proxy.ca_file.read_text() + standin.ca_file.read_text())
    direct = {host: standin.address for host in standin.hosts() if "amazonaws" in host}
    snowsink.env["NO_PROXY"] = "example.test, .amazonaws.com"
    snowsink.load(RECORDS, config={"network": {"ca_file": str(both), "resolve": direct}})
    assert db.values("ID") == [1, 2] and standin.uploads
    assert {host for _, host in proxy.seen()} == {standin.hosts()[-1]}


def test_wrong_proxy_credentials_are_named_and_not_shown(snowsink, standin, proxy):
    snowsink.env["HTTPS_PROXY"] = f"http://me:hunter2@{proxy.address}"
    outcome = snowsink.load(RECORDS, "-vv", expect=None)
    outcome.names("proxy authorization")
    assert "hunter2" not in outcome.stdout + outcome.stderr
    assert outcome.code != Exit.OK and standin.requests == []


def test_a_proxy_whose_ca_is_not_trusted_gets_no_request(snowsink, standin, proxy):
    outcome = snowsink.load(RECORDS, config={"network": {"ca_file": None}}, expect=None)
    outcome.names("certificate", "ca_file")
    assert outcome.code != Exit.OK and not proxy.seen()
