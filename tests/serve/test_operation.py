"""Starting, reloading and stopping."""

import signal

import pytest

from standin import faults
from support import Exit
from support.server import METRICS_TOKEN, token_of
from support.waiting import until

ROW = [{"id": 1}]


@pytest.fixture
def stalled(standin):
    return standin.inject(faults.Hold(), when=lambda request: "INSERT" in request.sql)


def test_tenants_come_change_and_go_without_a_restart(server, db, stalled, queue_up):
    server.add("leaves")
    server.add("moves")
    server.start()
    waiting = [queue_up("leaves", ROW) for _ in range(2)]
    stalled.wait()
    assert server.post("moves", ROW).status == 200
    assert server.post("comes", ROW).status == 401

    del server.settings["tenants"]["leaves"]
    server.add("comes")
    server.add("moves", {"sink": {"table": "moved"}})
    assert server.reload()["tenants"] == 2
    statuses = [server.post(name, ROW).status for name in ("comes", "moves", "leaves")]
    assert statuses == [200, 200, 401]
    stalled.release()
    assert [reply.result().status for reply in waiting] == [200, 200]
    assert [len(db.rows(name)) for name in ("leaves", "comes", "moves", "moved")] == [2, 1, 1, 1]
    assert server.metric("rows_total") == {"comes": 1, "moves": 2}


def test_a_broken_reload_changes_nothing(server):
    server.add("a")
    server.start()
    server.settings["tenants"] = {"b": {"config": "b.json"}}
    assert server.reload()["cause"] == "tenants.b: missing field `token`"
    assert server.post("a", ROW).status == 200


@pytest.mark.parametrize(
    ("name", "terms", "cause"),
    [
        ("b", {"token": 1234567890123456789}, "tenants.b: token: expected 16 or more"),
        ("b", {"token": token_of("a")}, "tenants.b: its token is also that of tenants.a"),
        ("b", {"token": METRICS_TOKEN}, "tenants.b: its token is also that of metrics_token"),
        ("b", {"quota": {"idel": 1}}, "did you mean `idle`"),
        ("b", {"quota": {"request_size": "1 GiB"}}, "quota.request_size: expected"),
        ('b"', {}, "a name is 1 to 64"),
    ],
)
def test_wrong_settings_stop_the_start(server, name, terms, cause):
    server.add("a")
    server.add(name, **terms)
    server.spawn()
    assert server.wait() == Exit.CONFIG
    (event,) = server.log()
    assert cause in event["cause"] and "123456789" not in event["cause"]


@pytest.mark.parametrize("flag", ["--connection", "--env-file"])
def test_the_operator_s_own_login_is_not_taken(server, flag):
    server.add("a")
    server.spawn(flag, "mine")
    assert server.wait() == Exit.CONFIG
    assert "each tenant has its own login" in server.log()[0]["cause"]


def test_it_listens_on_loopback_unless_told_otherwise(server):
    del server.settings["listen"]
    server.spawn()
    # If the port is taken, the error names the address too.
    until(lambda: "127.0.0.1:8420" in server.log_file.read_text())


def test_sigterm_commits_what_is_queued(server, db, stalled, queue_up):
    server.add("t", {"batching": {"count": 2, "period": "100s"}})
    server.start()
    assert server.call("GET", "/readyz").status == 200
    waiting = [queue_up("t", ROW) for _ in range(3)]
    stalled.wait()
    server.signal(signal.SIGTERM)
    until(lambda: server.call("GET", "/readyz").status == 503)
    assert server.call("GET", "/healthz").status == 200
    assert server.post("t", ROW).refusal == (503, "draining")
    stalled.release()
    assert [reply.result().status for reply in waiting] == [200] * 3
    assert server.wait() == Exit.OK
    assert len(db.rows()) == 3


def test_a_drain_that_runs_out_still_answers_truthfully(server, db, standin, queue_up):
    db.sql("CREATE TABLE t (id INT)")
    server.settings["drain"] = "100ms"
    server.add("t")
    server.start()
    held = standin.inject(faults.Hold(), when=lambda request: "SHOW COLUMNS" in request.sql)
    waiting = [queue_up("t", ROW)]
    held.wait()
    waiting.append(queue_up("t", ROW))
    server.signal(signal.SIGTERM)
    assert [reply.result().refusal for reply in waiting] == [(503, "draining")] * 2
    assert server.wait() == Exit.INTERRUPTED
    assert db.rows() == []


def test_every_described_operation_answers_as_described(server):
    server.add("t")
    server.start()
    description = server.call("GET", "/openapi.json").json
    errors = description["components"]["schemas"]["Refusal"]["properties"]["error"]["enum"]
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            for token in (None, token_of("t"), METRICS_TOKEN):
                reply = server.call(method.upper(), path.format(tenant="t"), token)
                assert str(reply.status) in operation["responses"], path
                assert reply.status == 200 or reply.json["error"] in errors
    assert server.call("GET", "/v2").refusal == (404, "not_found")
