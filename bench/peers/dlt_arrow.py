"""dlt's fast path: a resource yields Arrow batches, which skip row-by-row normalisation."""

import os

import dlt

from bench.peers.batches import read_batches
from bench.peers.target import HOST, SOURCE

CREDENTIALS = "snowflake://bench:bench@bench/BENCH"


def main() -> None:
    os.environ["DATA_WRITER__FILE_MAX_ITEMS"] = "250000"  # Several files, loaded in parallel.
    destination = dlt.destinations.snowflake(f"{CREDENTIALS}?host={HOST}&disable_ocsp_checks=true")
    pipeline = dlt.pipeline("bench", destination=destination, dataset_name="public")
    pipeline.run(iter(read_batches(SOURCE)), table_name="events", loader_file_format="parquet")


if __name__ == "__main__":
    main()
