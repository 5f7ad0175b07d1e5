"""Ways for a load to go wrong at one request, and what must hold afterwards."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from standin import StandIn, faults
from support.program import Exit, Outcome

# Each orders trouble from the n-th request on, and returns its orders, the main one first.
Trouble = Callable[[StandIn, int], list[Any]]


def once(fault: Any) -> Trouble:
    return lambda standin, at: [standin.inject(fault, at=at)]


def for_good(fault: Any) -> Trouble:
    return lambda standin, at: [standin.inject(fault, at=at, times=None)]


def lands_after_exit(standin: StandIn, at: int) -> list[Any]:
    """The request is stuck on its way, and the network stays down."""
    return [
        standin.inject(faults.LandLate(seconds=None), at=at),
        standin.inject(faults.Cut(), at=at + 1, times=None),
    ]


# A load must get over these.
PASSING = {
    "busy": once(faults.Status(503)),
    "error after the work": once(faults.Status(500, after_work=True)),
    "delay": once(faults.Delay(0.05)),
    "in progress": once(faults.InProgress(polls=1)),
    "cut": once(faults.Cut()),
    "lost reply": once(faults.LoseReply()),
    "lands late": once(faults.LandLate(seconds=0.05)),
    "session expired": once(faults.Expire("session")),
    "stage credentials expired": once(faults.Expire("stage")),
}
LASTING = {
    "refusal": once(faults.Status(400)),
    "outage": for_good(faults.Cut()),
    "no more replies": for_good(faults.LoseReply()),
    "lands after exit": lands_after_exit,
}


def end(standin: StandIn, orders: list[Any]) -> None:
    """Calls off the trouble, and lets what was stuck land."""
    for order in orders:
        order.release()
        order.cancel()
    standin.settle()


def assert_truthful(outcome: Outcome, rows: Any, before: Any, after: Any) -> None:
    """All of the load landed or none of it, and the exit code is right about which."""
    allowed = {
        Exit.OK: [after],
        Exit.FAILED: [before],
        Exit.CONFIG: [before],
        Exit.UNKNOWN: [before, after],
    }
    assert rows in allowed.get(Exit(outcome.code), []), f"{rows} after {outcome}"


def into(table: str = "T") -> str:
    """What a statement that loads the table contains, on the stand-in."""
    return f'INTO "DB"."PUBLIC"."{table}"'


def writes_table(request: Any) -> bool:
    return into() in request.sql


def leftovers(standin: StandIn) -> list[str]:
    """Staged files and work tables."""
    work = [name for name in standin.tables() if name.startswith("_SNOWSINK_WORK_")]
    return sorted([file.path for file in standin.staged_files()] + work)


def runs_in_trouble(
    standin: StandIn,
    name: str,
    run: Callable[[], Outcome],
    set_up: Callable[[], object] = lambda: None,
) -> Iterator[Outcome]:
    """Each in a new account, with the trouble at each request in turn, and over by the time it is
    yielded. A run must get over what passes."""
    for at in count(1):
        standin.reset()
        set_up()
        orders = (PASSING | LASTING)[name](standin, at)
        outcome = run()
        if not orders[0].hits:
            assert at > 2
            return
        end(standin, orders)
        assert outcome.code == Exit.OK or name in LASTING, outcome
        yield outcome
