"""Aggregate and window functions."""

from standin import errors
from standin.compiler.casts import Casts
from standin.compiler.functions import divide
from standin.compiler.program import Expr, typed
from standin.values import types

_RANKS = ("ROW_NUMBER", "RANK", "DENSE_RANK")
_NEIGHBOURS = ("LAG", "LEAD")
EDGES = ("FIRST_VALUE", "LAST_VALUE")
WINDOW_ONLY = (*_RANKS, *_NEIGHBOURS, *EDGES)
_PICKS = {"MIN": "min", "MAX": "max", "ANY_VALUE": "first"}
_PICKS_BY = {"MAX_BY": "arg_max_null", "MIN_BY": "arg_min_null"}
_TRUTHS = {"BOOLAND_AGG": "bool_and", "BOOLOR_AGG": "bool_or"}
NAMES = (*WINDOW_ONLY, *_PICKS, *_PICKS_BY, *_TRUTHS, "COUNT", "COUNT_IF", "SUM", "AVG")


def aggregate(
    casts: Casts, name: str, arguments: list[Expr], distinct: bool, ignore_nulls: bool, over: str
) -> Expr:
    def call(function: str, type: types.SqlType, *texts: str) -> Expr:
        inside = "DISTINCT " * distinct + ", ".join(texts) + " IGNORE NULLS" * ignore_nulls
        return typed(f"{function}({inside}){over}", type)

    if name in WINDOW_ONLY and "ORDER BY" not in over:
        message = f"Window function type [{name}] requires ORDER BY in window specification."
        raise errors.compilation("002061", message)
    match name, arguments:
        case _, [] if name in (*_RANKS, "COUNT"):
            return call(name, types.INTEGER)
        case "COUNT", [value]:
            return call(name, types.INTEGER, casts.key(value) if distinct else value.sql)
        case "COUNT_IF", [value]:
            return call(name, types.INTEGER, casts.truth(value))
        case "SUM", [value]:
            value = casts.numeric(value)
            total = types.number(value.type.scale) if value.type.kind == "NUMBER" else value.type
            return call(name, total, value.sql)
        case "AVG", [_]:
            parts = (
                aggregate(casts, n, arguments, distinct, False, over) for n in ("SUM", "COUNT")
            )
            return divide(casts, *parts)
        case _, [value] if name in _TRUTHS:
            return call(_TRUTHS[name], types.BOOLEAN, casts.truth(value))
        case _, [value] if name in (*_PICKS, *EDGES):
            return call(_PICKS.get(name, name), value.type, value.sql)
        case _, [value, order] if name in _PICKS_BY:
            return call(_PICKS_BY[name], value.type, value.sql, casts.key(order))
        case _, [value, *rest] if name in _NEIGHBOURS:
            distance = [f"CAST({steps.sql} AS BIGINT)" for steps in rest[:1]]
            value, *fallback = casts.unify([value, *rest[1:]])
            return call(name, value.type, value.sql, *distance, *(f.sql for f in fallback))
    raise errors.compilation("000939", f"wrong number of arguments for function [{name}]", "22023")
