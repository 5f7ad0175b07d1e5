"""Which column a name means. Names arrive folded, and are compared exactly."""

from dataclasses import dataclass, field

from sqlglot import exp

from standin import errors
from standin.compiler.program import Expr
from standin.tokens import spell
from standin.values.result import Heading


@dataclass
class Relation:
    """A whole query, whose columns are named by position."""

    sql: str
    heading: Heading


@dataclass
class Source:
    """An item of a FROM clause."""

    sql: str
    alias: str
    name: str
    columns: list[tuple[str, Expr]]

    @staticmethod
    def of(sql: str, alias: str, name: str, heading: Heading) -> "Source":
        columns = [(n, Expr(f"{alias}.k{i}", type)) for i, (n, type) in enumerate(heading)]
        return Source(f"{sql} AS {alias}", alias, name, columns)


@dataclass
class Scope:
    sources: list[Source] = field(default_factory=list)
    parent: "Scope | None" = None
    named_queries: dict[str, Relation] = field(default_factory=dict)
    # The select list's aliases, which a column of the same name hides.
    aliases: dict[str, exp.Expr] = field(default_factory=dict)
    # Expressions grouped by a key that is not their whole value.
    grouped: set[str] = field(default_factory=set)

    def named_query(self, name: str) -> Relation | None:
        outer = self.parent.named_query(name) if self.parent else None
        return self.named_queries.get(name, outer)

    def column(self, qualifier: str, name: str | int) -> Expr | None:
        """A column of this scope's own sources, by name or by position."""
        found = [
            value
            for source in self.sources
            if qualifier in ("", source.name)
            for position, (column, value) in enumerate(source.columns, 1)
            if name in (column, position)
        ]
        if len(found) > 1:
            raise errors.compilation("002028", f"ambiguous column name '{spell((str(name),))}'")
        return found[0] if found else None
