"""A transaction is the partitions that it added and removed, so reads are READ COMMITTED."""

import time
from dataclasses import dataclass, field

import pyarrow as pa

from standin.account.objects import Partition, Table
from standin.values import physical
from standin.values.result import position_names


@dataclass
class Change:
    added: list[Partition] = field(default_factory=list)
    removed: set[Partition] = field(default_factory=set)
    loaded: set[tuple[str, str]] = field(default_factory=set)
    truncated: bool = False


class Transaction:
    def __init__(self) -> None:
        self.changes: dict[Table, Change] = {}
        self.locks: list[Table] = []
        self.last_used = time.monotonic()

    def change(self, table: Table) -> Change:
        return self.changes.setdefault(table, Change())

    def _visible(self, table: Table) -> list[Partition]:
        change = self.change(table)
        return [p for p in (*table.partitions, *change.added) if p not in change.removed]

    def read(self, table: Table) -> pa.Table:
        """The stored columns, in the table's order."""
        partitions = [partition.data for partition in self._visible(table)]
        held = [dict(zip(data.column_names, data.columns, strict=True)) for data in partitions]
        arrays = []
        for column in table.stored:
            chunks = []
            for data, columns in zip(partitions, held, strict=True):
                if column.key in columns:
                    chunks += columns[column.key].chunks
                else:
                    filler = physical.to_arrow(column.type, [column.backfill])[0]
                    chunks.append(pa.repeat(filler, data.num_rows))
            arrays.append(pa.chunked_array(chunks, physical.arrow_type(column.type)))
        return pa.table(arrays, position_names(len(arrays)))

    def add(self, table: Table, data: pa.Table) -> None:
        schema = pa.schema((c.key, physical.arrow_type(c.type)) for c in table.stored)
        if data.num_rows:
            named = data.rename_columns(schema.names).cast(schema)
            self.change(table).added.append(Partition(named))

    def clear(self, table: Table) -> None:
        self.change(table).removed.update(self._visible(table))

    def commit(self) -> None:
        for table, change in self.changes.items():
            table.partitions = self._visible(table)
            table.loaded = change.loaded | (set() if change.truncated else table.loaded)
        self.rollback()

    def rollback(self) -> None:
        for table in self.locks:
            table.locked_by = None
        self.changes, self.locks = {}, []
