"""The same seeded web events in every format, and as changes."""

import csv
import random
import shutil
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json as pa_json
import pyarrow.parquet as pq

from bench.inputs.files import SEED, compact, write_jsonl

START = datetime(2026, 1, 1, tzinfo=UTC)
BATCH_ROWS = 65_536

EVENTS = ["view", "view", "view", "click", "click", "search", "cart", "purchase", "signup"]
COUNTRIES = ["US", "US", "US", "GB", "DE", "FR", "JP", "BR", "IN", "CA", "AU", "SE", "NG"]
DEVICES = ["ios", "android", "web"]
SECTIONS = ["p", "c", "blog", "help"]
WORDS = (
    "order late fast great broken refund size colour blue red small large gift again never "
    "please thanks delivery box price cheap quality return support app login slow cart coupon"
).split()
AWKWARD = ['said "no"', "a\\b", "one\ntwo", "tab\there", "a, b", "café", "配送", "🙂"]

SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("event_id", pa.string()),
        ("user_id", pa.int64()),
        ("event", pa.string()),
        ("ts", pa.timestamp("ms", "UTC")),
        ("amount", pa.decimal128(12, 2)),
        ("country", pa.string()),
        ("active", pa.bool_()),
        ("url", pa.string()),
        ("note", pa.string()),
        ("score", pa.float64()),
        ("props", pa.struct([("device", pa.string()), ("v", pa.int64())])),
    ]
)


def note(rng: random.Random) -> str | None:
    """Free text: 30% null, 10% with a character that needs escaping or is not ASCII."""
    draw = rng.random()
    if draw < 0.3:
        return None
    words = rng.choices(WORDS, k=rng.randint(2, 8))
    if draw > 0.9:
        words.insert(1, rng.choice(AWKWARD))
    return " ".join(words)


def events(rows: int) -> Iterator[dict[str, Any]]:
    rng = random.Random(SEED)
    for index in range(rows):
        ts = START + timedelta(milliseconds=index * 80 + rng.randrange(80))
        yield {
            "id": index + 1,
            "event_id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            "user_id": rng.randrange(1, 5_000_000),
            "event": rng.choice(EVENTS),
            "ts": ts.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "amount": rng.randrange(100_000) / 100,
            "country": rng.choice(COUNTRIES),
            "active": rng.random() < 0.8,
            "url": f"https://example.com/{rng.choice(SECTIONS)}/{rng.randrange(100_000)}",
            "note": note(rng),
            "score": round(rng.random(), 6),
            "props": {"device": rng.choice(DEVICES), "v": rng.randrange(1, 20)},
        }


def changes(rows: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The events as operations: 70% inserts, 25% updates and 5% deletes of earlier keys."""
    rng = random.Random(SEED + 1)
    for event in events(rows):
        (op,) = rng.choices("cud", (70, 25, 5))
        yield op, event if op == "c" else event | {"id": rng.randint(1, event["id"])}


def envelope(op: str, row: dict[str, Any], table: str, position: int) -> dict[str, Any]:
    source = {"connector": "postgresql", "db": "shop", "schema": "public", "table": table}
    return {
        "before": {"id": row["id"]} if op == "d" else None,
        "after": None if op == "d" else row,
        "source": source | {"lsn": position},
        "op": op,
        "ts_ms": 1_767_225_600_000 + position,
    }


def jsonl(path: Path, rows: int) -> int:
    return write_jsonl(path, events(rows))


def with_op_field(path: Path, rows: int) -> int:
    return write_jsonl(path, (row | {"op": op} for op, row in changes(rows)))


def debezium(path: Path, rows: int, tables: int = 1) -> int:
    numbered = enumerate(changes(rows))
    return write_jsonl(path, (envelope(*change, f"t{n % tables}", n) for n, change in numbered))


def as_csv(path: Path, rows: int) -> int:
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(SCHEMA.names)
        for row in events(rows):
            as_text = {"active": compact(row["active"]), "props": compact(row["props"])}
            writer.writerow((row | as_text).values())
    return rows


def read_table(source: Path) -> pa.Table:
    options = pa_json.ParseOptions(explicit_schema=SCHEMA)
    return pa_json.read_json(source, parse_options=options).combine_chunks()


def to_parquet(source: Path, path: Path) -> None:
    pq.write_table(read_table(source), path, compression="snappy", row_group_size=2 * BATCH_ROWS)


def to_arrow(source: Path, path: Path) -> None:
    with pa.ipc.new_file(path, SCHEMA) as writer:
        writer.write_table(read_table(source), max_chunksize=BATCH_ROWS)


def to_array(source: Path, path: Path) -> None:
    path.write_bytes(b"[" + source.read_bytes().rstrip().replace(b"\n", b",\n") + b"]")


def compress(source: Path, path: Path) -> None:
    """The codec follows from the suffix."""
    with open(source, "rb") as plain, pa.output_stream(str(path)) as packed:
        shutil.copyfileobj(plain, packed)


def repeat(source: Path, path: Path, times: int) -> None:
    with open(path, "wb") as file:
        for _ in range(times):
            with open(source, "rb") as once:
                shutil.copyfileobj(once, file)
