"""How each type is held in DuckDB and Arrow. Times are integers, so nothing is cut or shifted."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from standin.values import variant
from standin.values.temporal import EPOCH, Time, Timestamp
from standin.values.types import SEMI_STRUCTURED, TIMESTAMPS, SqlType

# A TIMESTAMP_TZ is one positive integer that sorts by instant and ends in its offset.
INSTANT_BIAS = 10**21
OFFSET_ROOM = 10_000
OFFSET_BIAS = 1440

_PLAIN = {
    "FLOAT": ("DOUBLE", pa.float64()),
    "BOOLEAN": ("BOOLEAN", pa.bool_()),
    "DATE": ("BIGINT", pa.int64()),
    "TIME": ("BIGINT", pa.int64()),
}


def _forms(type: SqlType) -> tuple[str, pa.DataType]:
    if type.kind == "NUMBER" or type.kind in TIMESTAMPS:
        scale = type.scale if type.kind == "NUMBER" else 0
        return f"DECIMAL(38,{scale})", pa.decimal128(38, scale)
    return _PLAIN.get(type.kind, ("VARCHAR", pa.large_string()))


def duck_type(type: SqlType) -> str:
    return _forms(type)[0]


def arrow_type(type: SqlType) -> pa.DataType:
    return _forms(type)[1]


def _pack_zoned(value: Timestamp) -> str:
    return str((value.nanos + INSTANT_BIAS) * OFFSET_ROOM + (value.offset or 0) + OFFSET_BIAS)


def _unpack_zoned(held: Any) -> Timestamp:
    instant, offset = divmod(int(held), OFFSET_ROOM)
    return Timestamp(instant - INSTANT_BIAS, offset - OFFSET_BIAS)


_CODECS: dict[str, tuple[Callable[[Any], str], Callable[[Any], Any]]] = {
    "NUMBER": (lambda value: f"{Decimal(value):f}", Decimal),
    "FLOAT": (repr, float),
    "BOOLEAN": (variant.scalar_text, lambda held: held in (True, "true")),
    "BINARY": (bytes.hex, bytes.fromhex),
    "DATE": (lambda value: str((value - EPOCH).days), lambda held: EPOCH + timedelta(int(held))),
    "TIME": (lambda value: str(value.nanos), lambda held: Time(int(held))),
    "TIMESTAMP_NTZ": (lambda value: str(value.nanos), lambda held: Timestamp(int(held))),
    "TIMESTAMP_LTZ": (lambda value: str(value.nanos), lambda held: Timestamp(int(held), 0)),
    "TIMESTAMP_TZ": (_pack_zoned, _unpack_zoned),
    **dict.fromkeys((*SEMI_STRUCTURED, "VECTOR"), (variant.pack, variant.unpack)),
}


def encoder(type: SqlType) -> Callable[[Any], str]:
    """From a Python value to text that casts to the held form."""
    return _CODECS.get(type.kind, (str, str))[0]


def decoder(type: SqlType) -> Callable[[Any], Any]:
    """From the held form, or its text, to a Python value."""
    if type.kind == "NUMBER" and type.scale == 0:
        return int
    return _CODECS.get(type.kind, (str, str))[1]


def to_arrow(type: SqlType, values: Iterable[Any]) -> pa.Array:
    encode = encoder(type)
    texts = [None if value is None else encode(value) for value in values]
    return pa.array(texts, pa.large_string()).cast(arrow_type(type))


def from_arrow(type: SqlType, array: pa.ChunkedArray) -> list[Any]:
    decode = decoder(type)
    return [None if held is None else decode(held) for held in array.to_pylist()]
