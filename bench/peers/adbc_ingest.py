"""pyarrow streams the input into the ADBC driver's bulk ingestion."""

from adbc_driver_snowflake import dbapi

from bench.peers.batches import read_batches
from bench.peers.target import HOST, SOURCE

URI = f"bench:bench@{HOST}:443/BENCH/PUBLIC?account=bench&disableOCSPChecks=true"
OPTIONS = {"adbc.snowflake.sql.client_option.disable_telemetry": "true"}


def main() -> None:
    with dbapi.connect(URI, OPTIONS, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("EVENTS", read_batches(SOURCE), mode="create_append")


if __name__ == "__main__":
    main()
