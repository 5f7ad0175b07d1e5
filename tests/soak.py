"""Many tenants post to `snowsink serve` at once, one warehouse stalls, and the server is killed.

It fails unless every acknowledged row is in its own tenant's table once, and no reply, log line or
metric shows one tenant anything of another's. It prints its figures as JSON. Needs Linux.
"""

import argparse
import json
import random
import re
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from http.client import HTTPException
from multiprocessing import get_context
from multiprocessing.managers import BaseManager
from pathlib import Path
from statistics import quantiles
from typing import Any

from standin import StandIn, faults
from support.server import Server, token_of
from support.waiting import until

# Shares of the run.
WARM, STALL, KILL, RECOVERED, RELEASE = 0.1, 0.3, 0.5, 0.6, 0.8
BAD_SHARE, REPEAT_SHARE = 0.03, 0.03
# In every tenant's name, schema, token, keys and records.
MARK = re.compile(r"tenant(\d{4})", re.IGNORECASE)
CONTENT = "record-content"


class Account:
    """A stand-in. One Python process is far slower than the server, so a long run has several."""

    def __init__(self) -> None:
        self.standin = StandIn()

    def config(self) -> dict[str, Any]:
        return self.standin.config()

    def sql(self, sql: str) -> list[tuple[Any, ...]]:
        return self.standin.sql(sql)

    def stall(self, schema: str) -> None:
        """From now on, commits into the schema hang inside their transaction."""
        self.order = self.standin.inject(
            faults.HoldStatement("INSERT"), when=lambda r: schema.upper() in r.sql, times=None
        )

    def release(self) -> int:
        """Says how many commits were stalled."""
        self.order.cancel()
        return self.order.hits

    def cpu_seconds(self) -> float:
        return time.process_time()

    def close(self) -> None:
        self.standin.close()


class AccountProcess(BaseManager):
    Account: type[Account]


AccountProcess.register("Account", Account)


@dataclass
class Tenant:
    name: str
    account: Account
    acknowledged: list[str] = field(default_factory=list)
    # When each acknowledged request started and ended.
    spans: list[tuple[float, float]] = field(default_factory=list)
    retries: int = 0

    def check_is_own(self, text: str) -> None:
        assert set(MARK.findall(text)) <= set(MARK.findall(self.name)), f"{self.name} saw {text}"


def post_until_answered(
    server: Server, tenant: Tenant, rows: list[Any], key: str, rng: random.Random
) -> int:
    """Retries as the manual says to."""
    while True:
        try:
            reply = server.post(tenant.name, rows, key)
            tenant.check_is_own(reply.text)
            if reply.status not in (429, 503, 504):
                return reply.status
        except (OSError, HTTPException):
            pass
        tenant.retries += 1
        time.sleep(rng.uniform(0.2, 1))


def client(server: Server, tenant: Tenant, seed: str, stop: threading.Event) -> None:
    rng, number = random.Random(seed), 0
    while not stop.wait(rng.uniform(0, 0.1)):
        number += 1
        key = f"{seed}-{number}"
        ids = [f"{key}-{row}" for row in range(rng.randint(1, 20))]
        rows: list[Any] = [{"id": each, "note": CONTENT} for each in ids]
        is_bad = rng.random() < BAD_SHARE
        began = time.monotonic()
        status = post_until_answered(server, tenant, rows + [CONTENT] * is_bad, key, rng)
        assert status == (422 if is_bad else 200), f"{key}: {status}"
        if not is_bad:
            tenant.acknowledged.extend(ids)
            tenant.spans.append((began, time.monotonic()))
            if rng.random() < REPEAT_SHARE:
                assert post_until_answered(server, tenant, rows, key, rng) == 200


def usage(server: Server) -> tuple[int, float]:
    """Bytes of anonymous resident memory, which leaves out the code, and seconds of CPU."""
    assert server.process
    folder = Path(f"/proc/{server.process.pid}")
    kilobytes = (folder / "status").read_text().split("RssAnon:")[1].split()[0]
    ticks = (folder / "stat").read_text().split()[13:15]
    return int(kilobytes) * 1024, sum(map(int, ticks)) / 100


def memory_when_idle(server: Server, idle: float) -> int:
    time.sleep(idle)
    until(lambda: not any(server.metric("active").values()))
    return usage(server)[0]


