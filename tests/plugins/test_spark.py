"""The Spark data source, on a cluster of two executor processes on loopback."""

import os
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

from support.program import BINARY, ROOT
from support.trouble import leftovers, writes_table

# One cluster serves them all, also when the suite runs in several processes.
pytestmark = [pytest.mark.tools, pytest.mark.xdist_group("spark")]

ROWS, PARTITIONS, ATTEMPTS = 3000, 3, 2
COLUMNS = [
    "id",
    "IF(id % 7 = 0, NULL, concat('né ', id)) AS name",
    "CAST(id / 100 AS DECIMAL(12, 2)) AS price",
    "date_add(DATE '2024-01-01', CAST(id AS INT)) AS day",
    "array(id, id + 1) AS pair",
]


def expected(n):
    name = f"né {n}" if n % 7 else None
    return n, name, Decimal(n) / 100, date(2024, 1, 1) + timedelta(n), [n, n + 1]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("spark")
    # A local cluster keeps its executors' folders under SPARK_HOME.
    for name in ("bin", "jars", "python"):
        (scratch / name).symlink_to(Path(pyspark.__file__).with_name(name))
    (scratch / "RELEASE").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(("SNOWFLAKE_", "SNOWSINK_")) or "PROXY" in name.upper():
                patch.delenv(name)
        for name, value in {
            "HOME": scratch,
            "XDG_CACHE_HOME": ROOT / "target/test-cache",
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_HOME": scratch,
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_LOCAL_DIRS": scratch,
        }.items():
            patch.setenv(name, str(value))
        session = (
            SparkSession.builder.master("local-cluster[2, 1, 1024]")
            .config("spark.ui.enabled", False)
            .config("spark.task.maxFailures", ATTEMPTS)
            .config("spark.scheduler.minRegisteredResourcesRatio", 1)
            .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "180s")
            .config("spark.sql.warehouse.dir", str(scratch))
            .getOrCreate()
        )
    for module in (
        ROOT / "examples/spark/snowsink_spark.py",
        Path(__file__).parent / "spark_jobs.py",
    ):
        session.sparkContext.addPyFile(str(module))
    from spark_jobs import Snowsink, Troubled

    session.dataSource.register(Snowsink)
    session.dataSource.register(Troubled)
    yield session
    session.stop()


def writer(frame, snowsink, source="snowsink"):
    return frame.write.format(source).options(binary=str(BINARY), config=str(snowsink.configure()))


def troubled(spark, snowsink, failures):
    """Runs a job whose first task fails so often, each time after it has staged a file."""
    notes = snowsink.directory / "notes"
    notes.mkdir()
    frame = spark.range(ROWS, numPartitions=PARTITIONS).selectExpr(*COLUMNS)
    job = writer(frame, snowsink, "troubled").option("sink.method", "copy").mode("append")
    job.options(notes=str(notes), failures=failures, partitions=PARTITIONS).save("T")
    return {note.name: note.read_text() for note in notes.iterdir()}


def test_a_retried_task_adds_no_rows(spark, snowsink, standin, db):
    attempts = troubled(spark, snowsink, failures=1)
    assert sorted(attempts) == ["0.0", "0.1", "1.0", "2.0"]
    assert len(set(attempts.values())) == 2, "both executors wrote"
    assert len(standin.uploads) == PARTITIONS + 1
    assert len([request for request in standin.requests if writes_table(request)]) == 1
    assert db.select() == [expected(n) for n in range(ROWS)]
    assert leftovers(standin) == []


def test_a_failed_job_loads_nothing_and_leaves_nothing(spark, snowsink, standin):
    with pytest.raises(Exception, match="made to fail"):
        troubled(spark, snowsink, failures=ATTEMPTS)
    assert len(standin.uploads) == PARTITIONS - 1 + ATTEMPTS
    assert (standin.tables(), leftovers(standin)) == ([], [])


def test_overwrite_replaces_the_rows_though_partitions_are_empty(spark, snowsink, db):
    snowsink.load([{"id": 99}])
    frame = spark.range(6, numPartitions=3).where("id < 2")
    writer(frame, snowsink).mode("overwrite").save("T")
    assert db.rows() == [{"ID": 0}, {"ID": 1}]


def test_a_value_that_does_not_fit_fails_the_job_with_its_place(spark, snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER(1,0), PAD VARCHAR)")
    # Far more than a pipe holds, so that snowsink stops reading before the task stops writing.
    frame = spark.range(50_000, numPartitions=1).selectExpr("id", "repeat('x', 500) AS pad")
    with pytest.raises(Exception, match="bad_data: share 0, row 11: .*ID"):
        writer(frame, snowsink).mode("append").save("T")
    assert db.rows() == []
