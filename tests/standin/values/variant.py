"""VARIANT values: Python's JSON with exact numbers, and the text that DuckDB holds for them."""

import json
import math
from collections.abc import Callable
from datetime import date
from decimal import Context, Decimal
from enum import Enum
from typing import Any

from standin import errors
from standin.values.temporal import Time, Timestamp, render

# Room for the product of two NUMBERs, so that only an explicit rounding loses digits.
EXACT = Context(prec=200)


class JsonNull(Enum):
    """A VARIANT that holds null, as against SQL's NULL. Nested nulls are plain `None`."""

    JSON_NULL = "null"


JSON_NULL = JsonNull.JSON_NULL


def exact(number: Decimal) -> int | Decimal:
    """A VARIANT keeps no trailing zeros."""
    whole = int(number)
    return whole if whole == number else number.normalize(EXACT)


def number_from_text(text: str) -> int | Decimal | float:
    """Fixed-point if NUMBER can hold it and it has no exponent, else a double."""
    whole, _, fraction = text.lstrip("+-").partition(".")
    fraction = fraction.rstrip("0")
    if "e" in text.lower() or len(whole.lstrip("0")) + len(fraction) > 38 or len(fraction) > 37:
        return float(text)
    return exact(Decimal(text))


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("duplicate object attribute")
    return members


_DECODER = json.JSONDecoder(
    parse_int=lambda text: int(text) if len(text) < 39 else number_from_text(text),
    parse_float=number_from_text,
    object_pairs_hook=_members,
)


def parse_stream(text: str) -> list[Any]:
    """Every JSON document in a text."""
    documents: list[Any] = []
    at = 0
    try:
        while True:
            while at < len(text) and text[at] in " \t\r\n":
                at += 1
            if at == len(text):
                return documents
            document, at = _DECODER.raw_decode(text, at)
            documents.append(JSON_NULL if document is None else document)
    except (ValueError, RecursionError) as error:
        raise errors.SqlError("100069", f"Error parsing JSON: {error}", "22P02") from None


def parse(text: str) -> Any:
    documents = parse_stream(text)
    if len(documents) > 1:
        raise errors.SqlError("100069", "Error parsing JSON: more than one document", "22P02")
    return documents[0] if documents else None


# DuckDB would pass a JSON number through a double, so each scalar is a string led by a tag.
_TAGS: dict[type, Callable[[Any], str]] = {
    str: lambda value: "s" + value,
    int: lambda value: f"i{value}",
    Decimal: lambda value: (
        f"n{value.normalize(EXACT):f}" if value != int(value) else f"i{int(value)}"
    ),
    float: lambda value: f"f{value!r}",
    bytes: lambda value: "b" + value.hex(),
    date: lambda value: f"d{value}",
    Time: lambda value: f"t{value.nanos}",
    Timestamp: lambda value: f"m{value.nanos}" + f" {value.offset}".removesuffix(" None"),
}
_READERS: dict[str, Callable[[str], Any]] = {
    "s": str,
    "i": int,
    "n": Decimal,
    "f": float,
    "b": bytes.fromhex,
    "d": date.fromisoformat,
    "t": lambda text: Time(int(text)),
    "m": lambda text: Timestamp(*map(int, text.split())),
}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _tagged(value: Any) -> Any:
    if tag := _TAGS.get(type(value)):
        return tag(value)
    if isinstance(value, dict):
        return {key: _tagged(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_tagged(member) for member in value]
    return None if value is JSON_NULL else value


def _untagged(value: Any) -> Any:
    if isinstance(value, str):
        return _READERS[value[0]](value[1:])
    if isinstance(value, dict):
        return {key: _untagged(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_untagged(member) for member in value]
    return value


def pack(value: Any) -> str:
    return _ENCODER.encode(_tagged(value))


def unpack(text: str) -> Any:
    return JSON_NULL if text == "null" else _untagged(json.loads(text))


def scalar_text(value: Any) -> str:
    """A scalar as VARCHAR, under the default output formats."""
    match value:
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
        case float():
            return "NaN" if math.isnan(value) else f"{value:.15g}"
        case bytes():
            return value.hex().upper()
        case Time():
            return str(value)[:8]
        case Timestamp():
            zone = "" if value.offset is None else " TZHTZM"
            return render(value, "YYYY-MM-DD HH24:MI:SS.FF3" + zone)
    return str(value)


def to_json(value: Any, indent: str | None = None) -> str:
    """TO_JSON; with `indent=""`, the spread-out form that result sets carry."""
    if isinstance(value, dict | list):
        inner = None if indent is None else indent + "  "
        if isinstance(value, list):
            brackets, items = "[]", [to_json(member, inner) for member in value]
        else:
            colon = ":" if inner is None else ": "
            brackets = "{}"
            items = [to_json(key) + colon + to_json(value[key], inner) for key in sorted(value)]
        if inner is None or not items:
            return brackets[0] + ",".join(items) + brackets[1]
        return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{brackets[1]}"
    if value is None or value is JSON_NULL:
        return "null"
    if isinstance(value, float):
        return f"{value:.15e}" if math.isfinite(value) else json.dumps(value)
    text = scalar_text(value)
    return text if isinstance(value, int | Decimal) else json.dumps(text, ensure_ascii=False)


def type_name(value: Any) -> str:
    """TYPEOF."""
    if isinstance(value, Timestamp):
        return "TIMESTAMP_NTZ" if value.offset is None else "TIMESTAMP_TZ"
    names = {
        JsonNull: "NULL_VALUE",
        bool: "BOOLEAN",
        int: "INTEGER",
        Decimal: "DECIMAL",
        float: "DOUBLE",
        str: "VARCHAR",
        bytes: "BINARY",
        date: "DATE",
        Time: "TIME",
        list: "ARRAY",
        dict: "OBJECT",
    }
    return names[type(value)]
