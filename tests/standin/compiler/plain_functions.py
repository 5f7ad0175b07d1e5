"""Functions of text and numbers, as fakesnow and sqlglot translate them for DuckDB."""

import re

import pyarrow as pa
import sqlglot
from sqlglot import exp

from standin import errors
from standin.compiler.program import Expr, Program, literal, typed
from standin.values import types

_PLAIN = ("NULL", "NUMBER", "FLOAT", "VARCHAR", "BOOLEAN")


def call(name: str, arguments: list[Expr]) -> Expr:
    # Deferred, because it brings in the whole of Snowflake's connector.
    from fakesnow import transforms

    if any(argument.type.kind not in _PLAIN for argument in arguments):
        raise errors.unsupported(f"{name}({', '.join(str(a.type) for a in arguments)})")
    slots = ", ".join(_slot(index, argument) for index, argument in enumerate(arguments))
    try:
        tree = sqlglot.parse_one(f"SELECT {name}({slots})", read="snowflake")
    except sqlglot.ParseError as error:
        raise errors.compilation("000939", str(error).splitlines()[0], "22023") from None
    for transform in (transforms.regex_replace, transforms.regex_substr, transforms.sha256):
        tree = tree.transform(transform)
    if isinstance(tree.expressions[0], exp.Anonymous) and tree.expressions[0].name == name:
        raise errors.compilation("002140", f"Unknown function {name}")
    template = tree.expressions[0].sql("duckdb")

    def filled(values: list[Expr]) -> str:
        return re.sub(r"\bslot_(\d+)_\b", lambda match: _operand(values[int(match[1])]), template)

    sample = filled([literal(argument.type, None) for argument in arguments])
    return typed(filled(arguments), _type(Program().run(f"SELECT {sample}").schema[0].type, name))


def _slot(index: int, argument: Expr) -> str:
    if isinstance(argument.constant, str):
        return exp.Literal.string(argument.constant).sql("snowflake")
    return str(argument.constant) if type(argument.constant) is int else f"slot_{index}_"


def _operand(value: Expr) -> str:
    small = value.type.kind == "NUMBER" and value.type.scale == 0 and value.type.precision <= 18
    return f"CAST({value.sql} AS BIGINT)" if small else value.sql


def _type(arrow: pa.DataType, name: str) -> types.SqlType:
    if pa.types.is_decimal(arrow):
        return types.number(arrow.scale)
    if pa.types.is_integer(arrow):
        return types.SqlType("NUMBER", 18)
    known = {pa.float64(): types.FLOAT, pa.bool_(): types.BOOLEAN, pa.large_string(): types.TEXT}
    if arrow not in known:
        raise errors.unsupported(f"the function {name}")
    return known[arrow]
