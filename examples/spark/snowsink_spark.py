"""A PySpark data source: each task stages its rows, and the driver lands them in one transaction.

    spark.dataSource.register(Snowsink)
    frame.write.format("snowsink").option("config", "snowsink.yaml").mode("append").save("events")

The work is done by `snowsink part`, so every node needs the binary and the config file.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import DataSource, DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType


class SnowsinkError(Exception):
    """The message starts with a status. After `unknown`, the rows may have landed."""


@dataclass
class Parts(WriterCommitMessage):
    parts: list[str]


class Snowsink(DataSource):
    @classmethod
    def name(cls) -> str:
        return "snowsink"

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceArrowWriter:
        return Writer(command(self.options, overwrite), to_arrow_schema(schema))


def command(options: Mapping[str, str], overwrite: bool) -> list[str]:
    """`config` and `binary` name files, and `path` the table. The rest are given to --set."""
    settings = dict(options)
    start = [settings.pop("binary", "snowsink"), "part"]
    if "config" in settings:
        start.append(f"--config={settings.pop('config')}")
    if "path" in settings:
        settings["sink.table"] = settings.pop("path")
    if overwrite:
        settings["sink.mode"] = "replace"
    return start + [f"--set={path}={value}" for path, value in settings.items()]


class Writer(DataSourceArrowWriter):
    """Made on the driver, and copied to each task."""

    def __init__(self, command: list[str], schema: pa.Schema) -> None:
        self.command, self.schema = command, schema
        self.load: str = self.run("begin")["load"]

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Parts:
        task = TaskContext.get()
        assert task, "Spark calls this in a task"
        # A partition with no rows still names the table and its columns.
        first = next(iterator, pa.RecordBatch.from_pylist([], self.schema))
        with self.start("write", self.load, str(task.partitionId())) as process:
            # Only a stream that was closed counts as whole, so a failure here must leave it open.
            with suppress(BrokenPipeError):  # The report says why it stopped reading.
                stream = pa.ipc.new_stream(process.stdin, first.schema)
                for batch in chain([first], iterator):
                    stream.write_batch(batch)
                stream.close()
            return Parts(report(process)["parts"])

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        # Spark keeps the message of one attempt for each partition, so the others add no rows.
        parts = [part for sent in messages if isinstance(sent, Parts) for part in sent.parts]
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(parts, file)
            file.flush()
            self.run("commit", self.load, file.name)

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        # With every message there, the commit has failed. It has cleaned up, or may still land.
        if None in messages:
            self.run("abort", self.load)

    def start(self, *step: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen([*self.command, *step], stdin=pipe, stdout=pipe)

    def run(self, *step: str) -> Any:
        with self.start(*step) as process:
            return report(process)


def report(process: subprocess.Popen[bytes]) -> Any:
    output, _ = process.communicate()
    if not output:
        raise SnowsinkError(
            f"unknown: snowsink ended with code {process.returncode}, and no report"
        )
    outcome = json.loads(output)
    if error := outcome.get("error"):
        place = f"{error['source']}, row {error['line']}: " if error["source"] else ""
        raise SnowsinkError(f"{outcome['status']}: {place}{error['message']}")
    return outcome
