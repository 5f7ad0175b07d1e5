"""Records as JSON, with every digit of a Decimal."""

import json
from collections.abc import Iterable
from decimal import Decimal


def dumps(value: object) -> str:
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(key)}:{dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def jsonl(records: Iterable[object]) -> str:
    return "".join(dumps(record) + "\n" for record in records)
