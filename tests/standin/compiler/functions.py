"""Scalar functions whose meaning rests on Snowflake's types."""

import inspect
import time
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from standin import errors
from standin.compiler import plain_functions
from standin.compiler.casts import Casts
from standin.compiler.program import NULL_LITERAL, Expr, literal, string, typed
from standin.values import convert, types, variant
from standin.values.temporal import DAY, MINUTE, SECOND, Timestamp
from standin.values.types import BOOLEAN, INTEGER, TEXT, VARIANT, SqlType
from standin.values.variant import EXACT, JSON_NULL

_NANOS = {
    "NANOSECOND": 1,
    "MICROSECOND": 10**3,
    "MILLISECOND": 10**6,
    "SECOND": SECOND,
    "MINUTE": MINUTE,
    "HOUR": 60 * MINUTE,
    "DAY": DAY,
}
# These take a date part, written as a bare word, first.
WITH_DATE_PART = ("DATEADD", "DATEDIFF", "DATE_PART")


def call(casts: Casts, name: str, arguments: list[Expr]) -> Expr:
    function = _FUNCTIONS.get(name)
    if function is None:
        texts = [casts.text(a) if a.type.kind == "VARIANT" else a for a in arguments]
        return plain_functions.call(name, texts)
    try:
        inspect.signature(function).bind(casts, *arguments)
    except TypeError:
        message = f"wrong number of arguments for function [{name}]"
        raise errors.compilation("000939", message, "22023") from None
    return function(casts, *arguments)


def _constant(value: Expr | None) -> Any:
    if value is not None and value.constant is None:
        raise errors.compilation("001015", "argument to function needs to be constant", "22023")
    return value and value.constant


def case(casts: Casts, conditions: list[str], results: list[Expr]) -> Expr:
    """The last result is the one for when no condition holds."""
    *values, otherwise = casts.unify(results)
    whens = " ".join(f"WHEN {c} THEN {v.sql}" for c, v in zip(conditions, values, strict=True))
    return Expr(f"CASE {whens} ELSE {otherwise.sql} END", otherwise.type)


def compare(operator: str, casts: Casts, left: Expr, right: Expr) -> Expr:
    return Expr("(" + f" {operator} ".join(casts.comparable([left, right])) + ")", BOOLEAN)


def _coalesce(casts: Casts, first: Expr, second: Expr, *rest: Expr) -> Expr:
    values = casts.unify([first, second, *rest])
    return Expr(f"COALESCE({', '.join(value.sql for value in values)})", values[0].type)


def _extreme(name: str, casts: Casts, *arguments: Expr) -> Expr:
    values = casts.unify(list(arguments))
    any_null = " OR ".join(f"{value.sql} IS NULL" for value in values)
    extreme = Expr(f"{name}({', '.join(value.sql for value in values)})", values[0].type)
    return case(casts, [any_null], [NULL_LITERAL, extreme])


def _quotient(left: Any, right: Any, target: SqlType) -> Any:
    if not right:
        raise errors.SqlError("100051", "Division by zero", "22012")
    value = left / right if isinstance(left, float) else EXACT.divide(left, right)
    return convert.convert(value, target, convert.Rules("UTC"))


def divide(casts: Casts, left: Expr, right: Expr) -> Expr:
    scale = max(left.type.scale, min(left.type.scale + 6, 12))
    left, right = casts.unify([casts.numeric(left), casts.numeric(right)])
    target = types.number(scale) if left.type.kind == "NUMBER" else left.type
    return casts.program.call(_quotient, [left, right], target, target)


def arithmetic(operator: str, casts: Casts, left: Expr, right: Expr) -> Expr:
    left, right = casts.numeric(left), casts.numeric(right)
    if "FLOAT" in (left.type.kind, right.type.kind):
        left, right = casts.unify([left, right])
        target = types.FLOAT
    else:
        scales = (left.type.scale, right.type.scale)
        target = types.number(sum(scales) if operator == "*" else max(scales))
    return typed(f"{left.sql} {operator} {right.sql}", target)


