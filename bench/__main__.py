"""Times snowsink and its peers as whole processes, and prints each goal beside its figure.

Needs Linux, unshare, ip and openssl. A * marks a single run.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench import report
from bench.cases import CASES, EVENTS, FEW, SETS, Case
from bench.loaders import OWN, PEERS, ROOT, Build, peer_commands, write_config
from bench.network import Server, isolate, serving
from bench.timing import Input, LoadFailed, provide, sample, summarise

REPEAT_UNDER_SECONDS = 12


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    add, target = parser.add_argument, ROOT / "target"
    names = [*SETS, *CASES]
    add(
        "--cases",
        nargs="*",
        choices=names,
        default=list(SETS),
        metavar="NAME",
        help=" ".join(names),
    )
    add("--peers", nargs="*", choices=PEERS, help="in place of the fast ones; none if empty")
    add("--file", type=absolute, action="append", default=[], help="also time this JSON Lines file")
    add("--rows", type=int, default=1_000_000, help="the events' count, which scales every input")
    add("--runs", type=int, default=5)
    add("--data", type=absolute, default=target / "bench-data", help="for inputs, logs and results")
    add("--binary", type=absolute, default=target / "release/snowsink")
    add("--wasi-only", type=absolute, default=target / "snowsink.wasm")
    add("--component", type=absolute, help="run this in place of the binary's own component")
    return parser.parse_args()


@dataclass
class Entry:
    """One loader on one case."""

    case: Case
    loader: str
    source: Input
    command: list[str]
    warm_up: list[str]
    runs: int
    samples: list[dict[str, Any]] = field(default_factory=list)
    has_failed: bool = False

    def is_done(self) -> bool:
        is_slow = any(each["wall"] >= REPEAT_UNDER_SECONDS for each in self.samples)
        return self.has_failed or len(self.samples) == self.runs or (is_slow and not self.case.runs)


def entries(build: Build, case: Case, options: argparse.Namespace) -> Iterator[Entry]:
    rows = options.rows if case.rows is None else case.rows
    source, small = provide(case.input, options.data, rows), provide(EVENTS, options.data, FEW)
    runs = case.runs or options.runs
    for name in case.own:
        warm_up = OWN[name](build, Case("warm-up", EVENTS), small.path)
        yield Entry(case, name, source, OWN[name](build, case, source.path), warm_up, runs)
    for name, command in peer_commands(case, source.path, options.peers).items():
        yield Entry(case, name, source, command, [], runs)


def time_in_turns(server: Server, group: list[Entry], results: report.Results) -> bool:
    """Prints a row for each entry, and returns whether all of them loaded every row.

    They take turns, so that a slow spell of the machine falls on all of them.
    """
    while pending := [entry for entry in group if not entry.is_done()]:
        for entry in pending:
            try:
                entry.samples.append(
                    sample(server, entry.case, entry.source, entry.command, entry.warm_up)
                )
            except LoadFailed as error:
                print(f"{entry.loader} failed on {entry.case.name}: {error}", file=sys.stderr)
                entry.has_failed = True
    for entry in group:
        if not entry.has_failed:
            result = summarise(entry.samples, entry.source)
            results.setdefault(entry.case.name, {})[entry.loader] = result
            print(report.row(entry.case.name, entry.loader, result), flush=True)
    return not any(entry.has_failed for entry in group)


def main() -> None:
    options = parse()
    isolate()
    sets = [SETS[name] for name in options.cases if name in SETS]
    sets += [[CASES[name] for name in options.cases if name not in SETS]]
    sets += [[Case(path.name, str(path), peers=("duckdb",))] for path in options.file]
    results: report.Results = {}
    with serving(options.data / "run") as server:
        build = Build(options.binary, options.wasi_only, options.component, write_config(server))
        print(report.HEADER, flush=True)
        groups = (
            [entry for case in cases for entry in entries(build, case, options)] for cases in sets
        )
        passed = [time_in_turns(server, group, results) for group in groups]
    print(*report.summary(results), sep="\n")
    (options.data / "results.json").write_text(json.dumps(results, default=asdict, indent=1))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
