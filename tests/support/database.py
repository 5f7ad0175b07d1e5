"""One test's empty schema, on the stand-in or on a live account."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Row = tuple[Any, ...]


def declared_type(shown: dict[str, Any]) -> str:
    """From the `data_type` of SHOW COLUMNS."""
    kind: str = shown["type"]
    if kind == "FIXED":
        return f"NUMBER({shown['precision']},{shown['scale']})"
    if kind in ("TEXT", "BINARY"):
        return f"{kind.replace('TEXT', 'VARCHAR')}({shown['length']})"
    if kind.startswith("TIME"):
        return f"{kind}({shown['scale']})"
    return kind.replace("REAL", "FLOAT")


@dataclass
class Database:
    """Tables are named as in SQL, and are `T` unless said. Values are the stand-in's types."""

    # Runs one statement in the schema. It raises `standin.SqlError`.
    sql: Callable[[str], list[Row]]
    # A whole snowsink config for the schema, with no table.
    config: dict[str, Any]

    def columns(self, table: str = "T") -> dict[str, str]:
        """Such as `{"ID": "NUMBER(38,0)"}`, in the table's order."""
        shown = self.sql(f"SHOW COLUMNS IN TABLE {table}")
        return {row[2]: declared_type(json.loads(row[3])) for row in shown}

    def select(self, expressions: str = "*", table: str = "T") -> list[Row]:
        """Ordered by the first expression."""
        return self.sql(f"SELECT {expressions} FROM {table} ORDER BY 1")

    def rows(self, table: str = "T") -> list[dict[str, Any]]:
        """Ordered by the first column."""
        names = self.columns(table)
        return [dict(zip(names, row, strict=True)) for row in self.select("*", table)]

    def values(self, expression: str, table: str = "T") -> list[Any]:
        """Ordered by the column ID."""
        return [row[1] for row in self.select(f"ID, {expression}", table)]

    def tables(self) -> list[str]:
        return sorted(row[1] for row in self.sql("SHOW TABLES"))
