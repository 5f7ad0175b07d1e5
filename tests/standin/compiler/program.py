"""One DuckDB query in the making, with the Arrow tables and Python functions that it uses."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import duckdb
import pyarrow as pa

from standin import errors
from standin.values import physical
from standin.values.types import NULL, SqlType


@dataclass(frozen=True)
class Expr:
    """DuckDB's text for an expression, and its type in Snowflake."""

    sql: str
    type: SqlType
    # The value of a literal.
    constant: Any = None
    # The typed value inside a VARIANT, where that is known; casts start from it.
    inner: "Expr | None" = None
    # The members of a VARIANT that is a row of a columnar file.
    members: "dict[str, Expr] | None" = None


def typed(sql: str, type: SqlType) -> Expr:
    return Expr(f"CAST({sql} AS {physical.duck_type(type)})", type)


def string(text: str) -> str:
    return "('" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "')"


def literal(type: SqlType, value: Any) -> Expr:
    text = "NULL" if value is None else string(physical.encoder(type)(value))
    return Expr(typed(text, type).sql, type, value)


NULL_LITERAL = literal(NULL, None)


class _Duck:
    """The process's one connection. It stores nothing."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.program: Program | None = None
        self.connection = duckdb.connect(
            config={
                "threads": 1,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
            }
        )
        # A filter pushed into an Arrow scan would follow Arrow's rules for NaN and decimals.
        self.connection.execute(
            "SET disabled_optimizers = 'filter_pushdown,join_filter_pushdown,top_n,"
            "late_materialization,common_subexpressions';"
            "SET max_expression_depth = 100000; SET arrow_large_buffer_size = true"
        )
        cast(Any, self.connection).create_function(
            "python",
            self._call,
            ["INTEGER", "VARCHAR[]"],
            "VARCHAR",
            type="arrow",
            null_handling="special",
        )

    def _call(self, index: pa.ChunkedArray, arguments: pa.ChunkedArray) -> pa.Array:
        assert self.program
        function = self.program.functions[index[0].as_py()]
        try:
            return pa.array([function(row) for row in arguments.to_pylist()], pa.large_string())
        except errors.SqlError as error:
            self.program.failure = error
            raise


_duck = cache(_Duck)


class Program:
    def __init__(self) -> None:
        self.functions: list[Callable[[list[str | None]], str | None]] = []
        self.failure: errors.SqlError | None = None
        self._indexes: dict[Hashable, int] = {}
        self._tables: dict[str, pa.Table] = {}
        self._aliases = 0

    def alias(self) -> str:
        self._aliases += 1
        return f"r{self._aliases}"

    def table(self, data: pa.Table) -> str:
        name = f"arrow_{self.alias()}_"
        self._tables[name] = data
        return name

    def call(
        self,
        function: Callable[..., Any],
        arguments: list[Expr],
        type: SqlType,
        *extra: Hashable,
        takes_null: bool = False,
    ) -> Expr:
        """Calls `function(*arguments, *extra)` for each row, on Python values."""
        decoders = [physical.decoder(argument.type) for argument in arguments]
        encode = physical.encoder(type)

        def on_row(row: list[str | None]) -> str | None:
            if None in row and not takes_null:
                return None
            values = [None if t is None else d(t) for d, t in zip(decoders, row, strict=True)]
            value = function(*values, *extra)
            return None if value is None else encode(value)

        # GROUP BY compares expressions by their text, so equal calls share an index.
        key = (function, tuple(argument.type for argument in arguments), type, extra)
        if key not in self._indexes:
            self._indexes[key] = len(self.functions)
            self.functions.append(on_row)
        texts = ", ".join(f"CAST({argument.sql} AS VARCHAR)" for argument in arguments)
        return typed(f"python({self._indexes[key]}, [{texts}])", type)

    def run(self, sql: str) -> pa.Table:
        duck = _duck()
        tables = {name: data for name, data in self._tables.items() if name in sql}
        with duck.lock:
            duck.program = self
            try:
                for name, data in tables.items():
                    duck.connection.register(name, data)
                return duck.connection.sql(sql).to_arrow_table()
            except (duckdb.Error, OSError) as error:
                raise self._translated(str(error)) from None
            finally:
                duck.program = None
                for name in tables:
                    duck.connection.unregister(name)

    def _translated(self, message: str) -> errors.SqlError:
        first = message.splitlines()[0]
        if self.failure and self.failure.code in message:
            return self.failure
        if first.startswith(("Conversion Error", "Out of Range Error")):
            return errors.SqlError("100046", f"Number out of representable range: {first}", "22003")
        if "More than one row" in first:
            return errors.bad_value("090150", "Single-row subquery returns more than one row.")
        if "GROUP BY" in first:
            return errors.compilation("000979", f"not a valid group by expression: {first}")
        return errors.compilation("001044", first)
