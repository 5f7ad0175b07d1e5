"""The measurements and the goals, as Markdown."""

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bench.cases import FEW, MANY, MODES, SETS
from bench.loaders import OWN, PEERS, UNREAD
from bench.server.model import LINK_BYTES_PER_SECOND, REQUEST_SECONDS, WAREHOUSE_SECONDS
from bench.timing import Result

# By case, then by loader.
Results = dict[str, dict[str, Result]]

HEADER = (
    "| Case | Loader | Wall s | CPU s | RSS MB | In MB/s | Sent MB | Sent as | Requests | Stmts "
    "| Server CPU s | Rows |\n|---|---|--:|--:|--:|--:|--:|---|--:|--:|--:|--:|"
)
READERS = tuple(peer for peer in PEERS if peer not in UNREAD)
# 80 MB over the link, and in turn a login, a PUT, an upload and a COPY.
NETWORK_FLOOR = 80e6 / LINK_BYTES_PER_SECOND + 4 * REQUEST_SECONDS + WAREHOUSE_SECONDS
COMPARE = {"≤": operator.le, "<": operator.lt, "≥": operator.ge}


def row(case: str, loader: str, result: Result) -> str:
    return (
        f"| {case} | {loader}{'*' * (result.runs == 1)} | {result.wall:.3f} | {result.cpu:.2f} "
        f"| {result.rss / 1e6:.0f} | {result.bytes_per_second / 1e6:.0f} | {result.sent / 1e6:.3g} "
        f"| {result.sent_as} | {result.requests:.0f} | {result.statements:.0f} "
        f"| {result.server_cpu:.2f} | {result.rows} |"
    )


@dataclass
class Goal:
    """`figure` raises KeyError when this run lacks a measurement that it needs."""

    work: str
    figure: Callable[[Results], tuple[float, str]]
    comparison: str
    limit: float


def against(case: str, measure: str, peers: tuple[str, ...], results: Results) -> tuple[float, str]:
    measured = results[case]
    fastest = min(measured.keys() & peers, key=lambda peer: measured[peer].wall, default="")
    ratio = getattr(measured["snowsink"], measure) / getattr(measured[fastest], measure)
    return ratio, f"× {fastest}"


def between(case: str, other: str, measure: str, results: Results) -> tuple[float, str]:
    ours, theirs = (getattr(results[name]["snowsink"], measure) for name in (case, other))
    return ours / theirs, f"× {other}"


def alone(case: str, measure: str, scale: float, unit: str, results: Results) -> tuple[float, str]:
    return getattr(results[case]["snowsink"], measure) / scale, unit


def goals() -> Iterator[Goal]:
    for case in ("jsonl", "csv"):
        yield Goal(f"{case}: wall time", partial(against, case, "wall", READERS), "≤", 0.5)
        yield Goal(f"{case}: CPU", partial(against, case, "cpu", READERS), "≤", 0.5)
        yield Goal(f"{case}: wall time", partial(against, case, "wall", ("zstd-put",)), "<", 1)
    for case in ("arrow", "parquet", "jsonl-net"):
        yield Goal(f"{case}: wall time", partial(against, case, "wall", READERS), "≤", 0.5)
    floor = partial(alone, "jsonl-net", "wall", NETWORK_FLOOR, f"× {NETWORK_FLOOR:.2f} s")
    yield Goal("jsonl-net: or else, wall time over the floor", floor, "≤", 1.2)
    yield Goal("parquet: wall time", partial(against, "parquet", "wall", ("put",)), "≤", 1)
    for case, table in (("small-net", "a new"), ("small-net-again", "an existing")):
        wall = partial(against, case, "wall", (*PEERS,))
        yield Goal(f"100 rows into {table} table: wall time", wall, "≤", 0.5)
    yield Goal("100 rows: statements", partial(alone, "small-net", "statements", 1, ""), "≤", 1)
    yield Goal("start-up", partial(alone, "start-up", "wall", 1e-3, "ms"), "<", 50)
    for case in ("jsonl", "csv", "arrow", "parquet", "tenfold"):
        yield Goal(f"{case}: peak memory", partial(alone, case, "rss", 1e6, "MB"), "<", 300)
    yield Goal("tenfold: peak memory", partial(between, "tenfold", "onefold", "rss"), "≤", 1.1)
    yield Goal("tenfold: wall time", partial(between, "tenfold", "onefold", "wall"), "≤", 11)
    for case, other, limit in (
        *((case, "append", 0.7) for case in ("upsert", "cdc", "debezium")),
        *(
            (f"two-workers{size}", f"one-worker{size}{server}", 1.7)
            for size in ("", "-tenfold")
            for server in ("", "-shared")
        ),
    ):
        speed = partial(between, case, other, "bytes_per_second")
        yield Goal(f"{case}: throughput", speed, "≥", limit)


def goal_rows(results: Results) -> Iterator[str]:
    for goal in goals():
        with suppress(KeyError):
            figure, unit = goal.figure(results)
            verdict = "met" if COMPARE[goal.comparison](figure, goal.limit) else "MISSED"
            target = f"{goal.comparison} {goal.limit}"
            yield f"| {goal.work} | {figure:.3g} {unit} | {target} | {verdict} |"


def statement_rows(results: Results) -> Iterator[str]:
    for mode in (case.name for case in MODES):
        with suppress(KeyError):
            small, large = (results[case]["snowsink"] for case in (f"small-{mode}", mode))
            yield f"| {mode} | {small.statements:.0f} | {large.statements:.0f} |"


def matrix_rows(results: Results) -> Iterator[str]:
    for few, many in zip(SETS["matrix"][::2], SETS["matrix"][1::2], strict=True):
        with suppress(KeyError):
            cells = (
                " / ".join(f"{results[case.name][host].wall:.2f}" for case in (few, many))
                if host in few.own
                else ""
                for host in OWN
            )
            yield f"| {few.name.partition('/')[0]} | {' | '.join(cells)} |"


def summary(results: Results) -> Iterator[str]:
    if rows := list(goal_rows(results)):
        yield "\n| Work | snowsink | Goal | |\n|---|--:|--:|---|"
        yield from rows
    if rows := list(statement_rows(results)):
        yield "\n| Warehouse statements per commit | 100 rows | All rows |\n|---|--:|--:|"
        yield from rows
    if rows := list(matrix_rows(results)):
        title = f"Seconds for {FEW} / {MANY:,} rows"
        yield f"\n| {title} | {' | '.join(OWN)} |\n|---|{'--:|' * len(OWN)}"
        yield from rows
    speeds = [
        (result.bytes_per_second, case.name, loader)
        for case in SETS["width"]
        for loader, result in results.get(case.name, {}).items()
        if loader in case.own
    ]
    if speeds:
        speed, case, loader = min(speeds)
        yield f"\nSlowest under width: {case} ({loader}), {speed / 1e6:.1f} MB/s."
