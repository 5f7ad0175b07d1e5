"""Seeded records, with the table that they should become."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from standin import Timestamp

INTEGER, FRACTION, TEXT = "NUMBER(38,0)", "NUMBER(38,9)", "VARCHAR(16777216)"
PIECES = [*"ab \"'\\/,;\n\t\r\x01\x7f?é名🙂\u2028", "$$", "\\N", "NULL", "--", "{}", "\\u0041"]


def text(rng: Random) -> str:
    return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 3, 8, 40])))


def integer(rng: Random) -> int:
    bits = rng.choice([3, 31, 32, 63])
    return rng.randrange(-(2**bits), 2**bits)


def fraction(rng: Random) -> Decimal:
    return Decimal(rng.randrange(-(10**12), 10**12)).scaleb(-rng.choice([0, 1, 2, 2, 9]))


def day(rng: Random) -> str:
    return str(date(1700, 1, 1) + timedelta(days=rng.randrange(200_000)))


def wall_time(rng: Random) -> str:
    clock = ":".join(f"{rng.randrange(limit):02}" for limit in (24, 60, 60))
    digits = "".join(rng.choices("0123456789", k=rng.choice([0, 1, 3, 6, 9])))
    return f"{day(rng)}{rng.choice('TTT ')}{clock}{'.' * bool(digits)}{digits}"


def utc_time(rng: Random) -> str:
    return wall_time(rng) + rng.choice(["Z", "Z", "+00:00"])


def zoned_time(rng: Random) -> str:
    return wall_time(rng) + rng.choice(["Z", "Z", "+00:00", "+05:30", "-08:00"])


def nested(rng: Random, depth: int = 2) -> Any:
    def member() -> Any:
        leaves = [None, True, integer(rng), fraction(rng), text(rng)]
        return nested(rng, depth - 1) if depth and rng.random() < 0.3 else rng.choice(leaves)

    members = [member() for _ in range(rng.randrange(4))]
    return rng.choice([members, {f"K{text(rng)}": each for each in members}])


@dataclass
class Field:
    type: str
    usual: Callable[[Random], Any]
    # Appears once, in any record, and may be all that decides the type.
    odd: Any
    stored: Callable[[Any], Any] = lambda value: value


FIELDS = {
    "count": Field(INTEGER, integer, 7),
    "huge": Field(INTEGER, integer, 10**38 - 1),
    "money": Field(FRACTION, fraction, Decimal("98765432109876543.21")),
    "late_fraction": Field(FRACTION, integer, Decimal("0.5")),
    "late_float": Field("FLOAT", fraction, Decimal("1.5e-40"), float),
    "flag": Field("BOOLEAN", lambda rng: rng.random() < 0.5, True),
    "note": Field(TEXT, text, "word"),
    "kind": Field(TEXT, lambda rng: rng.choice(["view", "click", ""]), "rare"),
    "day": Field("DATE", day, "2024-02-29", date.fromisoformat),
    "wall": Field("TIMESTAMP_NTZ(9)", wall_time, "2025-03-09T02:30:00", Timestamp.parse),
    "utc": Field("TIMESTAMP_TZ(9)", utc_time, "1969-12-31T23:59:59.5Z", Timestamp.parse),
    "zoned": Field("TIMESTAMP_TZ(9)", zoned_time, "2025-01-01T00:00:00+14:00", Timestamp.parse),
    "day_or_word": Field(TEXT, day, "soon"),
    "time_or_word": Field(TEXT, zoned_time, "never"),
    "tree": Field("VARIANT", nested, {}),
    "number_or_word": Field("VARIANT", fraction, "12"),
    "time_or_number": Field("VARIANT", zoned_time, 0),
    "word_or_tree": Field("VARIANT", text, ["a"]),
}


def records(rng: Random, names: list[str], rows: int) -> list[dict[str, Any]]:
    """Each starts with `id`. Other fields are at times null, missing or out of order."""
    made: list[dict[str, Any]] = []
    for number in range(rows):
        present = [name for name in names if rng.random() < 0.9]
        if rng.random() < 0.2:
            rng.shuffle(present)
        values = {name: FIELDS[name].usual(rng) if rng.random() < 0.9 else None for name in present}
        made.append({"id": number, **values})
    for name in names:
        one, other = rng.sample(made, 2)
        one[name], other[name] = FIELDS[name].odd, FIELDS[name].usual(rng)
    return made


def expected_columns(names: list[str]) -> dict[str, str]:
    return {"ID": INTEGER} | {name.upper(): FIELDS[name].type for name in names}


def expected_rows(made: list[dict[str, Any]], names: list[str]) -> list[dict[str, Any]]:
    def stored(name: str, value: Any) -> Any:
        return None if value is None else FIELDS[name].stored(value)

    return [
        {"ID": record["id"]} | {name.upper(): stored(name, record.get(name)) for name in names}
        for record in made
    ]
