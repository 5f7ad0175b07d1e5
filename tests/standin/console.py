"""SQL for a test's own use: as the administrator, unlogged, and free of faults."""

from typing import Any

from standin.account.run import Control
from standin.account.session import Session
from standin.statements import dispatch
from standin.values.result import Result


class Console:
    def __init__(self, session: Session) -> None:
        self.session = session

    def result(self, sql: str) -> Result:
        """Runs each statement, and gives the last one's result."""
        control = Control(logged=False)
        parts = dispatch.split(self.session, sql)
        return [dispatch.outcome(dispatch.execute(self.session, control, p, {})) for p in parts][-1]

    def sql(self, sql: str) -> list[tuple[Any, ...]]:
        return self.result(sql).rows()

    def dicts(self, sql: str) -> list[dict[str, Any]]:
        result = self.result(sql)
        names = [name for name, _ in result.heading]
        return [dict(zip(names, row, strict=True)) for row in result.rows()]
