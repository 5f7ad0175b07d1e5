"""A private network with only loopback, and the counting server on it."""

import json
import os
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

HOST = "bench.localhost"
# The last name is for loaders that can only derive a host from the account name.
HOSTS = [HOST, "s3.localhost", "sfc-stage.s3.localhost", "bench.snowflakecomputing.com"]


def isolate() -> None:
    """Start this program again inside network and mount namespaces of its own."""
    pid = str(os.getpid())  # Survives exec, so an inherited marker cannot pass for ours.
    if os.environ.get("BENCH_ISOLATED") != pid:
        as_root = ["--map-root-user"] if os.geteuid() else []
        command = ["unshare", "--net", "--mount", *as_root, sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {"BENCH_ISOLATED": pid})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.NamedTemporaryFile("w") as hosts:
        hosts.write(f"127.0.0.1 localhost {' '.join(HOSTS)}\n")
        hosts.flush()
        subprocess.run(["mount", "--bind", hosts.name, "/etc/hosts"], check=True)


@dataclass
class Server:
    pid: int
    # Holds the CA and the logs of the last run.
    directory: Path

    @property
    def ca(self) -> Path:
        return self.directory / "ca.pem"

    def control(self, action: str, **body: object) -> dict[str, Any]:
        connection = HTTPSConnection(HOST, context=ssl.create_default_context(cafile=self.ca))
        connection.request("POST", f"/bench/{action}", json.dumps(body))
        reply: dict[str, Any] = json.load(connection.getresponse())
        connection.close()
        return reply


@contextmanager
def serving(directory: Path) -> Iterator[Server]:
    directory.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "bench.server", str(directory), *HOSTS]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout or not process.stdout.readline():
                sys.exit("The counting server did not start.")
            yield Server(process.pid, directory)
        finally:
            process.terminate()
