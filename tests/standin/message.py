"""An HTTP request and its reply."""

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Request:
    method: str
    host: str
    # The path and query as they were sent.
    target: str
    path: str
    query: dict[str, str]
    # Names are in lower case.
    headers: dict[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    secure: bool
    kind: str = "other"
    sql: str = ""
    # None until it is answered, and for good if the connection was cut.
    status: int | None = None

    @property
    def bearer(self) -> str:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        return token if scheme.lower() == "bearer" else ""


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def json(document: Any, status: int = 200) -> "Reply":
        return Reply(status, json.dumps(document).encode(), {"Content-Type": "application/json"})

    @staticmethod
    def error(status: int, code: str, message: str) -> "Reply":
        """The error of Snowflake's REST APIs."""
        return Reply.json({"code": code, "message": message}, status)


class Refusal(Exception):
    """Ends the handling of a request with this reply."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class Hangup(Exception):
    """Ends the handling of a request by cutting its connection."""
