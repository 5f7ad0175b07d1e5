"""ingestr, appending. 1.1.22 is the last release with the program inside its wheel."""

import sys
from pathlib import Path

from bench.peers.binary import become
from bench.peers.target import SOURCE

SCHEMES = {".jsonl": "jsonl", ".csv": "csv", ".parquet": "parquet", ".arrow": "mmap"}
COLUMNS = (
    "id:bigint,event_id:text,user_id:bigint,event:text,ts:timestamp,amount:decimal(12,2),"
    "country:text,active:boolean,url:text,note:text,score:double,props:json"
)


def main() -> None:
    is_text = SOURCE.suffix in (".jsonl", ".csv")
    become(
        Path(sys.executable).with_name("ingestr"),
        "ingest",
        f"--source-uri={SCHEMES[SOURCE.suffix]}://{SOURCE}",
        "--source-table=events",
        "--dest-uri=snowflake://bench:bench@bench/BENCH/PUBLIC?warehouse=BENCH",
        "--dest-table=public.events",
        "--incremental-strategy=append",
        "--progress=log",
        "--no-load-timestamp",
        "--yes",
        *(["--no-inference", f"--columns={COLUMNS}"] if is_text else []),
    )


if __name__ == "__main__":
    main()
