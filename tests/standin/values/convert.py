"""Snowflake's casts, value by value, with the silent roundings that it makes."""

import array
import base64
import json
import math
import re
from collections.abc import Callable
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

from standin import errors
from standin.values import variant
from standin.values.temporal import DAY, EPOCH, SECOND, Time, Timestamp, render
from standin.values.types import TEMPORAL, SqlType
from standin.values.variant import EXACT, JSON_NULL

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?\s*", re.ASCII)
_NOT_FINITE = re.compile(r"nan|[+-]?inf(inity)?", re.IGNORECASE)
_KEYWORD = r"((MULTI)?(POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)\s*Z?\s*(EMPTY|\()"
_POSITION = r"[-+.\de]+(\s+[-+.\de]+){1,2}"
# The words of well-known text but not its grammar; its binary form in hex; or GeoJSON.
_SHAPE = re.compile(
    rf"(SRID=\d+;)?\s*{_KEYWORD}({_KEYWORD}|{_POSITION}|[(),\s])*+"
    r"|(0[01])([0-9a-f]{2}){8,}|\s*\{.*\"type\".*\}\s*",
    re.IGNORECASE | re.DOTALL,
)
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0"), False
)
# An integer in text is seconds below this, and a finer unit for each factor of 1,000 above it.
_LARGEST_SECONDS = 31_536_000_000


class Rules(NamedTuple):
    """The session's say in one cast."""

    zone: str
    format: str = "AUTO"


def convert(value: Any, target: SqlType, rules: Rules) -> Any:
    return _CONVERTERS[target.kind](value, target, rules)


def convert_variant(value: Any, target: SqlType, rules: Rules) -> Any:
    if target.kind == "VARIANT":
        return value
    if value is None or value is JSON_NULL:
        return None
    if target.kind == "VARCHAR" and isinstance(value, Decimal):
        value = variant.exact(value)
    try:
        return convert(value, target, rules)
    except errors.SqlError as error:
        if error.code in ("100046", "100078"):
            raise
        raise _failed(value, target) from None


def _failed(value: Any, target: SqlType) -> errors.SqlError:
    shown = variant.to_json(value)[:200]
    return errors.bad_value("100071", f"Failed to cast variant value {shown} to {target.family}")


def _not_numeric(value: str) -> errors.SqlError:
    return errors.SqlError("100038", f"Numeric value '{value}' is not recognized", "22018")


def _number(value: Any, target: SqlType, rules: Rules) -> int | Decimal:
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        raise _not_numeric(value)
    if not isinstance(value, str | int | Decimal | float):
        raise _failed(value, target)
    number = Decimal(repr(value) if isinstance(value, float) else value)
    if number.is_finite() and (not number or number.adjusted() < 38):
        number = number.quantize(Decimal(1).scaleb(-target.scale), ROUND_HALF_UP, EXACT)
        if not number or number.adjusted() < target.precision - target.scale:
            return number if target.scale else int(number)
    raise errors.SqlError("100046", f"Numeric value '{value}' is out of range", "22003")


def _float(value: Any, target: SqlType, rules: Rules) -> float:
    if isinstance(value, str) and not (_NUMBER.fullmatch(value) or _NOT_FINITE.fullmatch(value)):
        raise _not_numeric(value)
    if not isinstance(value, str | int | Decimal | float):
        raise _failed(value, target)
    return float(value)


def _boolean(value: Any, target: SqlType, rules: Rules) -> bool:
    if isinstance(value, int | Decimal) or (isinstance(value, float) and math.isfinite(value)):
        return bool(value)
    if isinstance(value, str) and value.strip().lower() in _TRUTHS:
        return _TRUTHS[value.strip().lower()]
    raise errors.SqlError("100037", f"Boolean value '{value}' is not recognized", "22018")


def too_long(value: str) -> errors.SqlError:
    return errors.bad_value("100078", f"String '{value[:200]}' is too long and would be truncated")


def _text(value: Any, target: SqlType, rules: Rules) -> str:
    if isinstance(value, dict | list):
        text = variant.to_json(value)
    elif rules.format == "AUTO":
        text = variant.scalar_text(value)
    elif isinstance(value, bytes):
        text = _binary_formats(rules.format)[1](value)
    elif isinstance(value, Time):
        text = render(Timestamp(value.nanos), rules.format)
    elif isinstance(value, Timestamp | date):
        text = render(_moment(value, target, rules), rules.format)
    else:
        raise errors.unsupported(f"the format '{rules.format}' for {variant.type_name(value)}")
    if len(text) > target.length:
        raise too_long(text)
    return text


