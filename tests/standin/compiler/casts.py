"""Which types meet in which ways, decided before any row is read."""

from dataclasses import replace
from functools import reduce
from typing import Any

from standin import errors
from standin.account.session import Session
from standin.compiler.program import Expr, Program, literal, typed
from standin.values import convert, physical, types
from standin.values.convert import Rules
from standin.values.types import GEOSPATIAL, NUMERIC, SEMI_STRUCTURED, TEMPORAL, TIMESTAMPS, SqlType

_DATES = ("DATE", *TIMESTAMPS)
# What a column takes without a cast, besides its own kind.
_COERCIONS = {
    "NUMBER": ("FLOAT", "VARCHAR", "BOOLEAN"),
    "FLOAT": ("NUMBER", "VARCHAR", "BOOLEAN"),
    "BOOLEAN": ("VARCHAR",),
    "VARCHAR": (*NUMERIC, "BOOLEAN", *TEMPORAL, *GEOSPATIAL),
    "DATE": (*_DATES, "VARCHAR"),
    "TIME": ("VARCHAR",),
    "TIMESTAMP_NTZ": (*_DATES, "VARCHAR"),
    "TIMESTAMP_LTZ": (*_DATES, "VARCHAR"),
    "TIMESTAMP_TZ": ("DATE", "TIMESTAMP_LTZ", "VARCHAR"),
    "VARIANT": (*NUMERIC, "BOOLEAN", "VARCHAR", *TEMPORAL, "OBJECT", "ARRAY", *GEOSPATIAL),
    "OBJECT": ("VARIANT",),
    "ARRAY": ("VARIANT",),
}
# What a cast adds to those.
_CASTS = {
    "NUMBER": ("VARIANT", *TIMESTAMPS),
    "FLOAT": ("VARIANT",),
    "BOOLEAN": ("VARIANT", "NUMBER"),
    "VARCHAR": ("VARIANT", "BINARY"),
    "BINARY": ("VARIANT", "VARCHAR"),
    "DATE": ("VARIANT",),
    "TIME": ("VARIANT",),
    "VARIANT": ("BINARY", "MAP", "VECTOR"),
    "OBJECT": ("VARCHAR", "MAP", *GEOSPATIAL),
    "ARRAY": ("VARCHAR", "VECTOR"),
    "MAP": ("VARIANT", "OBJECT"),
    "VECTOR": ("ARRAY",),
} | dict.fromkeys(TIMESTAMPS, ("VARIANT", "TIME", *TIMESTAMPS))
# Text that meets a number is read as this type, whatever it holds.
_TEXT_AS_NUMBER = SqlType("NUMBER", 18, 5)


def coercible(source: SqlType, target: SqlType) -> bool:
    if source.kind == "NULL":
        return True
    if source.members or target.members:
        return source.kind == target.kind and bool(source.members) == bool(target.members)
    return source.kind == target.kind or target.kind in _COERCIONS.get(source.kind, ())


def common_type(left: SqlType, right: SqlType) -> SqlType:
    kinds = {left.kind, right.kind}
    if "NULL" in kinds:
        return right if left.kind == "NULL" else left
    if kinds == {"NUMBER"}:
        scale = max(left.scale, right.scale)
        whole = max(left.precision - left.scale, right.precision - right.scale)
        return SqlType("NUMBER", min(38, whole + scale), scale)
    if len(kinds) == 1:
        return replace(
            left,
            scale=max(left.scale, right.scale),
            length=max(left.length, right.length),
            collation=left.collation or right.collation,
        )
    if kinds == {"NUMBER", "VARCHAR"}:
        return common_type(left if left.kind == "NUMBER" else right, _TEXT_AS_NUMBER)
    if kinds == {"VARIANT", "VARCHAR"}:
        return types.TEXT
    if kinds <= set(_DATES):
        return types.temporal(max(kinds, key=_DATES.index))
    for loose in ("VARCHAR", "NUMBER"):
        if loose in kinds and kinds - {loose} <= set(_COERCIONS[loose]):
            return right if left.kind == loose else left
    if "VARIANT" in kinds and kinds <= {*SEMI_STRUCTURED, *NUMERIC, "BOOLEAN"}:
        return types.VARIANT
    message = f"Can not convert parameter of type [{right}] into expected type [{left}]"
    raise errors.compilation("001038", message, "22023")


def _local(value: Any, target: SqlType, rules: Rules) -> Any:
    return convert.convert(value.in_zone(rules.zone), target, rules)


def _attempt(value: Any, target: SqlType, rules: Rules) -> Any:
    try:
        return convert.convert(value, target, rules)
    except errors.SqlError:
        return None


