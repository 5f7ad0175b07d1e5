"""What is timed. A new case is one line here; a new input is a generator in inputs/."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

# By their paths in the config.
Settings = dict[str, str | int | list[str]]


@dataclass(frozen=True)
class Case:
    name: str
    # A name from inputs/, or the absolute path of a JSON Lines file.
    input: str
    settings: Settings = field(default_factory=dict)
    # Ways to run snowsink, from loaders.OWN.
    own: tuple[str, ...] = ("snowsink",)
    # Peers in a default run. With any, --peers can name others that read the input.
    peers: tuple[str, ...] = ()
    # The input's scale, in place of --rows.
    rows: int | None = None
    # Adds latency, warehouse time and a limited link.
    modelled: bool = False
    # The table is there before the clock starts.
    existing: bool = False
    # With none, the rows are to stay in the stage.
    tables: int = 1
    # How many cores the loader and the server may use; None is all.
    cores: int | None = None
    server_cores: int | None = None
    # Fixes the number of runs, for a case that is very short or very long.
    runs: int | None = None


EVENTS = "events.jsonl"
FEW, MANY = 100, 100_000
DUCKDB = ("duckdb", "duckdb-zstd")
TEXT_PEERS = (*DUCKDB, "adbc", "zstd-put")
KEY: Settings = {"sink.key": ["id"]}
OPERATION: Settings = {"sink.op_field": "op"}
DEBEZIUM: Settings = {"input.format": "debezium", "sink.mode": "cdc", **KEY}
INSERT: Settings = {"sink.method": "insert"}
MODES = [
    Case(mode, input, {"sink.mode": mode, **settings}, existing=True)
    for mode, input, settings in (
        ("append", EVENTS, {}),
        ("replace", EVENTS, {}),
        ("upsert", EVENTS, KEY),
        ("delete", EVENTS, KEY),
        ("cdc", "changes.jsonl", KEY | OPERATION),
        ("cdc_append", "changes.jsonl", OPERATION),
    )
]
SMALL_NET = Case("small-net", EVENTS, peers=("duckdb", "put", "ingestr"), rows=FEW, modelled=True)
NATIVE = ("snowsink", "snowsink.wasm", "library")


def files(codec: str) -> Case:
    settings: Settings = {"sink.method": "files", "sink.compression": codec}
    return Case(f"files-{codec.lower()}", EVENTS, settings, tables=0)


def workers(name: str, input: str) -> Iterator[Case]:
    one = Case(f"one-worker{name}", input, {"workers": 1}, cores=1)
    yield from (one, replace(one, name=f"{one.name}-shared", server_cores=1))
    yield Case(f"two-workers{name}", input, {"workers": 2}, cores=2)


def through_each_host() -> Iterator[Case]:
    """Each format, method and mode, through each host that takes it."""
    takes_lines = (*NATIVE, "serve", "node")
    for suffix in ("json", "jsonl.gz", "jsonl.zst", "csv", "parquet"):
        yield Case(suffix, f"events.{suffix}", own=NATIVE)
    yield Case("arrow", "events.arrow", own=(*NATIVE, "serve", "parts"))
    yield Case("debezium", "debezium.jsonl", DEBEZIUM, own=(*NATIVE, "serve"))
    # wasmtime-py cannot be given the stage's CA, so it has to stage in a work table.
    yield Case("insert", EVENTS, INSERT, own=(*takes_lines, "python"))
    yield Case("copy", EVENTS, {"sink.method": "copy"}, own=takes_lines)
    # A server's reply means committed, which these cannot tell.
    yield Case("streaming", EVENTS, {"sink.method": "streaming"}, own=(*NATIVE, "node"))
    yield replace(files("GZIP"), own=(*NATIVE, "node"))
    for case in MODES:
        # Each of a server's commits would replace the last.
        yield replace(case, own=(*NATIVE, "node") if case.name == "replace" else takes_lines)


SETS = {
    "formats": [
        Case("jsonl", EVENTS, peers=TEXT_PEERS),
        Case("csv", "events.csv", peers=TEXT_PEERS),
        Case("parquet", "events.parquet", peers=("adbc", "put")),
        Case("arrow", "events.arrow", peers=(*DUCKDB, "adbc")),
    ],
    "network": [
        Case("jsonl-net", EVENTS, peers=TEXT_PEERS, modelled=True),
        SMALL_NET,
        replace(SMALL_NET, name="small-net-again", existing=True),
        Case("tables-net", "tables.jsonl", DEBEZIUM, modelled=True, tables=100, runs=1),
    ],
    "scale": [
        Case("start-up", EVENTS, rows=0, runs=11),
        Case("onefold", EVENTS),
        Case("tenfold", "tenfold.jsonl", runs=3),
        *workers("", EVENTS),
        *(replace(case, runs=3) for case in workers("-tenfold", "tenfold.jsonl")),
    ],
    "modes": [
        *MODES,
        Case("debezium", "debezium.jsonl", DEBEZIUM),
        *(replace(case, name=f"small-{case.name}", rows=FEW, runs=1) for case in MODES),
    ],
    "methods": [
        *map(files, ("NONE", "GZIP", "DEFLATE", "RAW_DEFLATE", "ZSTD")),
        Case("streaming", EVENTS, {"sink.method": "streaming"}),
        Case("insert", EVENTS, INSERT, rows=MANY),
    ],
    "hosts": [
        Case("hosts", EVENTS, own=(*NATIVE, "serve", "node")),
        Case("hosts-arrow", "events.arrow", own=(*NATIVE, "serve", "parts")),
    ],
    "matrix": [
        replace(case, name=f"{case.name}/{rows}", rows=rows, runs=1)
        for case in through_each_host()
        for rows in (FEW, MANY)
    ],
    "width": [
        Case("json-array", "events.json"),
        Case("gzip", "events.jsonl.gz"),
        Case("zstd", "events.jsonl.zst"),
        Case("wide", "wide.jsonl", peers=("duckdb",)),
        Case("sparse", "sparse.jsonl", peers=("duckdb",)),
        Case("nested", "nested.jsonl", peers=("duckdb",)),
        Case("escapes", "escapes.jsonl", peers=("duckdb",)),
        Case("megabyte", "megabyte.jsonl", peers=("duckdb",)),
        Case("small-files", "small-files"),
        Case("tables", "tables.jsonl", DEBEZIUM, tables=100),
    ],
}
CASES = {case.name: case for cases in SETS.values() for case in cases}
