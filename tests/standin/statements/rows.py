"""What every write shares: fitting values to a table's columns."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from standin import errors
from standin.account.objects import Column, Table
from standin.account.run import Run
from standin.compiler.casts import coercible
from standin.compiler.program import Expr, literal, typed
from standin.compiler.queries import Queries
from standin.compiler.scope import Scope
from standin.tokens import spell
from standin.values import types
from standin.values.result import Result


def targets(table: Table, names: Iterable[str]) -> list[Column]:
    """The named columns, or all of them."""
    columns = [table.column(name) for name in names] or table.stored
    for index, column in enumerate(columns):
        if column.expression:
            message = f"Virtual column '{spell((column.name,))}' is invalid target."
            raise errors.compilation("002206", message)
        if column in columns[:index]:
            raise errors.compilation("002025", f"duplicate column name '{column.name}'", "42S21")
    return columns


def diverts_errors(run: Run, table: Table) -> bool:
    opted_out = run.session.parameter("OPT_OUT_ERROR_LOGGING")
    return bool(table.options.get("ERROR_LOGGING")) and not opted_out


def default(queries: Queries, column: Column) -> Expr:
    if column.default is None:
        return literal(column.type, None)
    return queries.cast(queries.stored_expression(column.default, Scope()), column.type)


def conform(
    run: Run,
    table: Table,
    columns: list[Column],
    rows: Result,
    lenient: bool,
    by_name: bool = False,
) -> tuple[pa.Table, pa.ChunkedArray]:
    """Whole stored rows, and which of them are good. Unless lenient, a bad one is an error.

    Fields that were matched by name are cast to their columns; other values must coerce.
    """
    if len(columns) != len(rows.heading):
        counts = f"expecting {len(columns)} but got {len(rows.heading)}"
        raise errors.compilation(
            "002020", f"Insert value list does not match column list {counts}", "21S01"
        )
    queries = Queries(run)
    source = queries.held(rows)
    given = dict(zip(columns, (value for _, value in source.columns), strict=True))
    values, checks = [], ["TRUE"]
    for column in table.stored:
        if column in given:
            if not by_name:
                _check_assignable(given[column], column)
            value = queries.cast(given[column], column.type)
            if lenient:
                value = Expr(f"TRY({value.sql})", value.type)
                checks.append(f"({value.sql} IS NOT NULL OR {given[column].sql} IS NULL)")
        elif column.identity:
            start, step = column.identity
            first = start + (column.issued - 1) * step
            value = typed(f"{first} + {step} * row_number() OVER ()", column.type)
            column.issued += rows.data.num_rows
        else:
            value = default(queries, column)
        values.append(value)
    good_row = Expr(" AND ".join(checks), types.BOOLEAN)
    data = queries.project([*values, good_row], f"FROM {source.sql}").data
    good = data.column(len(values))
    for column, held in zip(table.stored, data.columns, strict=False):
        if held.null_count and not column.nullable:
            if not lenient:
                raise errors.bad_value("100072", "NULL result in a non-nullable column")
            good = pc.and_(good, held.is_valid())
    return data.remove_column(len(values)), good


def _check_assignable(value: Expr, column: Column) -> None:
    if not coercible(value.type, column.type):
        raise errors.compilation(
            "002023",
            "Expression type does not match column data type, "
            f"expecting {column.type} but got {value.type} for column {column.name}",
            "22000",
        )


def append(run: Run, table: Table, data: pa.Table) -> int:
    """Adds good rows, and returns the count to report, which an ordered fault may lower."""
    control = run.control
    lost = min(control.rows_to_lose, data.num_rows)
    unreported = min(control.rows_to_miscount, data.num_rows - lost)
    control.rows_to_lose -= lost
    control.rows_to_miscount -= unreported
    run.session.transaction.add(table, data.slice(lost))
    return int(data.num_rows - lost - unreported)
