"""Runs the built binary, as a user would."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from support.records import jsonl

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SNOWSINK_BIN", ROOT / "target/release/snowsink")).resolve()
WASI_ONLY = Path(os.environ.get("SNOWSINK_WASM", ROOT / "target/snowsink.wasm")).resolve()
# Only a run that hangs gets this far, even when it has to compile the component.
TIMEOUT_SECONDS = 180


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    CONFIG = 2
    BAD_DATA = 3
    UNKNOWN = 4
    FENCED = 5
    INTERRUPTED = 130


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @cached_property
    def report(self) -> Any:
        """What `--json` printed."""
        return json.loads(self.stdout)

    @property
    def error(self) -> Any:
        return self.report["error"]

    @property
    def table(self) -> Any:
        """The receipt's entry for the only table."""
        (table,) = self.report["details"]["tables"]
        return table

    def counts(self) -> tuple[int, int, int]:
        return self.report["read"], self.report["loaded"], self.report["rejected"]

    def names(self, *words: str, line: int | None = None) -> None:
        """Asserts that the error has each of the words, in any case, and is at the line."""
        missing = [word for word in words if word.lower() not in self.error["message"].lower()]
        assert not missing, f"{missing} not in {self.error}"
        assert line is None or self.error["line"] == line, f"not at line {line}: {self.error}"


class Running:
    """A snowsink process, with a pipe to its stdin."""

    def __init__(self, command: list[str], directory: Path, env: dict[str, str]) -> None:
        # Files cannot fill up and block the process, as pipes can.
        self.output = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115
        stdout, stderr = self.output
        self.process = subprocess.Popen(
            command, cwd=directory, env=env, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
        )

    def send(self, data: str | bytes | list[Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(encode(data))
        self.process.stdin.flush()

    def wait(self, expect: int | None = Exit.OK, stdin: str | bytes | list[Any] = b"") -> Outcome:
        """Closes stdin, and asserts the exit code unless `expect` is None."""
        self.process.communicate(encode(stdin) or None, timeout=TIMEOUT_SECONDS)
        texts = []
        for file in self.output:
            file.seek(0)
            texts.append(file.read().decode())
        outcome = Outcome(self.process.returncode, *texts)
        assert expect in (None, outcome.code), (
            f"exit {outcome.code}, not {expect}: {outcome.stderr}"
        )
        return outcome

    def close(self) -> None:
        with self.process:
            self.process.kill()
        for file in self.output:
            file.close()


def encode(data: str | bytes | list[Any]) -> bytes:
    text = jsonl(data) if isinstance(data, list) else data
    return text.encode() if isinstance(text, str) else text


def merged(base: Any, over: Any) -> Any:
    """None removes a key."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    both = base | {key: merged(base.get(key), value) for key, value in over.items()}
    return {key: value for key, value in both.items() if value is not None}


@dataclass
class Snowsink:
    """`config` and `env` hold for all later runs of a test, and may be changed."""

    directory: Path
    config: dict[str, Any]
    env: dict[str, str]
    started: list[Running] = field(default_factory=list)
    numbers: "count[int]" = field(default_factory=count)

    def file(self, name: str, data: str | bytes | list[Any]) -> Path:
        """Writes a file in the test's directory. A list is written as JSON Lines."""
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(data))
        return path

    def configure(self, config: dict[str, Any] | None = None, **sink: Any) -> Path:
        """Writes a config file. `config` is merged at its root, and `sink` under `sink`."""
        whole = merged(merged(self.config, config or {}), {"sink": sink})
        return self.file(f".configs/{next(self.numbers)}.json", json.dumps(whole))

    def spawn(self, *arguments: object) -> Running:
        self.started.append(Running([str(BINARY), *map(str, arguments)], self.directory, self.env))
        return self.started[-1]

    def run(self, *arguments: object, expect: int | None = Exit.OK) -> Outcome:
        """Runs exactly this command line."""
        return self.spawn(*arguments).wait(expect)

    def start(
        self,
        data: Path | str | bytes | list[Any] | None,
        *arguments: object,
        name: str = "input.jsonl",
        config: dict[str, Any] | None = None,
        as_json: bool = True,
        **sink: Any,
    ) -> Running:
        """Starts `snowsink load` of a path, of stdin (None), or of data saved under `name`.

        Other keywords are `sink` settings. The table is T, unless `table=None` leaves it unset.
        """
        source = data if isinstance(data, Path) else "-" if data is None else self.file(name, data)
        options = ["--config", self.configure(config, **{"table": "T"} | sink)]
        return self.spawn("load", source, *arguments, *options, *["--json"] * as_json)

    def load(
        self,
        data: Path | str | bytes | list[Any],
        *arguments: object,
        expect: int | None = Exit.OK,
        **options: Any,
    ) -> Outcome:
        """As `start`, then waits and asserts the exit code."""
        return self.start(data, *arguments, **options).wait(expect)

    def refuse(
        self, data: Path | str | bytes | list[Any], *arguments: object, **options: Any
    ) -> Outcome:
        """A load that must end as bad data."""
        return self.load(data, *arguments, expect=Exit.BAD_DATA, **options)
