"""Loads orders.jsonl into a local stand-in for Snowflake, and shows the table. See `make demo`."""

import json
import subprocess
import tempfile
import unicodedata
from pathlib import Path

from standin import StandIn
from support import dumps
from support.program import BINARY

ORDERS = Path(__file__).with_name("orders.jsonl")


def show(value: object) -> str:
    if isinstance(value, dict | list | bool):
        return dumps(value)
    return "NULL" if value is None else str(value)


def width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)


def print_table(lines: list[list[str]]) -> None:
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (most - width(cell)) for cell, most in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def main() -> None:
    with StandIn() as standin, tempfile.TemporaryDirectory() as directory:
        config = Path(directory, "snowsink.json")
        config.write_text(json.dumps(standin.config()))
        print(f"\n$ snowsink load {ORDERS.name}", flush=True)
        command = [str(BINARY), "load", ORDERS.name, "--config", str(config)]
        subprocess.run(command, cwd=ORDERS.parent, check=True)

        print("\nSELECT * FROM ORDERS, turned on its side:\n")
        rows = sorted(standin.rows("ORDERS"), key=lambda row: row["ID"])
        columns = standin.columns("ORDERS").items()
        print_table([[name, kind, *(show(row[name]) for row in rows)] for name, kind in columns])


if __name__ == "__main__":
    main()
