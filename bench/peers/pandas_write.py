"""pyarrow reads the input into an Arrow-backed DataFrame for the connector's write_pandas."""

import pandas as pd
from snowflake.connector.pandas_tools import write_pandas

from bench.peers.batches import read_batches
from bench.peers.target import CREATE_TABLE, SOURCE, connect


def main() -> None:
    frame = read_batches(SOURCE).read_all().to_pandas(types_mapper=pd.ArrowDtype)
    with connect() as connection:
        connection.cursor().execute(CREATE_TABLE)
        write_pandas(
            connection,
            frame,
            "EVENTS",
            chunk_size=250_000,
            compression="snappy",
            bulk_upload_chunks=True,
            quote_identifiers=False,
            use_logical_type=True,
            use_vectorized_scanner=True,
        )


if __name__ == "__main__":
    main()
