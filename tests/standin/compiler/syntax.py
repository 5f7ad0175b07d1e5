"""From tokens to a sqlglot tree that says only what was written."""

from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import SqlglotError
from sqlglot.parsers.snowflake import SnowflakeParser

from standin import errors
from standin.tokens import Tokens
from standin.values.types import SqlType, parse_type

_DIALECT = Snowflake()
_CASTS = ("CAST", "TRY_CAST")


class _Parser(SnowflakeParser):
    """Leaves every call as a name and arguments."""

    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: SnowflakeParser.FUNCTION_PARSERS[name] for name in _CASTS
    }


class _Outline:
    """The statement with its strings, quoted names and types taken out and numbered.

    sqlglot has rules of its own for these, and is slow on a long literal.
    """

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.texts: list[str] = []
        self.types: list[SqlType] = []
        self.words: list[str] = []
        self.binds = 0
        self.calls: list[str] = []
        while not tokens.done:
            self._next()

    def _number(self, text: str) -> int:
        self.texts.append(text)
        return len(self.texts) - 1

    def _next(self) -> None:
        tokens = self.tokens
        before = tokens.peek(-1) if tokens.at else None
        if tokens.peek().kind == "quoted":
            self.words.append(f'"{self._number(tokens.identifier())}"')
            return
        token = tokens.take()
        word = token.keyword
        if word == "(":
            self.calls.append(before.keyword if before else "")
        elif word == ")" and self.calls:
            self.calls.pop()
        touches = before is not None and before.end == token.start
        in_path = word == "." and before is not None and self.words[-1].endswith("]")
        follows_value = before and (before.kind in ("word", "quoted") or before.keyword in ")]")
        if token.kind == "string":
            self.words.append(f"'{self._number(token.value)}'")
        elif in_path or (word == ":" and touches and follows_value):
            self.words.append(f"['{self._number(tokens.take('word', 'quoted').value)}']")
        elif word == "::" or (word == "AS" and self.calls and self.calls[-1] in _CASTS):
            self.types.append(parse_type(tokens, in_cast=True))
            self.words.append(f"{word} VARCHAR({len(self.types) - 1})")
        elif word == "?":
            self.binds += 1
            self.words.append(f":{self.binds}")
        else:
            self.words.append(word or token.value)


def parse(tokens: Tokens) -> exp.Expr:
    """Parses what is left of the tokens. A cast's type is in its `meta`."""
    outline = _Outline(tokens)
    text = " ".join(outline.words)
    try:
        trees = _Parser(dialect=_DIALECT).parse(_DIALECT.tokenize(text), text)
    except SqlglotError as error:
        raise errors.syntax(str(error).splitlines()[0]) from None
    if len(trees) != 1 or trees[0] is None:
        raise tokens.unexpected()
    for node in trees[0].walk():
        if isinstance(node, exp.Cast):
            node.meta["type"] = outline.types[int(node.to.expressions[0].name)]
        elif node.is_string or (isinstance(node, exp.Identifier) and node.quoted):
            node.set("this", outline.texts[int(node.this)])
    return trees[0]


def only(node: exp.Expr, *known: str) -> None:
    """Refuses a clause that would otherwise be ignored."""
    for key, value in node.args.items():
        if value and key not in known:
            raise errors.unsupported(f"{key} in {node.key}")
