"""What the generators share."""

import json
from collections.abc import Iterable
from pathlib import Path

SEED = 20260101


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def write_jsonl(path: Path, records: Iterable[object]) -> int:
    """Returns the number of records, as every generator does."""
    with open(path, "w", encoding="utf-8") as file:
        return sum(bool(file.write(compact(record) + "\n")) for record in records)
