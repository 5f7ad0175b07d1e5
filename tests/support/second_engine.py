"""Runs statements on fakesnow alone, with none of the stand-in's own SQL code.

The stand-in applies casts and MERGE clauses itself, so this is the check that it and snowsink do
not merely agree with each other.
"""

from typing import Any
from unittest.mock import patch

import sqlglot
from fakesnow import transforms
from fakesnow.instance import FakeSnow
from sqlglot import exp


def mended(node: exp.Expr) -> exp.Expr:
    """Snowflake's MAX_BY gives a NULL that wins, and DuckDB's passes over it."""
    if isinstance(node, exp.ArgMax):
        return exp.Anonymous(this="ARG_MAX_NULL", expressions=[node.this, node.expression])
    return node


def replay(statements: list[str], table: str) -> list[dict[str, Any]]:
    """The rows of `table` in DB.PUBLIC after the statements."""
    cursor: Any = FakeSnow().connect(database="DB", schema="PUBLIC").cursor()
    # fakesnow would split a MERGE into statements that see each other's changes.
    with patch.object(transforms, "merge", lambda merge: [merge]):
        for sql in statements:
            if sql.startswith("MERGE"):
                merge = sqlglot.parse_one(sql, read="snowflake").transform(mended)
                cursor._duck_conn.execute(cursor._transform(merge, None).sql("duckdb"))
            else:
                cursor.execute(sql)
    rows = cursor.execute(f"SELECT * FROM {table}").fetchall()
    return [
        dict(zip((column.name for column in cursor.description), row, strict=True)) for row in rows
    ]