class Casts:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.program = Program()

    def rules(self, target: SqlType, format: str | None = None) -> Rules:
        if format is None and target.kind in (*TEMPORAL, "BINARY"):
            format = self.session.parameter(target.kind.split("_")[0] + "_INPUT_FORMAT")
        return Rules(self.session.parameter("TIMEZONE"), format or "AUTO")

    def cast(self, value: Expr, target: SqlType, format: str | None = None) -> Expr:
        source = value.type
        if source.kind == "NULL":
            return literal(target, None)
        allowed = (source.kind, *_COERCIONS.get(source.kind, ()), *_CASTS.get(source.kind, ()))
        if target.kind not in allowed:
            message = f"invalid type [CAST({source} AS {target})] for parameter 'TO_{target.kind}'"
            raise errors.compilation("001007", message, "22023")
        if format is None and (native := self._native(value, target)):
            return native
        function = {"VARIANT": convert.convert_variant, "TIMESTAMP_LTZ": _local}.get(
            source.kind, convert.convert
        )
        operand = value.inner or value
        cast = self.program.call(function, [operand], target, target, self.rules(target, format))
        return replace(cast, inner=value) if target.kind == "VARIANT" else cast

    def try_cast(self, value: Expr, target: SqlType, format: str | None = None) -> Expr:
        if value.type.kind not in ("VARCHAR", "NULL", target.kind):
            message = f"Function TRY_CAST cannot be used with arguments of types {value.type}"
            raise errors.compilation("001065", f"{message} and {target}", "22023")
        return self.program.call(_attempt, [value], target, target, self.rules(target, format))

    def _native(self, value: Expr, target: SqlType) -> Expr | None:
        """The casts that DuckDB makes just as Snowflake does, which spares a call for each row."""
        if value.inner and value.inner.type.kind == "NUMBER" and target == types.TEXT:
            digits = f"CAST({value.inner.sql} AS VARCHAR)"
            trimmed = f"rtrim(rtrim({digits}, '0'), '.')" if value.inner.type.scale else digits
            return Expr(trimmed, target)
        if value.inner and target.kind != "VARIANT":
            return self._native(value.inner, target)
        source = value.type
        if source.kind == target.kind == "NUMBER" and source != target:
            return typed(f"CAST({value.sql} AS DECIMAL({target.precision},{target.scale}))", target)
        if source.kind == "NUMBER" and target == types.TEXT:
            return typed(value.sql, target)
        if source.kind == "NUMBER" and target.kind == "FLOAT":
            return typed(f"CAST({value.sql} AS VARCHAR)", target)
        wider = source.length <= target.length and source.scale <= target.scale
        if source.kind == target.kind and wider and source.members == target.members:
            return replace(value, type=target)
        if source.kind == target.kind == "VARCHAR":
            checked = self.program.call(
                convert.convert, [value], target, target, self.rules(target)
            )
            fits = f"strlen({value.sql}) <= {target.length}"
            return Expr(f"CASE WHEN {fits} THEN {value.sql} ELSE {checked.sql} END", target)
        return None

    def unify(self, values: list[Expr]) -> list[Expr]:
        target = reduce(common_type, (value.type for value in values))
        return [self.cast(value, target) for value in values]

    def comparable(self, values: list[Expr]) -> list[str]:
        """The values' keys, after a VARIANT among plain values has taken their type."""
        plain = [v.type for v in values if v.type.kind not in (*SEMI_STRUCTURED, "NULL")]
        if plain:
            target = {"VARCHAR": types.TEXT, "NUMBER": types.number(12)}.get(
                plain[0].kind, plain[0]
            )
            values = [self.cast(v, target) if v.type.kind == "VARIANT" else v for v in values]
        return [self.key(value) for value in self.unify(values)]

    def key(self, value: Expr) -> str:
        """What decides equality and order."""
        if value.type.kind == "TIMESTAMP_TZ":
            return f"(CAST({value.sql} AS HUGEINT) // {physical.OFFSET_ROOM})"
        if value.type.kind in SEMI_STRUCTURED:
            return f"CAST(json({value.sql}) AS VARCHAR)"
        if value.type.kind in GEOSPATIAL:
            raise errors.compilation("001044", f"Invalid argument type {value.type}", "42P13")
        sql = value.sql
        for specifier in value.type.collation.lower().split("-"):
            fold = {"ci": "lower", "ai": "strip_accents"}.get(specifier, specifier)
            if fold in ("lower", "upper", "strip_accents", "trim", "ltrim", "rtrim"):
                sql = f"{fold}({sql})"
        return sql

    def truth(self, value: Expr) -> str:
        return self.cast(value, types.BOOLEAN).sql

    def text(self, value: Expr) -> Expr:
        return self.cast(value, types.TEXT)

    def numeric(self, value: Expr) -> Expr:
        if value.type.kind in NUMERIC:
            return value
        return self.cast(value, types.INTEGER if value.type.kind == "NULL" else types.FLOAT)
