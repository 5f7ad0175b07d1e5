"""Runs `snowsink serve` as its operator would, and calls it as a tenant would."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from typing import Any

from support.program import BINARY, ROOT, TIMEOUT_SECONDS, encode, merged
from support.waiting import until

Json = dict[str, Any]

TEST_SINK = Path(os.environ.get("SNOWSINK_TEST_SINK", ROOT / "target/test-sink.wasm")).resolve()
METRICS_TOKEN = "the-operators-own-token"
ARROW = {"Content-Type": "application/vnd.apache.arrow.stream"}


def token_of(tenant: str) -> str:
    return f"bearer-secret-of-{tenant}"


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    @property
    def refusal(self) -> tuple[int, str | None]:
        return self.status, self.json.get("error")


class Server:
    """`settings` is the operator's file, which `start` and `reload` write."""

    def __init__(self, directory: Path, standin_config: Json) -> None:
        self.directory = directory
        self.sink: Json = standin_config["sink"] | {"retry": {"attempts": 3, "first_delay_ms": 1}}
        self.env = {"HOME": str(directory), "XDG_CACHE_HOME": str(ROOT / "target/test-cache")}
        network = standin_config["network"] | {"private_addresses": True}
        self.settings: Json = {
            "listen": "127.0.0.1:0",
            "metrics_token": METRICS_TOKEN,
            "defaults": {"grant": {"endpoint": True}, "network": network},
            "tenants": {},
        }
        self.log_file = directory / "serve.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.address = ""

    def add(self, name: str, config: Json | None = None, **terms: Any) -> None:
        """A tenant that loads the table of its name. `config` is merged into its own file."""
        self.add_exactly(name, merged({"sink": self.sink | {"table": name}}, config or {}), **terms)

    def add_exactly(self, name: str, config: Json, **terms: Any) -> None:
        (self.directory / f"{name}.json").write_text(json.dumps(config))
        self.settings["tenants"][name] = {"token": token_of(name), "config": f"{name}.json"} | terms

    def spawn(self, *flags: str) -> None:
        command = [str(BINARY), "serve", "--config", str(self._write_settings()), *flags]
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

    def start(self) -> None:
        event = self._after(self.spawn, "listening", "stopped")
        assert "address" in event, event
        self.address = event["address"]

    def reload(self) -> Json:
        self._write_settings()
        return self._after(lambda: self.signal(signal.SIGHUP), "loaded", "not reloaded")

    def _write_settings(self) -> Path:
        path = self.directory / "operator.settings.json"
        path.write_text(json.dumps(self.settings))
        return path

    def _after(self, action: Callable[[], None], *messages: str) -> Json:
        """The first event with one of the messages that is logged after the action."""
        self.log_file.touch()
        offset = self.log_file.stat().st_size
        action()
        return until(
            lambda: next((event for event in self.log(offset) if event["message"] in messages), {})
        )

    def log(self, offset: int = 0) -> list[Json]:
        lines = self.log_file.read_bytes()[offset:].split(b"\n")
        return [json.loads(line) for line in lines[:-1]]

    def signal(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def wait(self) -> int:
        assert self.process
        return self.process.wait(TIMEOUT_SECONDS)

    def kill(self) -> None:
        # Another program may get the port.
        self.address = ""
        if self.process:
            self.process.kill()
            self.wait()

    def call(
        self,
        method: str,
        path: str,
        token: str | None = None,
        body: bytes | Iterable[bytes] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Reply:
        if not (address := self.address):
            raise ConnectionRefusedError("the server is not running")
        login = {"Authorization": f"Bearer {token}"} if token else {}
        with closing(HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request(method, path, body, login | (headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def post(
        self,
        tenant: str,
        data: str | bytes | list[Any],
        key: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> Reply:
        """A list is sent as JSON Lines."""
        usual = {"Content-Type": "application/x-ndjson"}
        usual |= {} if key is None else {"Idempotency-Key": key}
        path = f"/v1/tenants/{tenant}/records"
        return self.call("POST", path, token_of(tenant), encode(data), usual | (headers or {}))

    def metric(self, name: str) -> dict[str, float]:
        """By tenant, for a metric with no other label."""
        prefix = f'snowsink_{name}{{tenant="'
        lines = self.call("GET", "/metrics", METRICS_TOKEN).text.splitlines()
        samples = (line[len(prefix) :].split('"} ') for line in lines if line.startswith(prefix))
        return {tenant: float(value) for tenant, value in samples}