def _binary_formats(name: str) -> tuple[Callable[[str], bytes], Callable[[bytes], str]]:
    match name.upper():
        case "BASE64":
            return lambda t: base64.b64decode(t, validate=True), lambda b: base64.b64encode(
                b
            ).decode()
        case "UTF-8" | "UTF8":
            return str.encode, bytes.decode
    return bytes.fromhex, variant.scalar_text


def _binary(value: Any, target: SqlType, rules: Rules) -> bytes:
    if isinstance(value, str):
        try:
            value = _binary_formats(rules.format)[0](value)
        except ValueError:
            message = f"The following string is not a legal {rules.format}-encoded value: '{value}'"
            raise errors.bad_value("100115", message) from None
    if not isinstance(value, bytes):
        raise _failed(value, target)
    if len(value) > target.length:
        raise too_long(value.hex().upper())
    return value


def _not_recognized(value: Any, target: SqlType) -> errors.SqlError:
    code, noun = {"DATE": ("100040", "Date"), "TIME": ("100108", "Time")}.get(
        target.kind, ("100035", "Timestamp")
    )
    return errors.SqlError(code, f"{noun} '{value}' is not recognized", "22007")


def _moment(value: Any, target: SqlType, rules: Rules) -> Timestamp:
    """Any temporal value, or text or a number that means one."""
    match value:
        case Timestamp():
            return value
        case date():
            return Timestamp((value - EPOCH).days * DAY)
        case Time():
            return Timestamp(value.nanos)
        case str() if rules.format.upper() == "AUTO" and re.fullmatch(r"-?[0-9]+", value):
            unit = SECOND
            while unit > 1 and abs(int(value)) * unit >= _LARGEST_SECONDS * SECOND:
                unit //= 1000
            return from_epoch(int(value) * unit, target, rules)
        case str():
            try:
                if target.kind == "TIME":
                    return Timestamp(Time.parse(value, rules.format).nanos)
                return Timestamp.parse(value, rules.format)
            except ValueError:
                raise _not_recognized(value, target) from None
        case int() | Decimal() if not isinstance(value, bool) and target.kind != "DATE":
            return from_epoch(int(EXACT.multiply(value, SECOND)), target, rules)
    raise _failed(value, target)


def from_epoch(nanos: int, target: SqlType, rules: Rules) -> Timestamp:
    zoned = target.kind in ("TIMESTAMP_TZ", "TIMESTAMP_LTZ")
    return Timestamp(nanos, 0).in_zone(rules.zone) if zoned else Timestamp(nanos)


def _temporal(value: Any, target: SqlType, rules: Rules) -> date | Time | Timestamp:
    moment = _moment(value, target, rules)
    if target.kind == "DATE":
        return moment.date()
    step = 10 ** (9 - target.scale)
    if target.kind == "TIME":
        return Time(moment.wall % DAY // step * step)
    if target.kind == "TIMESTAMP_NTZ":
        return Timestamp(moment.wall // step * step)
    if moment.offset is None:
        moment = moment.in_zone(rules.zone)
    return Timestamp(moment.nanos // step * step, moment.offset)


def _array(value: Any, target: SqlType, rules: Rules) -> list[Any]:
    if not target.members:
        return value if isinstance(value, list) else [value]
    if not isinstance(value, list):
        raise _failed(value, target)
    return [convert_variant(member, target.members[0][1], rules) for member in value]


def _vector(value: Any, target: SqlType, rules: Rules) -> list[Any]:
    members = _array(value, target, rules)
    if len(members) != target.length or None in members:
        raise _failed(value, target)
    if target.members[0][1].kind == "FLOAT":
        return list(array.array("f", members))
    return members


def _object(value: Any, target: SqlType, rules: Rules) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _failed(value, target)
    if target.kind == "MAP":
        return {k: convert_variant(v, target.members[1][1], rules) for k, v in value.items()}
    if not target.members:
        return value
    if set(value) != {name for name, _ in target.members}:
        raise errors.bad_value("220000", "Typed object schema mismatch in conversion")
    return {name: convert_variant(value[name], type, rules) for name, type in target.members}


def _shape(value: Any, target: SqlType, rules: Rules) -> str:
    text = json.dumps(value, default=float) if isinstance(value, dict) else str(value)
    if not _SHAPE.fullmatch(text):
        raise errors.bad_value("100205", f"Error parsing Geo input: {text[:200]}")
    return text


_CONVERTERS: dict[str, Callable[[Any, SqlType, Rules], Any]] = {
    "NUMBER": _number,
    "FLOAT": _float,
    "BOOLEAN": _boolean,
    "VARCHAR": _text,
    "BINARY": _binary,
    "VARIANT": lambda value, target, rules: value,
    "ARRAY": _array,
    "VECTOR": _vector,
    "OBJECT": _object,
    "MAP": _object,
    "GEOGRAPHY": _shape,
    "GEOMETRY": _shape,
} | dict.fromkeys(TEMPORAL, _temporal)
