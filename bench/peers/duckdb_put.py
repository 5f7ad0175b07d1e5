"""DuckDB converts the input to Parquet files; the official connector sends PUT and COPY."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import duckdb

from bench.peers.target import CREATE_TABLE, PARQUET, SOURCE, connect

CODECS = {"snappy": "snappy", "zstd": "zstd, COMPRESSION_LEVEL 1"}
SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "preserve_insertion_order": False,
}


def convert(directory: str) -> None:
    database = duckdb.connect(config={**SETTINGS})
    if SOURCE.suffix == ".arrow":
        from bench.peers.batches import read_batches

        database.register("source", read_batches(SOURCE))
        source = "source"
    else:
        source = f"read_{'csv' if SOURCE.suffix == '.csv' else 'json'}('{SOURCE}')"
    database.execute(
        f"COPY (FROM {source}) TO '{directory}' "
        f"(FORMAT parquet, COMPRESSION {CODECS[sys.argv[1]]}, "
        "PER_THREAD_OUTPUT, FILE_SIZE_BYTES '16MB')"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor() as pool:
        converting = pool.submit(convert, directory)  # Overlaps the import and the login.
        with connect() as connection, connection.cursor() as cursor:
            cursor.execute(CREATE_TABLE)
            converting.result()
            cursor.execute(
                f"PUT 'file://{directory}/*.parquet' @%events "
                "AUTO_COMPRESS = FALSE OVERWRITE = TRUE PARALLEL = 8"
            )
            cursor.execute(f"COPY INTO events FROM @%events {PARQUET}")


if __name__ == "__main__":
    main()
