"""Which handler takes a request, and what the log calls it."""

import contextlib
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from standin.message import Refusal, Reply, Request
from standin.storage import clouds
from standin.web import driver, snowpipe, sql_api, streaming
from standin.web.jobs import Handling
from standin.web.service import Service, document

_PIPE = "databases/([^/]+)/schemas/([^/]+)/pipes/([^/]+)"
_CHANNEL = f"{_PIPE}/channels/([^/]+)"
_ROUTES: list[tuple[str, str, str, Callable[..., Reply]]] = [
    ("statement", "POST", "/api/v2/statements/?", sql_api.submit),
    ("poll", "GET", "/api/v2/statements/([^/]+)", sql_api.poll),
    ("cancel", "POST", "/api/v2/statements/([^/]+)/cancel", sql_api.cancel),
    ("login", "POST", "/session/v1/login-request", driver.login),
    ("renew", "POST", "/session/token-request", driver.renew),
    ("heartbeat", "POST", "/session/heartbeat", driver.heartbeat),
    ("logout", "POST", "/session", driver.logout),
    ("query", "POST", "/queries/v1/query-request", driver.query),
    ("abort", "POST", "/queries/v1/abort-request", driver.abort),
    ("result", "GET", "/queries/([^/]+)/result", driver.result),
    ("status", "GET", "/monitoring/queries/([^/]+)", driver.status),
    ("chunk", "GET", r"/results/([^/]+)/(\d+)", driver.chunk),
    ("insert_files", "POST", "/v1/data/pipes/([^/]+)/insertFiles", snowpipe.insert_files),
    ("insert_report", "GET", "/v1/data/pipes/([^/]+)/insertReport", snowpipe.insert_report),
    ("load_history", "GET", "/v1/data/pipes/([^/]+)/loadHistoryScan", snowpipe.load_history),
    ("hostname", "GET", "/v2/streaming/hostname", streaming.hostname),
    ("scoped_token", "POST", "/oauth/token", streaming.scoped_token),
    ("open_channel", "PUT", f"/v2/streaming/{_CHANNEL}", streaming.open_channel),
    ("drop_channel", "DELETE", f"/v2/streaming/{_CHANNEL}", streaming.drop_channel),
    ("append_rows", "POST", f"/v2/streaming/data/{_CHANNEL}/rows", streaming.append_rows),
    (
        "channel_status",
        "POST",
        f"/v2/streaming/{_PIPE}:bulk-channel-status",
        streaming.channel_status,
    ),
]


def route(service: Service, request: Request) -> Callable[[Handling], Reply]:
    """Labels the request, and returns the work that answers it."""
    address = clouds.address(request)
    if address and request.host != driver.RESULTS_HOST:
        request.kind = {"PUT": "upload", "DELETE": "delete"}.get(request.method, "download")
        return lambda _: clouds.serve(service.account.store, request, *address)
    status = 404
    for kind, method, pattern, handler in _ROUTES:
        match = re.fullmatch(pattern, request.target.partition("?")[0])
        if match and method == request.method:
            request.kind = kind
            if kind in ("statement", "query"):
                with contextlib.suppress(Refusal):
                    body = document(request)
                    request.sql = str(body.get("statement") or body.get("sqlText"))
            return partial(_call, handler, service, request, list(map(unquote, match.groups())))
        status = 405 if match else status
    return lambda _: Reply.error(status, "390404", "No such resource, or not by this method.")


def _call(
    handler: Callable[..., Reply],
    service: Service,
    request: Request,
    parts: list[str],
    handling: Handling,
) -> Reply:
    return handler(service, request, handling, *parts)