def audit(server: Server, tenants: list[Tenant]) -> None:
    for tenant in tenants:
        stored = [row[0] for row in tenant.account.sql(f"SELECT ID FROM DB.{tenant.name}.EVENTS")]
        assert stored and sorted(stored) == sorted(tenant.acknowledged), tenant.name
        path = f"/v1/tenants/{tenant.name}/metrics"
        metrics = server.call("GET", path, token_of(tenant.name)).text
        assert tenant.name in metrics
        tenant.check_is_own(metrics)
    for line in server.log_file.read_text().splitlines():
        assert len(set(MARK.findall(line))) <= 1, line
        assert CONTENT not in line and token_of("") not in line, line


def latency(tenants: list[Tenant], windows: list[tuple[float, float]]) -> dict[str, float]:
    """Of the requests that ended within the windows."""
    spans = [span for tenant in tenants for span in tenant.spans]
    took = [end - began for began, end in spans if any(a <= end < b for a, b in windows)]
    cuts = quantiles(took, n=100, method="inclusive") if len(took) > 1 else []
    figures = {"requests_per_second": len(took) / sum(b - a for a, b in windows)}
    figures |= {"median_seconds": cuts[49], "p99_seconds": cuts[98]} if cuts else {}
    return {name: round(value, 2) for name, value in figures.items()}


def soak(
    server: Server, accounts: list[Account], count: int, clients: int, seconds: float, seed: int
) -> dict[str, Any]:
    tenants = [Tenant(f"tenant{n:04}", accounts[n % len(accounts)]) for n in range(count)]
    stalled, others, idle = tenants[0], tenants[1:], seconds / 20
    # More commits at once only make a stand-in slower.
    server.settings["capacity"] = {"commits": 4 * len(accounts)}
    server.settings["defaults"]["quota"] = {"idle": idle, "timeout": max(seconds / 4, 30)}
    server.start()
    memory = {"empty": usage(server)[0]}
    for tenant in tenants:
        tenant.account.sql(f"CREATE SCHEMA {tenant.name}")
        config = tenant.account.config()
        sink = config["sink"] | {"schema": tenant.name, "table": "events"}
        server.add_exactly(tenant.name, {"sink": sink}, network=config["network"])
    server.reload()
    memory["unused"] = usage(server)[0]

    stop, start = threading.Event(), time.monotonic()

    def at(share: float) -> float:
        return start + share * seconds

    def run_until(share: float) -> None:
        while time.monotonic() < at(share):
            memory["busy"] = max(memory.get("busy", 0), usage(server)[0])
            time.sleep(0.1)

    with ThreadPoolExecutor(count * clients) as pool:
        running = [
            pool.submit(client, server, tenant, f"{tenant.name}-{seed}-{number}", stop)
            for tenant in tenants
            for number in range(clients)
        ]
        try:
            run_until(STALL)
            stalled.account.stall(stalled.name)
            run_until(KILL)
            server_cpu = usage(server)[1]
            server.kill()
            server.start()
            run_until(RELEASE)
            stalls = stalled.account.release()
            run_until(1)
        finally:
            stop.set()
    for each in running:
        each.result()
    took = time.monotonic() - start
    memory["idle"] = memory_when_idle(server, idle)
    audit(server, tenants)

    empty = memory.pop("empty")
    return {
        "tenants": count,
        "seconds": round(took),
        "requests": sum(len(tenant.spans) for tenant in tenants),
        "rows": sum(len(tenant.acknowledged) for tenant in tenants),
        "retries": sum(tenant.retries for tenant in tenants),
        "stalled_commits": stalls,
        "others_before_the_stall": latency(others, [(at(WARM), at(STALL))]),
        "others_during_the_stall": latency(others, [(at(STALL), at(KILL))]),
        "others_stalled_after_restart": latency(others, [(at(RECOVERED), at(RELEASE))]),
        "others_after_the_stall": latency(others, [(at(RELEASE), at(1))]),
        "empty_server_mb": round(empty / 1e6, 1),
        "mb_per_tenant": {k: round((size - empty) / count / 1e6, 2) for k, size in memory.items()},
        "server_cpu_seconds": round(server_cpu + usage(server)[1]),
        "standin_cpu_seconds": round(sum(account.cpu_seconds() for account in accounts)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--tenants", type=int, default=200)
    parser.add_argument("--clients", type=int, default=4, help="for each tenant")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--accounts", type=int, default=4, help="stand-ins, a process each")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with ExitStack() as stack:
        accounts = []
        for _ in range(options.accounts):
            process = stack.enter_context(AccountProcess(ctx=get_context("spawn")))
            accounts.append(process.Account())
            stack.callback(accounts[-1].close)
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        server = Server(Path(directory), accounts[0].config())
        stack.callback(server.kill)
        size = options.tenants, options.clients, options.seconds
        print(json.dumps(soak(server, accounts, *size, options.seed), indent=2))


if __name__ == "__main__":
    main()
