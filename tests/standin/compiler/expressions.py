"""Scalar expressions, from sqlglot's tree to DuckDB's text."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial

from sqlglot import exp

from standin import errors
from standin.account.run import Run
from standin.compiler import aggregates, functions, syntax
from standin.compiler.casts import Casts
from standin.compiler.program import NULL_LITERAL, Expr, literal, string
from standin.compiler.scope import Relation, Scope
from standin.tokens import spell
from standin.values import types, variant
from standin.values.types import BOOLEAN, SqlType

_OPERATORS: dict[type[exp.Expr], Callable[[Casts, Expr, Expr], Expr]] = {
    exp.EQ: partial(functions.compare, "="),
    exp.NEQ: partial(functions.compare, "<>"),
    exp.LT: partial(functions.compare, "<"),
    exp.LTE: partial(functions.compare, "<="),
    exp.GT: partial(functions.compare, ">"),
    exp.GTE: partial(functions.compare, ">="),
    exp.NullSafeEQ: partial(functions.compare, "IS NOT DISTINCT FROM"),
    exp.NullSafeNEQ: partial(functions.compare, "IS DISTINCT FROM"),
    exp.Add: partial(functions.arithmetic, "+"),
    exp.Sub: partial(functions.arithmetic, "-"),
    exp.Mul: partial(functions.arithmetic, "*"),
    exp.Mod: partial(functions.arithmetic, "%"),
    exp.Div: functions.divide,
    exp.DPipe: functions.concatenate,
}
_BARE_CALLS: dict[type[exp.Expr], str] = {
    exp.CurrentDate: "CURRENT_DATE",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP",
    exp.CurrentUser: "CURRENT_USER",
    exp.CurrentRole: "CURRENT_ROLE",
}


def _number(text: str) -> Expr:
    value = variant.number_from_text(text)
    if "e" in text.lower() and abs(Decimal(text).adjusted()) < 30:
        value = variant.number_from_text(f"{Decimal(text):f}")
    if isinstance(value, float):
        return literal(types.FLOAT, value)
    whole, _, fraction = f"{Decimal(value):f}".lstrip("-").partition(".")
    return literal(SqlType("NUMBER", min(38, len(whole + fraction)), len(fraction)), value)


class Expressions(Casts, ABC):
    def __init__(self, run: Run) -> None:
        super().__init__(run.session)
        self.run = run

    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope) -> Relation: ...

    def condition(self, node: exp.Expr, scope: Scope) -> str:
        return self.truth(self.expression(node, scope))

    def stored_expression(self, sql: str, scope: Scope) -> Expr:
        """A column's default or formula."""
        return self.expression(syntax.parse(self.session.tokens(sql)), scope)

    def expression(self, node: exp.Expr, scope: Scope) -> Expr:
        value = self._expression(node, scope)
        return Expr(f"first({value.sql})", value.type) if value.sql in scope.grouped else value

    def _expression(self, node: exp.Expr, scope: Scope) -> Expr:
        def bind(child: exp.Expr) -> Expr:
            return self.expression(child, scope)

        if operator := _OPERATORS.get(type(node)):
            return operator(self, bind(node.this), bind(node.expression))
        if name := _BARE_CALLS.get(type(node)):
            return functions.call(self, name, [])
        match node:
            case exp.Paren():
                return bind(node.this)
            case exp.Null():
                return NULL_LITERAL
            case exp.Boolean():
                return literal(BOOLEAN, node.this)
            case exp.Literal() if node.is_string:
                return literal(SqlType("VARCHAR", length=max(1, len(node.this))), node.this)
            case exp.Literal():
                return _number(node.this)
            case exp.HexString():
                return literal(types.BINARY, bytes.fromhex(node.this))
            case exp.Neg() if isinstance(node.this, exp.Literal) and node.this.is_number:
                return _number("-" + node.this.this)
            case exp.Neg():
                value = self.numeric(bind(node.this))
                return Expr(f"(- {value.sql})", value.type)
            case exp.Placeholder():
                return self._bound(node.name)
            case exp.Column() | exp.Parameter():
                return self._column(node, scope)
            case exp.Cast():
                cast = self.try_cast if isinstance(node, exp.TryCast) else self.cast
                return cast(bind(node.this), node.meta["type"])
            case exp.Bracket():
                return functions.member(self, bind(node.this), bind(node.expressions[0]))
            case exp.Array():
                return functions.construct_array(self, *map(bind, node.expressions))
            case exp.Anonymous() if node.name.upper() == "COLLATE":
                text, collation = node.expressions
                return bind(exp.Collate(this=text, expression=collation))
            case exp.Collate():
                value = self.text(bind(node.this))
                return replace(value, type=replace(value.type, collation=node.expression.name))
            case exp.Case():
                return self._case(node, scope)
            case exp.Anonymous() | exp.Window():
                return self._call(node, scope)
            case exp.Subquery() | exp.Select():
                relation = self.query(node, scope)
                return Expr(f"({relation.sql})", relation.heading[0][1])
        sql = self._predicate(node, scope)
        return Expr(f"(NOT ({sql}))" if node.args.get("negate") else f"({sql})", BOOLEAN)

    def _predicate(self, node: exp.Expr, scope: Scope) -> str:
        def keys(*children: exp.Expr) -> list[str]:
            return self.comparable([self.expression(child, scope) for child in children])

        match node:
            case exp.And() | exp.Or():
                parts = [self.condition(part, scope) for part in node.flatten(unnest=False)]
                return f" {node.key} ".join(parts)
            case exp.Not():
                return f"NOT {self.condition(node.this, scope)}"
            case exp.Is() if isinstance(node.expression, exp.Null):
                return f"{self.expression(node.this, scope).sql} IS NULL"
            case exp.Between():
                value, low, high = keys(node.this, node.args["low"], node.args["high"])
                return f"{value} BETWEEN {low} AND {high}"
            case exp.In() if node.args.get("query"):
                relation = self.query(node.args["query"], scope)
                left, right = self.expression(node.this, scope), relation.heading[0][1]
                value, member = self.comparable([left, Expr("k0", right)])
                return f"{value} IN (SELECT {member} FROM ({relation.sql}))"
            case exp.In() if node.expressions:
                value, *members = keys(node.this, *node.expressions)
                return f"{value} IN ({', '.join(members)})"
            case exp.Exists():
                return f"EXISTS ({self.query(node.this, scope).sql})"
            case exp.Like() | exp.ILike():
                text, pattern = (self.expression(n, scope) for n in (node.this, node.expression))
                return f"{self.text(text).sql} {node.key} {self.text(pattern).sql}"
            case exp.Escape():
                return f"{self._predicate(node.this, scope)} ESCAPE {string(node.expression.name)}"
        raise errors.unsupported(f"the expression {node.key}")

    def _bound(self, name: str) -> Expr:
        if name not in self.run.binds:
            raise errors.compilation("002049", f"Bind variable :{name} not set.")
        return literal(*self.run.binds[name])

    def _column(self, node: exp.Expr, scope: Scope) -> Expr:
        qualifier = node.table if isinstance(node, exp.Column) else ""
        inner = node.this if isinstance(node, exp.Column) else node
        name = int(inner.name) if isinstance(inner, exp.Parameter) else inner.name
        level: Scope | None = scope
        while level:
            if value := level.column(qualifier, name):
                return value
            if not qualifier and isinstance(name, str) and name in level.aliases:
                others = {key: alias for key, alias in level.aliases.items() if key != name}
                return self.expression(level.aliases[name], replace(level, aliases=others))
            level = level.parent
        raise errors.invalid_identifier(spell(tuple(filter(None, (qualifier, str(name))))))

    def _case(self, node: exp.Case, scope: Scope) -> Expr:
        subject = node.this and self.expression(node.this, scope)
        tests = [self.expression(branch.this, scope) for branch in node.args["ifs"]]
        if subject:
            tests = [functions.compare("=", self, subject, test) for test in tests]
        results = [branch.args["true"] for branch in node.args["ifs"]]
        results.append(node.args.get("default") or exp.Null())
        values = [self.expression(result, scope) for result in results]
        return functions.case(self, [self.truth(test) for test in tests], values)

    def _call(self, node: exp.Expr, scope: Scope) -> Expr:
        window = node if isinstance(node, exp.Window) else None
        call = window.this if window else node
        ignore_nulls = isinstance(call, exp.IgnoreNulls)
        if isinstance(call, exp.IgnoreNulls | exp.RespectNulls):
            call = call.this
        name, children = call.name, list(call.expressions)
        if name not in aggregates.NAMES:
            if window:
                raise errors.unsupported(f"the window function {name}")
            if name in functions.WITH_DATE_PART and children:
                children[0] = exp.Literal.string(children[0].name)
            return functions.call(self, name, [self.expression(c, scope) for c in children])
        distinct = bool(children) and isinstance(children[0], exp.Distinct)
        children = children[0].expressions if distinct else children
        inside = scope if window else replace(scope, grouped=set())
        arguments = [self.expression(c, inside) for c in children if not isinstance(c, exp.Star)]
        over = self._window(window, scope, name in aggregates.EDGES) if window else ""
        return aggregates.aggregate(self, name, arguments, distinct, ignore_nulls, over)

    def _window(self, node: exp.Window, scope: Scope, whole_by_default: bool) -> str:
        syntax.only(node, "this", "partition_by", "order", "spec", "over")
        clauses = []
        if keys := [
            self.key(self.expression(n, scope)) for n in node.args.get("partition_by") or []
        ]:
            clauses.append("PARTITION BY " + ", ".join(keys))
        if order := node.args.get("order"):
            terms = [self.ordering(n, self.expression(n.this, scope)) for n in order.expressions]
            clauses.append("ORDER BY " + ", ".join(terms))
        if frame := node.args.get("spec"):
            clauses.append(frame.sql("duckdb"))
        elif whole_by_default:
            clauses.append("ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING")
        return f" OVER ({' '.join(clauses)})"

    def ordering(self, node: exp.Expr, value: Expr) -> str:
        direction = "DESC" if node.args.get("desc") else "ASC"
        nulls = "FIRST" if node.args.get("nulls_first") else "LAST"
        return f"{self.key(value)} {direction} NULLS {nulls}"
