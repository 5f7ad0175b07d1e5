"""Inputs of other shapes than the events. Each takes the events' row count as its scale."""

import json
import random
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from bench.inputs.events import WORDS, events
from bench.inputs.files import SEED, write_jsonl

SCRIPTS = ["配送が遅い", "Доставка", "توصيل", "Παράδοση", "डिलीवरी", "🙂🚚", "café"]
ESCAPED = ['"', "\\", "\n", "\t", "\r", "\x01", "C:\\temp\\new", '{"a":"b"}']
VALUES: list[Callable[[random.Random], object]] = [
    lambda rng: rng.randrange(1_000_000),
    lambda rng: rng.randrange(100_000) / 100,
    lambda rng: rng.choice(WORDS),
    lambda rng: rng.random() < 0.5,
    lambda rng: f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
]


def write(path: Path, rows: int, record: Callable[[random.Random], dict[str, Any]]) -> int:
    rng = random.Random(SEED)
    return write_jsonl(path, ({"id": n} | record(rng) for n in range(max(1, rows))))


def fields(rng: random.Random, numbers: range | list[int]) -> dict[str, object]:
    return {f"field_{n}": VALUES[n % len(VALUES)](rng) for n in numbers}


def wide(path: Path, rows: int) -> int:
    return write(path, rows // 100, lambda rng: fields(rng, range(499)))


def sparse(path: Path, rows: int) -> int:
    """Twelve of 200 fields, in any order."""
    return write(path, rows // 3, lambda rng: fields(rng, rng.sample(range(200), 12)))


def nested(path: Path, rows: int) -> int:
    def tree(rng: random.Random, depth: int) -> object:
        if not depth:
            return fields(rng, range(3))
        return {"n": rng.randrange(100), "items": [rng.choice(WORDS), tree(rng, depth - 1)]}

    return write(path, rows // 5, lambda rng: {"tree": tree(rng, 16)})


def escapes(path: Path, rows: int) -> int:
    """Every other record spells its non-Latin text with \\u escapes."""
    rng = random.Random(SEED)
    count = max(1, rows // 4)
    with open(path, "w", encoding="utf-8") as file:
        for n in range(count):
            texts = {key: " ".join(rng.choices(SCRIPTS + ESCAPED, k=12)) for key in "abc"}
            file.write(json.dumps({"id": n} | texts, ensure_ascii=n % 2 == 0) + "\n")
    return count


def megabyte(path: Path, rows: int) -> int:
    return write(path, rows // 10_000, lambda rng: {"body": rng.randbytes(1 << 19).hex()})


def small_files(path: Path, rows: int) -> int:
    path.mkdir(exist_ok=True)
    files, each = max(1, rows // 100), 10
    source = events(files * each)
    return sum(write_jsonl(path / f"{n:05}.jsonl", islice(source, each)) for n in range(files))
