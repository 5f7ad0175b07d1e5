"""A strict local Snowflake for tests. See docs/standin.md."""

from standin import faults
from standin.account.account import Statement
from standin.api import StagedFile, StandIn
from standin.errors import SqlError
from standin.message import Reply, Request
from standin.values.temporal import Time, Timestamp
from standin.values.variant import JSON_NULL

__all__ = [
    "JSON_NULL",
    "Reply",
    "Request",
    "SqlError",
    "StagedFile",
    "StandIn",
    "Statement",
    "Time",
    "Timestamp",
    "faults",
]
