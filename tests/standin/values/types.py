"""Column types: how they are spelled, and how SHOW COLUMNS describes them."""

from dataclasses import dataclass
from typing import Any

from standin import errors
from standin.tokens import Tokens, spell

TIMESTAMPS = ("TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ")
TEMPORAL = ("DATE", "TIME", *TIMESTAMPS)
NUMERIC = ("NUMBER", "FLOAT")
SEMI_STRUCTURED = ("VARIANT", "OBJECT", "ARRAY", "MAP")
GEOSPATIAL = ("GEOGRAPHY", "GEOMETRY")
MAX_TEXT = 134_217_728
_DEFAULT_LENGTH = {"VARCHAR": 16_777_216, "BINARY": 8_388_608}
_MAX_LENGTH = {"VARCHAR": MAX_TEXT, "BINARY": MAX_TEXT // 2}
_SYNONYMS = {
    "NUMBER": "NUMBER,DECIMAL,DEC,NUMERIC,INT,INTEGER,BIGINT,SMALLINT,TINYINT,BYTEINT",
    "FLOAT": "FLOAT,FLOAT4,FLOAT8,DOUBLE PRECISION,DOUBLE,REAL",
    "VARCHAR": "VARCHAR,STRING,TEXT,NVARCHAR,CHAR VARYING,CHAR,CHARACTER,NCHAR",
    "BINARY": "BINARY,VARBINARY",
    "TIMESTAMP_LTZ": "TIMESTAMP_LTZ,TIMESTAMPLTZ,TIMESTAMP WITH LOCAL TIME ZONE",
    "TIMESTAMP_TZ": "TIMESTAMP_TZ,TIMESTAMPTZ,TIMESTAMP WITH TIME ZONE",
    "TIMESTAMP_NTZ": "TIMESTAMP_NTZ,TIMESTAMPNTZ,DATETIME,TIMESTAMP WITHOUT TIME ZONE,TIMESTAMP",
} | {kind: kind for kind in ("BOOLEAN", "DATE", "TIME", "VECTOR", *SEMI_STRUCTURED, *GEOSPATIAL)}
_KINDS = {word: kind for kind, words in _SYNONYMS.items() for word in words.split(",")}


@dataclass(frozen=True)
class SqlType:
    kind: str
    precision: int = 0
    scale: int = 0
    length: int = 0
    collation: str = ""
    # The fields of a structured OBJECT; unnamed, the parameters of an ARRAY, MAP or VECTOR.
    members: tuple[tuple[str, "SqlType"], ...] = ()

    def __str__(self) -> str:
        if self.kind == "NUMBER":
            return f"NUMBER({self.precision},{self.scale})"
        if self.kind == "VECTOR":
            element = "FLOAT" if self.members[0][1].kind == "FLOAT" else "INT"
            return f"VECTOR({element}, {self.length})"
        if self.kind in _DEFAULT_LENGTH:
            return f"{self.kind}({self.length})"
        if self.kind in ("TIME", *TIMESTAMPS):
            return f"{self.kind}({self.scale})"
        members = ", ".join(f"{spell((n,))} {t}" if n else str(t) for n, t in self.members)
        return f"{self.kind}({members})" if members else self.kind

    @property
    def family(self) -> str:
        """The type's name in result metadata."""
        names = {"NUMBER": "FIXED", "FLOAT": "REAL", "VARCHAR": "TEXT", "NULL": "TEXT"}
        return names.get(self.kind, self.kind)

    def describe(self, nullable: bool = True) -> dict[str, Any]:
        """The `data_type` of SHOW COLUMNS."""
        shown: dict[str, Any] = {"type": self.family}
        inner = [member.describe() for _, member in self.members]
        if self.kind in ("NUMBER", "TIME", *TIMESTAMPS):
            shown |= {"precision": self.precision, "scale": self.scale}
        if self.kind in _DEFAULT_LENGTH:
            size = min(self.length * 4, MAX_TEXT) if self.kind == "VARCHAR" else self.length
            shown |= {"length": self.length, "byteLength": size}
        shown["nullable"] = nullable
        if self.kind in _DEFAULT_LENGTH:
            shown["fixed"] = self.kind == "BINARY"
        if self.collation:
            shown["collation"] = self.collation
        if self.kind in GEOSPATIAL:
            shown["outputType"] = "OBJECT"
        elif self.kind == "VECTOR":
            shown |= {"vectorElementType": inner[0], "dimension": self.length}
        elif self.kind == "MAP":
            shown |= {"keyType": inner[0], "valueType": inner[1]}
        elif self.kind == "ARRAY" and inner:
            shown["elementType"] = inner[0]
        elif inner:
            shown["fields"] = [{"fieldName": n, "fieldType": t.describe()} for n, t in self.members]
        return shown


def number(scale: int = 0) -> SqlType:
    return SqlType("NUMBER", 38, scale)


def temporal(kind: str) -> SqlType:
    return SqlType(kind, scale=0 if kind == "DATE" else 9)


NULL = SqlType("NULL")
INTEGER = number()
FLOAT = SqlType("FLOAT")
BOOLEAN = SqlType("BOOLEAN")
TEXT = SqlType("VARCHAR", length=MAX_TEXT)
BINARY = SqlType("BINARY", length=_MAX_LENGTH["BINARY"])
VARIANT = SqlType("VARIANT")
OBJECT = SqlType("OBJECT")
ARRAY = SqlType("ARRAY")
INSTANT = temporal("TIMESTAMP_LTZ")


def parse_type(tokens: Tokens, in_cast: bool = False) -> SqlType:
    """Reads a type. In a cast, text with no length has the largest one."""
    word = tokens.accept(*_KINDS)
    if word is None:
        raise errors.compilation("002040", f"Unsupported data type '{tokens.peek().value}'.")
    kind = _KINDS[word]
    if kind in ("OBJECT", "ARRAY", "MAP", "VECTOR") and tokens.sees("("):
        return _parse_members(tokens, kind)
    sizes = tokens.bracketed(tokens.integer) if tokens.sees("(") else []
    if kind == "NUMBER":
        precision, scale = (*sizes, 0)[:2] if sizes else (38, 0)
        if not (1 <= precision <= 38 and 0 <= scale <= min(precision, 37)):
            raise errors.compilation("002041", f"Invalid precision or scale: {precision},{scale}")
        return SqlType(kind, precision, scale)
    if kind in _DEFAULT_LENGTH:
        usual = (_MAX_LENGTH if in_cast else _DEFAULT_LENGTH)[kind]
        length = sizes[0] if sizes else 1 if word in ("CHAR", "CHARACTER", "NCHAR") else usual
        if not 1 <= length <= _MAX_LENGTH[kind]:
            raise errors.compilation("002042", f"Invalid character length: {length}")
        return SqlType(kind, length=length)
    if kind in ("TIME", *TIMESTAMPS) and all(0 <= size <= 9 for size in sizes):
        return SqlType(kind, scale=sizes[0] if sizes else 9)
    if sizes or kind in ("MAP", "VECTOR"):
        raise errors.syntax(f"in the parameters of {kind}.")
    return SqlType(kind)


def _parse_members(tokens: Tokens, kind: str) -> SqlType:
    def member() -> tuple[str, SqlType]:
        # The keys of a structured object keep their case, quoted or not.
        name = tokens.take("word", "quoted").value if kind == "OBJECT" else ""
        inner = parse_type(tokens)
        tokens.accept("NOT NULL")
        return name, inner

    if kind != "VECTOR":
        return SqlType(kind, members=tuple(tokens.bracketed(member)))
    tokens.expect("(")
    element = member()
    tokens.expect(",")
    length = tokens.integer()
    tokens.expect(")")
    return SqlType(kind, length=length, members=(element,))
