"""What a test can order to go wrong. Each fault wraps the work of answering one request."""

import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from standin import errors
from standin.account.account import Statement
from standin.message import Hangup, Reply, Request
from standin.web.jobs import Handling
from standin.web.service import Service

_SUBMISSIONS = ("statement", "query")


@dataclass
class Hit:
    """One request under one order."""

    order: "Order"
    service: Service
    request: Request
    handling: Handling
    work: Callable[[], Reply]


class Fault(ABC):
    def fits(self, request: Request) -> bool:
        """An order whose turn has come waits for a request that its fault fits."""
        return True

    def announces_itself(self) -> bool:
        """Whether `Order.wait` should last until some point within the request."""
        return False

    @abstractmethod
    def apply(self, hit: Hit) -> Reply: ...


@dataclass
class Order:
    fault: Fault
    at: int = 1
    when: Callable[[Request], object] | None = None
    times: int | None = 1
    hits: int = 0
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    _seen: int = 0

    def claims(self, request: Request) -> bool:
        if (self.times is not None and self.hits >= self.times) or (
            self.when and not self.when(request)
        ):
            return False
        self._seen += 1
        if self._seen < self.at or not self.fault.fits(request):
            return False
        self.hits += 1
        return True

    def wait(self, timeout: float = 60) -> None:
        if not self.reached.wait(timeout):
            raise TimeoutError(f"no request met {self.fault}")

    def release(self) -> None:
        self.released.set()

    def cancel(self) -> None:
        self.times = 0
        self.release()


@dataclass
class Status(Fault):
    """Answers with an error status, instead of the work or after it."""

    status: int
    retry_after: int | str | None = None
    after_work: bool = False
    code: str = ""

    def apply(self, hit: Hit) -> Reply:
        if self.after_work:
            hit.work()
        code = self.code or ("390505" if self.status == 429 else str(self.status))
        reply = Reply.error(self.status, code, "The service is not available.")
        if self.retry_after is not None:
            reply.headers["Retry-After"] = str(self.retry_after)
        return reply


@dataclass
class Answer(Fault):
    """Answers with exactly this, instead of the work."""

    reply: Reply

    def apply(self, hit: Hit) -> Reply:
        return self.reply


@dataclass
class Delay(Fault):
    seconds: float

    def apply(self, hit: Hit) -> Reply:
        time.sleep(self.seconds)
        return hit.work()


@dataclass
class Hold(Fault):
    """Keeps the request, or its reply, until the order is released."""

    after_work: bool = False

    def announces_itself(self) -> bool:
        return True

    def apply(self, hit: Hit) -> Reply:
        reply = hit.work() if self.after_work else None
        hit.order.reached.set()
        hit.order.released.wait()
        return reply or hit.work()


@dataclass
class InProgress(Fault):
    """The statement stays queued for this many polls; with None, until the order is released."""

    polls: int | None = 2

    def fits(self, request: Request) -> bool:
        return request.kind in _SUBMISSIONS

    def apply(self, hit: Hit) -> Reply:
        hit.handling.gate = hit.order.released if self.polls is None else threading.Event()
        hit.handling.polls = self.polls
        hit.handling.answer_at_once = True
        return hit.work()


@dataclass
class Cut(Fault):
    """Cuts the connection before the work."""

    def apply(self, hit: Hit) -> Reply:
        raise Hangup


@dataclass
class LoseReply(Fault):
    """Cuts the connection after the work."""

    def apply(self, hit: Hit) -> Reply:
        hit.work()
        raise Hangup


@dataclass
class LandLate(Fault):
    """Cuts the connection and runs the statement later; with None, when the order is released."""

    seconds: float | None = 0.3

    def fits(self, request: Request) -> bool:
        return request.kind in (*_SUBMISSIONS, "insert_files", "append_rows")

    def apply(self, hit: Hit) -> Reply:
        gate = hit.handling.gate = hit.order.released if self.seconds is None else threading.Event()
        if self.seconds is not None:
            threading.Timer(self.seconds, gate.set).start()
        hit.handling.answer_at_once = True
        hit.work()
        raise Hangup


@dataclass
class Expire(Fault):
    """Just before the request, does what `StandIn.expire` does."""

    what: str

    def apply(self, hit: Hit) -> Reply:
        hit.service.logins.seen.add(hit.request.bearer)
        hit.service.expire(self.what)
        return hit.work()


@dataclass
class CorruptUpload(Fault):
    """Flips a bit of the body on its way."""

    def fits(self, request: Request) -> bool:
        return request.kind == "upload" and bool(request.body)

    def apply(self, hit: Hit) -> Reply:
        body = bytearray(hit.request.body)
        body[len(body) // 2] ^= 1
        hit.request.body = bytes(body)
        return hit.work()


@dataclass
class ShortLoad(Fault):
    """The request's first loads drop rows, and report what they did load."""

    rows: int = 1

    def fits(self, request: Request) -> bool:
        loads = re.search(r"\b(COPY|INSERT|MERGE)\b", request.sql, re.IGNORECASE)
        return bool(loads) or request.kind in ("insert_files", "append_rows")

    def apply(self, hit: Hit) -> Reply:
        hit.handling.control.rows_to_lose = self.rows
        return hit.work()


@dataclass
class Miscount(ShortLoad):
    """The request's first loads keep every row, and report too few."""

    def apply(self, hit: Hit) -> Reply:
        hit.handling.control.rows_to_miscount = self.rows
        return hit.work()


@dataclass
class _AtStatement(Fault):
    """Acts before the first statement that contains a text, be it inside a block."""

    containing: str = ""

    def fits(self, request: Request) -> bool:
        return request.kind in _SUBMISSIONS and self.containing in request.sql

    def announces_itself(self) -> bool:
        return True

    def apply(self, hit: Hit) -> Reply:
        met: list[Statement] = []

        def hook(statement: Statement) -> None:
            if not met and statement.kind != "EXECUTE" and self.containing in statement.sql:
                met.append(statement)
                hit.order.reached.set()
                self.act(hit)

        hit.handling.control.before_statement.append(hook)
        return hit.work()

    @abstractmethod
    def act(self, hit: Hit) -> None: ...


@dataclass
class FailStatement(_AtStatement):
    code: str = "000603"
    message: str = "SQL execution internal error"

    def act(self, hit: Hit) -> None:
        raise errors.SqlError(self.code, self.message, "XX000")


@dataclass
class HoldStatement(_AtStatement):
    """Pauses, with any locks held, until the order is released."""

    def act(self, hit: Hit) -> None:
        hit.handling.control.wait(hit.order.released)
