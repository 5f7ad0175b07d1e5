"""The rows that a statement gives."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from standin.values import physical
from standin.values.types import INTEGER, TEXT, SqlType

Heading = list[tuple[str, SqlType]]
_STATS = {"inserted": "numRowsInserted", "updated": "numRowsUpdated", "deleted": "numRowsDeleted"}


def position_names(count: int) -> list[str]:
    """DuckDB ignores case in names, so it knows columns only by position."""
    return [f"k{index}" for index in range(count)]


@dataclass
class Result:
    heading: Heading
    data: pa.Table
    # Row counts of a statement that changes rows, under the SQL API's names.
    stats: dict[str, int] = field(default_factory=dict)
    # What a driver needs to carry out a PUT or GET.
    transfer: dict[str, Any] | None = None

    @staticmethod
    def of(heading: Heading, rows: Iterable[Sequence[Any]]) -> "Result":
        columns = list(zip(*rows, strict=True)) or [()] * len(heading)
        arrays = [physical.to_arrow(t, c) for (_, t), c in zip(heading, columns, strict=True)]
        return Result(heading, pa.table(arrays, position_names(len(heading))))

    @staticmethod
    def listing(names: str, rows: Iterable[dict[str, Any]], /, **types: SqlType) -> "Result":
        """The named columns, which are text unless given a type, and NULL where a row lacks one."""
        heading = [(name, types.get(name, TEXT)) for name in shlex.split(names)]
        return Result.of(heading, ([row.get(name) for name, _ in heading] for row in rows))

    @staticmethod
    def status(text: str = "Statement executed successfully.") -> "Result":
        return Result.of([("status", TEXT)], [[text]])

    @staticmethod
    def counts(**counts: int) -> "Result":
        heading = [(f"number of rows {verb}", INTEGER) for verb in counts]
        result = Result.of(heading, [list(counts.values())])
        result.stats = {_STATS[verb]: count for verb, count in counts.items()}
        return result

    def rows(self) -> list[tuple[Any, ...]]:
        columns = zip(self.heading, self.data.columns, strict=True)
        return list(zip(*(physical.from_arrow(t, c) for (_, t), c in columns), strict=True))
