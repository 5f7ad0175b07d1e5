"""Compress the text with Zstandard on every core, without parsing it, then PUT and COPY."""

import tempfile
from concurrent.futures import ThreadPoolExecutor

from zstandard import ZstdCompressor

from bench.peers.target import CREATE_TABLE, FORMATS, SOURCE, connect


def compress(path: str) -> None:
    with open(SOURCE, "rb") as source, open(path, "wb") as target:
        ZstdCompressor(level=1, threads=-1).copy_stream(source, target, read_size=1 << 20)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor() as pool:
        path = f"{directory}/{SOURCE.name}.zst"
        compressing = pool.submit(compress, path)  # Overlaps the import and the login.
        with connect() as connection, connection.cursor() as cursor:
            cursor.execute(CREATE_TABLE)
            compressing.result()
            cursor.execute(f"PUT 'file://{path}' @%events AUTO_COMPRESS = FALSE OVERWRITE = TRUE")
            cursor.execute(f"COPY INTO events FROM @%events {FORMATS[SOURCE.suffix]}")


if __name__ == "__main__":
    main()
