"""A channel of Snowpipe Streaming."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Append:
    lines: list[bytes]
    offset: str | None
    is_due: bool = False


@dataclass
class Channel:
    created: float = field(default_factory=time.time)
    # Each opening fences the one before; each append uses up its continuation token.
    opening: int = 0
    appends: int = 0
    pending: deque[Append] = field(default_factory=deque)
    recent: deque[float] = field(default_factory=deque)
    offset: str | None = None
    code: str = "SUCCESS"
    parsed: int = 0
    inserted: int = 0
    last_error: str | None = None

    @property
    def continuation(self) -> str:
        return f"{self.opening}_{self.appends}"

    def invalidate(self, code: str) -> None:
        self.code = code
        self.pending.clear()

    def status(self, errors_key: str) -> dict[str, Any]:
        return {
            "channel_status_code": self.code,
            "last_committed_offset_token": self.offset,
            "created_on_ms": int(self.created * 1000),
            "rows_inserted": self.inserted,
            "rows_parsed": self.parsed,
            errors_key: self.parsed - self.inserted,
            "last_error_message": self.last_error,
        }