def concatenate(casts: Casts, *values: Expr) -> Expr:
    return Expr("(" + " || ".join(casts.text(value).sql for value in values) + ")", TEXT)


def member(casts: Casts, value: Expr, key: Expr) -> Expr:
    if value.type.kind not in (*types.SEMI_STRUCTURED, "NULL"):
        message = f"Invalid argument types for function 'GET': ({value.type}, {key.type})"
        raise errors.compilation("001044", message, "42P13")
    if value.members is not None and isinstance(key.constant, str):
        return value.members.get(key.constant, literal(VARIANT, None))
    if key.type.kind == "NUMBER":
        pointer, container = f"CAST({key.sql} AS VARCHAR)", "["
    elif isinstance(key.constant, str):
        pointer, container = string(key.constant.replace("~", "~0").replace("/", "~1")), "{"
    else:
        pointer = f"replace(replace({casts.text(key).sql}, '~', '~0'), '/', '~1')"
        container = "{"
    if isinstance(key.constant, str) and not key.constant.isdecimal():
        return typed(f"json_extract({value.sql}, '/' || {pointer})", VARIANT)
    # A pointer alone would not tell the key '0' from the index 0.
    found = f"json_extract({value.sql}, '/' || {pointer})"
    return typed(f"CASE WHEN starts_with({value.sql}, '{container}') THEN {found} END", VARIANT)


def _to(target: SqlType, attempt: bool, casts: Casts, value: Expr, *rest: Expr) -> Expr:
    """The TO_ and TRY_TO_ functions."""
    options = [_constant(option) for option in rest]
    format = options.pop(0) if options and isinstance(options[0], str) else None
    if target.kind == "NUMBER" and options:
        target = SqlType("NUMBER", *options)
    elif target.kind in types.TIMESTAMPS and options and value.type.kind == "NUMBER":
        return _from_epoch(casts, value, 10 ** (9 - options[0]), target)
    elif options:
        raise errors.compilation("001044", f"Invalid argument types for TO_{target.kind}", "42P13")
    if format and target.kind in types.TEMPORAL and value.type.kind not in ("VARCHAR", "NULL"):
        message = f"too many arguments for function [TO_{target.kind}({value.type}, format)]"
        raise errors.compilation("000939", message, "22023")
    if target == types.ARRAY and value.type.kind not in (*types.SEMI_STRUCTURED, "VECTOR"):
        value = casts.cast(value, VARIANT)
    return (casts.try_cast if attempt else casts.cast)(value, target, format)


def _scaled_epoch(count: int | Decimal, unit: int, target: SqlType, rules: convert.Rules) -> Any:
    return convert.from_epoch(int(EXACT.multiply(count, unit)), target, rules)


def _from_epoch(casts: Casts, value: Expr, unit: int, target: SqlType) -> Expr:
    if target.kind != "TIMESTAMP_TZ":
        return typed(f"{value.sql} * {unit}", target)
    return casts.program.call(_scaled_epoch, [value], target, unit, target, casts.rules(target))


def _try_parse(text: str) -> Any:
    try:
        return variant.parse(text)
    except errors.SqlError:
        return None


def _on(function: Callable[[Any], Any], source: SqlType, type: SqlType) -> Callable[..., Expr]:
    return lambda casts, value: casts.program.call(function, [casts.cast(value, source)], type)


def _members(*values: Any) -> dict[str, Any]:
    *flat, keep_null = values
    pairs = zip(flat[::2], flat[1::2], strict=True)
    return {k: v for k, v in pairs if k is not None and (keep_null or v is not None)}


def construct_object(keep_null: bool, casts: Casts, *values: Expr) -> Expr:
    return casts.program.call(_members, list(values), types.OBJECT, keep_null, takes_null=True)


