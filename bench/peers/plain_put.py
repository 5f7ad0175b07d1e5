"""The documented way: PUT the file as it is (the connector gzips text), then COPY."""

from bench.peers.target import CREATE_TABLE, FORMATS, SOURCE, connect


def main() -> None:
    with connect() as connection, connection.cursor() as cursor:
        cursor.execute(CREATE_TABLE)
        cursor.execute(f"PUT 'file://{SOURCE}' @%events OVERWRITE = TRUE PARALLEL = 8")
        cursor.execute(f"COPY INTO events FROM @%events {FORMATS[SOURCE.suffix]}")


if __name__ == "__main__":
    main()
