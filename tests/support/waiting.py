"""Waits for what another process does."""

import time
from collections.abc import Callable
from typing import TypeVar

from support.program import TIMEOUT_SECONDS

T = TypeVar("T")


def until(
    look: Callable[[], T | None],
    holds: Callable[[T], object] = bool,
    patience: float = TIMEOUT_SECONDS,
    growth: float = 1,
) -> T:
    """The first thing seen for which `holds` is true. Each pause is `growth` times the last."""
    deadline, pause = time.monotonic() + patience, 0.005
    while (seen := look()) is None or not holds(seen):
        assert time.monotonic() < deadline, f"it never happened; last seen: {seen}"
        time.sleep(pause)
        pause = min(pause * growth, 5)
    return seen