def _elements(*values: Any) -> list[Any]:
    return list(values)


def construct_array(casts: Casts, *values: Expr) -> Expr:
    return casts.program.call(_elements, list(values), types.ARRAY, takes_null=True)


def _length(casts: Casts, value: Expr) -> Expr:
    binary = value.type.kind == "BINARY"
    sql = f"length({value.sql}) // 2" if binary else f"length({casts.text(value).sql})"
    return typed(sql, SqlType("NUMBER", 18))


def _unit(part: Expr) -> int:
    name = str(_constant(part)).upper().removeprefix("EPOCH_").removesuffix("S")
    if name not in _NANOS:
        raise errors.unsupported(f"the date part {name}")
    return _NANOS[name]


def _moved(count: int, value: Timestamp, unit: int) -> Timestamp:
    return replace(value, nanos=value.nanos + count * unit)


def _timestamp(casts: Casts, value: Expr) -> Expr:
    is_one = value.type.kind in types.TIMESTAMPS
    return value if is_one else casts.cast(value, types.temporal("TIMESTAMP_NTZ"))


def _date_add(casts: Casts, part: Expr, count: Expr, value: Expr) -> Expr:
    start = _timestamp(casts, value)
    moved = casts.program.call(_moved, [casts.cast(count, INTEGER), start], start.type, _unit(part))
    return (
        casts.cast(moved, value.type) if (value.type.kind, _unit(part)) == ("DATE", DAY) else moved
    )


def _units_since_epoch(value: Timestamp, unit: int) -> int:
    return value.nanos // unit


def _epoch(casts: Casts, part: Expr, value: Expr) -> Expr:
    return casts.program.call(_units_since_epoch, [_timestamp(casts, value)], INTEGER, _unit(part))


def _date_part(casts: Casts, part: Expr, value: Expr) -> Expr:
    if not str(part.constant).upper().startswith("EPOCH_"):
        raise errors.unsupported(f"DATE_PART({part.constant})")
    return _epoch(casts, part, value)


def _convert_timezone(casts: Casts, zone: Expr, value: Expr) -> Expr:
    zoned = casts.cast(value, types.temporal("TIMESTAMP_TZ"))
    return casts.program.call(Timestamp.in_zone, [zoned, casts.text(zone)], zoned.type)


def _last_query_id(casts: Casts, index: Expr | None = None) -> Expr:
    position = _constant(index) or -1
    ids = casts.session.query_ids
    found = abs(position) <= len(ids)
    return literal(TEXT, ids[position - (position > 0)] if found else None)


