"""What the tests share. The fixtures are in tests/conftest.py."""

from support.database import Database
from support.program import Exit, Outcome, Running, Snowsink
from support.records import dumps, jsonl

__all__ = ["Database", "Exit", "Outcome", "Running", "Snowsink", "dumps", "jsonl"]
