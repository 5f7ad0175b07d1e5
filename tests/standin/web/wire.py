"""Values as both protocols spell them in JSON."""

import math
from datetime import timedelta
from decimal import Decimal
from typing import Any

from standin import errors
from standin.account.run import Binds
from standin.values import convert, types, variant
from standin.values.physical import OFFSET_BIAS
from standin.values.result import Result
from standin.values.temporal import EPOCH, Time, Timestamp
from standin.values.types import SqlType

# False and true in the SQL API, and in the driver protocol.
WORDS = ("false", "true")
DIGITS = ("0", "1")


def _seconds(nanos: int, scale: int) -> str:
    return f"{Decimal(nanos).scaleb(-9, variant.EXACT):.{scale}f}"


def _cell(value: Any, type: SqlType, truths: tuple[str, str]) -> str:
    if type.kind in types.SEMI_STRUCTURED:
        return variant.to_json(value, "")
    match type.kind:
        case "BOOLEAN":
            return truths[value]
        case "FLOAT":
            return "NaN" if math.isnan(value) else repr(value).removesuffix(".0")
        case "DATE":
            return str((value - EPOCH).days)
        case "TIMESTAMP_TZ":
            return f"{_seconds(value.nanos, type.scale)} {value.offset + OFFSET_BIAS}"
        case "TIME" | "TIMESTAMP_NTZ" | "TIMESTAMP_LTZ":
            return _seconds(value.nanos, type.scale)
        case "VECTOR":
            return f"[{','.join(map(str, value))}]"
    return variant.scalar_text(value)


def page(result: Result, truths: tuple[str, str], index: int, size: int) -> list[list[str | None]]:
    kinds = [type for _, type in result.heading]
    return [
        [None if v is None else _cell(v, t, truths) for v, t in zip(row, kinds, strict=True)]
        for row in Result(result.heading, result.data.slice(index * size, size)).rows()
    ]


def page_sizes(result: Result, size: int) -> list[int]:
    total = result.data.num_rows
    return [min(size, total - start) for start in range(0, max(1, total), size)]


def row_type(result: Result) -> list[dict[str, Any]]:
    blank = dict.fromkeys(("precision", "scale", "length", "byteLength", "collation"))
    return [
        blank
        | {key: value for key, value in type.describe().items() if key in (*blank, "nullable")}
        | {"name": name, "type": type.family.lower(), "database": "", "schema": "", "table": ""}
        for name, type in result.heading
    ]


def _zoned(text: str) -> Timestamp:
    nanos, offset = text.split()
    return Timestamp(int(nanos), int(offset) - OFFSET_BIAS)


def _bound(kind: str, text: str | None) -> tuple[SqlType, Any]:
    if text is None:
        return types.NULL, None
    if not isinstance(text, str):
        raise ValueError(text)
    match kind:
        case "TEXT":
            return types.TEXT, text
        case "FIXED":
            return types.number(len(text.partition(".")[2])), Decimal(text)
        case "REAL" | "BOOLEAN" | "BINARY":
            type = {"REAL": types.FLOAT, "BOOLEAN": types.BOOLEAN, "BINARY": types.BINARY}[kind]
            return type, convert.convert(text, type, convert.Rules("UTC"))
        case "DATE":
            return types.temporal(kind), EPOCH + timedelta(milliseconds=int(text))
        case "TIME":
            return types.temporal(kind), Time(int(text))
        case "TIMESTAMP_NTZ" | "TIMESTAMP_LTZ":
            return types.temporal(kind), Timestamp(int(text))
        case "TIMESTAMP_TZ":
            return types.temporal(kind), _zoned(text)
    raise ValueError(kind)


def binds(bindings: dict[str, Any]) -> Binds:
    try:
        return {name: _bound(held["type"], held["value"]) for name, held in bindings.items()}
    except (ValueError, KeyError, ArithmeticError) as error:
        raise errors.SqlError("100037", f"Bind value is not recognized: {error}", "22018") from None