_TARGETS = (
    {kind: types.temporal(kind) for kind in types.TEMPORAL}
    | {kind: SqlType(kind) for kind in ("BOOLEAN", "VARIANT", "OBJECT", "ARRAY", *types.GEOSPATIAL)}
    | dict.fromkeys(("NUMBER", "DECIMAL", "NUMERIC"), INTEGER)
    | dict.fromkeys(("VARCHAR", "CHAR"), TEXT)
    | {"TIMESTAMP": types.temporal("TIMESTAMP_NTZ"), "DOUBLE": types.FLOAT, "BINARY": types.BINARY}
)
_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **{f"TO_{name}": partial(_to, target, False) for name, target in _TARGETS.items()},
    **{f"TRY_TO_{name}": partial(_to, target, True) for name, target in _TARGETS.items()},
    "IFF": lambda c, test, yes, no: case(c, [c.truth(test)], [yes, no]),
    "NVL2": lambda c, test, yes, no: case(c, [f"{test.sql} IS NOT NULL"], [yes, no]),
    "IFNULL": lambda c, first, second: _coalesce(c, first, second),
    "NVL": lambda c, first, second: _coalesce(c, first, second),
    "COALESCE": _coalesce,
    "NULLIF": lambda c, a, b: case(c, [compare("=", c, a, b).sql], [NULL_LITERAL, a]),
    "ZEROIFNULL": lambda c, value: _coalesce(c, value, literal(SqlType("NUMBER", 1), 0)),
    "EQUAL_NULL": partial(compare, "IS NOT DISTINCT FROM"),
    "GREATEST": partial(_extreme, "greatest"),
    "LEAST": partial(_extreme, "least"),
    "MOD": partial(arithmetic, "%"),
    "CONCAT": concatenate,
    "LENGTH": _length,
    "LEN": _length,
    "HEX_ENCODE": _on(lambda data: data.hex().upper(), types.BINARY, TEXT),
    "HEX_DECODE_BINARY": lambda c, value: c.cast(c.text(value), types.BINARY, "HEX"),
    "BASE64_DECODE_BINARY": lambda c, value: c.cast(c.text(value), types.BINARY, "BASE64"),
    "PARSE_JSON": _on(variant.parse, TEXT, VARIANT),
    "TRY_PARSE_JSON": _on(_try_parse, TEXT, VARIANT),
    "TO_JSON": _on(variant.to_json, VARIANT, TEXT),
    "TYPEOF": _on(variant.type_name, VARIANT, TEXT),
    "IS_NULL_VALUE": _on(lambda value: value is JSON_NULL, VARIANT, BOOLEAN),
    "STRIP_NULL_VALUE": _on(lambda value: None if value is JSON_NULL else value, VARIANT, VARIANT),
    "ARRAY_SIZE": _on(lambda v: len(v) if isinstance(v, list) else None, VARIANT, INTEGER),
    "ARRAY_CONTAINS": lambda c, value, array: c.program.call(
        list.__contains__, [c.cast(array, types.ARRAY), c.cast(value, VARIANT)], BOOLEAN
    ),
    "OBJECT_KEYS": _on(sorted, types.OBJECT, types.ARRAY),
    "GET": member,
    "OBJECT_CONSTRUCT": partial(construct_object, False),
    "OBJECT_CONSTRUCT_KEEP_NULL": partial(construct_object, True),
    "ARRAY_CONSTRUCT": construct_array,
    "ARRAY_CONSTRUCT_COMPACT": lambda c, *values: _on(
        lambda items: [item for item in items if item is not None], types.ARRAY, types.ARRAY
    )(c, construct_array(c, *values)),
    "DATEADD": _date_add,
    "DATEDIFF": lambda c, part, a, b: arithmetic("-", c, _epoch(c, part, b), _epoch(c, part, a)),
    "DATE_PART": _date_part,
    "CONVERT_TIMEZONE": _convert_timezone,
    "CURRENT_TIMESTAMP": lambda c, digits=None: literal(
        types.INSTANT, Timestamp(time.time_ns() // 10**6 * 10**6, 0)
    ),
    "CURRENT_DATE": lambda c: c.cast(call(c, "CURRENT_TIMESTAMP", []), types.temporal("DATE")),
    "SYSDATE": lambda c: replace(
        call(c, "CURRENT_TIMESTAMP", []), type=types.temporal("TIMESTAMP_NTZ"), constant=None
    ),
    "CURRENT_ROLE": lambda c: literal(TEXT, c.session.role),
    "CURRENT_USER": lambda c: literal(TEXT, c.session.user.name),
    "CURRENT_WAREHOUSE": lambda c: literal(TEXT, c.session.warehouse),
    "CURRENT_DATABASE": lambda c: literal(TEXT, c.session.database),
    "CURRENT_SCHEMA": lambda c: literal(TEXT, c.session.schema),
    "CURRENT_ACCOUNT": lambda c: literal(TEXT, c.session.account.name),
    "CURRENT_VERSION": lambda c: literal(TEXT, "10.0.0"),
    "UUID_STRING": lambda c: typed("uuid()", TEXT),
    "LAST_QUERY_ID": _last_query_id,
}
