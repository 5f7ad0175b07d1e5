"""What the executors run for test_spark.py. They import it by this name."""

import os
import time
from pathlib import Path

from pyspark import TaskContext
from snowsink_spark import Snowsink, Writer


class TroubledWriter(Writer):
    """Fails a task once it has staged its rows, as if its executor were lost."""

    def write(self, iterator):
        task = TaskContext.get()
        parts = super().write(iterator)
        # The parent is the executor's Python daemon.
        Path(self.notes, f"{task.partitionId()}.{task.attemptNumber()}").write_text(
            str(os.getppid())
        )
        if task.partitionId() == 0 and task.attemptNumber() < self.failures:
            while len(list(Path(self.notes).glob("*.0"))) < self.partitions:
                time.sleep(0.05)
            raise OSError("made to fail")
        return parts


class Troubled(Snowsink):
    @classmethod
    def name(cls):
        return "troubled"

    def writer(self, schema, overwrite):
        trouble = {name: self.options.pop(name) for name in ("notes", "failures", "partitions")}
        writer = super().writer(schema, overwrite)
        writer.__class__ = TroubledWriter
        writer.notes = trouble["notes"]
        writer.failures, writer.partitions = int(trouble["failures"]), int(trouble["partitions"])
        return writer
