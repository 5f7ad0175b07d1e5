"""What a tenant may do, and what it can see of others."""

import sys

import pytest

from standin import faults
from support.identity import IdentityServer
from support.server import METRICS_TOKEN, token_of
from support.waiting import until

ROW = [{"id": 1}]


def stall(standin, table):
    """Holds every commit into the table."""

    def is_commit(request):
        return f'INSERT INTO "DB"."PUBLIC"."{table}"' in request.sql

    return standin.inject(faults.Hold(), when=is_commit, times=None)


def provided_by(provider, **sink):
    return {"auth": {"p": provider}, "sink": {"auth": {"ref": "p", "config": None}} | sink}


def test_a_token_opens_its_own_tenant_and_nothing_else(server, standin):
    server.add("a", previous_token="the-token-before-this-one")
    server.add("b")
    server.start()
    for token in (None, token_of("b"), token_of("a")[:-1], token_of("a") + "a", METRICS_TOKEN):
        replies = [
            server.call("POST", "/v1/tenants/a/records", token, b"{}"),
            server.call("POST", "/v1/tenants/nobody/records", token, b"{}"),
            server.call("GET", "/v1/tenants/a/metrics", token),
        ]
        assert {(reply.status, reply.text) for reply in replies} == {(401, replies[0].text)}
    assert server.call("GET", "/metrics", token_of("a")).status == 401
    assert server.call("GET", "/v1/tenants/a/metrics", "the-token-before-this-one").status == 200
    assert standin.requests == []


def test_metrics_count_by_tenant_and_logs_hold_no_record_or_secret(server, db, standin):
    db.sql("CREATE TABLE alpha (id INT)")
    server.add("alpha")
    server.add("beta")
    server.start()
    standin.inject(faults.FailStatement("4242", "100320", "cannot store confidential"))
    assert "confidential" in server.post("alpha", [{"id": 4242}]).text
    assert "confidential" in server.post("alpha", [{"id": "confidential"}]).text
    assert server.post("alpha", ROW * 2).status == server.post("beta", ROW).status == 200

    own = server.call("GET", "/v1/tenants/alpha/metrics", token_of("alpha")).text
    assert 'snowsink_requests_total{tenant="alpha",status="200"} 1\n' in own
    assert "beta" not in own
    assert server.metric("rows_total") == {"alpha": 2, "beta": 1}
    (failure,) = [event for event in server.log() if event["message"] == "commit failed"]
    assert (failure["tenant"], failure["code"]) == ("alpha", "100320")
    for secret in ("confidential", token_of(""), standin.token):
        assert secret not in server.log_file.read_text()


def test_a_config_gets_nothing_of_the_host_without_a_grant(server, standin, tmp_path):
    secret, touched = tmp_path / "secret", tmp_path / "touched"
    secret.write_text("host-secret")
    server.env["SECRET"] = "host-secret"
    touch = f"open({str(touched)!r}, 'w')"
    command = {"type": "command", "config": {"command": [sys.executable, "-c", touch]}}
    token_file = {"type": "file", "config": {"path": str(secret)}}
    oauth = {"type": "oauth2", "config": {"token_url": standin.url, "client_id": "id"}}
    jq = {"grant": {"expressions": True}}
    cases = [
        ({"sink": {"table": "${env:SECRET}"}}, {}, "SECRET is not set"),
        ({"sink": {"table": f"${{file:{secret}}}"}}, {}, "not allowed to name files"),
        ({"sink": {"auth": {"config": {"private_key_file": str(secret)}}}}, {}, "name files"),
        (provided_by(command), {"grant": {"files": True}}, "not allowed to run commands"),
        (provided_by(token_file), {}, "not allowed to name files"),
        (provided_by(oauth, endpoint=None), {"grant": {"endpoint": False}}, "not an allowed host"),
        ({"sink": {"table": "${! .to }"}}, {}, "not allowed to use jq"),
        ({"batching": {"processors": ["."]}}, {}, "not allowed to use jq"),
        ({"sink": {"table": "${! env.SECRET }"}}, jq, "env is not defined"),
        ({"batching": {"processors": ["$ENV"]}}, jq, "ENV is not defined"),
        ({"batching": {"processors": ['import "secret" as $s; .']}}, jq, "invalid jq"),
        ({}, {"grant": {"endpoint": False}}, "not allowed to set an endpoint"),
        ({}, {"network": {"private_addresses": False}}, "a loopback address"),
        ({"network": {"allow": ["a.test"]}}, {}, "network.allow: a tenant can set only"),
        ({"sandbox": {"memory": "4 GiB"}}, {}, "sandbox.memory: a tenant can set only"),
        ({"dead_letters": {"path": str(touched)}}, {}, "dead_letters.path: a tenant can"),
        ({"workers": 64}, {}, "workers: a tenant can set only"),
        ({"sink": {"mode": "replace"}}, {}, "needs the whole input"),
        ({"sink": {"method": "streaming"}}, {}, "a reply means committed"),
    ]
    for number, (config, terms, _) in enumerate(cases):
        server.add(f"t{number}", config, **terms)
    server.start()
    for number, (_, _, expected) in enumerate(cases):
        reply = server.post(f"t{number}", ROW)
        assert reply.status >= 500 and expected in reply.json["message"], (number, reply.text)
        assert "host-secret" not in reply.text
    assert standin.requests == [] and not touched.exists()


def test_grants_give_variables_files_and_commands(server, db, standin, tmp_path):
    server.env |= {"MINE": standin.token, "THEIRS": standin.token}
    (tmp_path / "pat").write_text(standin.token)

    def login(token):
        return {"sink": {"auth": {"config": {"token": token}}}}

    server.add("a", login("${env:MINE}"), grant={"variables": ["MINE"]})
    server.add("b", login("${env:THEIRS}"), grant={"variables": ["MINE"]})
    server.add("c", login("${file:pat}"), grant={"files": True})
    command = {"command": [sys.executable, "-c", f"print({standin.token!r})"]}
    server.add("d", provided_by({"type": "command", "config": command}), grant={"commands": True})
    server.start()
    assert [server.post(name, ROW).status for name in "abcd"] == [200, 500, 200, 200]


def test_tenants_share_a_token_only_if_their_providers_are_equal(server, standin):
    with IdentityServer(standin.issue_token) as identity:
        for name, scopes in [("a", []), ("b", []), ("c", ["other"])]:
            config = provided_by(identity.provider(scopes=scopes))
            config["sink"]["auth"]["type"] = "oauth"
            server.add(name, config)
        server.start()
        assert [server.post(name, ROW).status for name in "abc"] == [200] * 3
        assert len(identity.forms) == 2


@pytest.mark.parametrize("quota", [{"queued_requests": 2}, {"queued_size": 25}])
def test_a_full_queue_is_429_for_its_tenant_alone(server, db, standin, queue_up, quota):
    server.settings["defaults"]["quota"] = quota
    server.add("a")
    server.add("b")
    server.start()
    stalled = stall(standin, "A")
    waiting = [queue_up("a", ROW), queue_up("a", ROW)]
    reply = server.post("a", ROW)
    assert (reply.refusal, reply.headers["Retry-After"]) == ((429, "busy"), "1")
    assert server.post("b", ROW).status == 200
    stalled.cancel()
    assert [reply.result().status for reply in waiting] == [200, 200]
    assert server.post("a", ROW).status == 200
    assert len(db.rows("a")) == 3


def test_a_rate_limit_is_429(server):
    server.add("a", quota={"requests_per_second": 2})
    server.start()
    assert [server.post("a", "").status for _ in range(2)] == [200, 200]
    assert 429 in [server.post("a", "").status for _ in range(20)]


def test_a_stalled_tenant_that_fills_the_server_shuts_nobody_out(server, standin, queue_up):
    server.settings["capacity"] = {"commits": 1, "turn": "100ms", "queued_size": 1}
    server.add("a")
    server.add("b")
    server.start()
    stalled = stall(standin, "A")
    waiting = queue_up("a", ROW)
    stalled.wait()
    assert server.post("a", ROW).json["message"] == "the server is busy"
    assert server.post("b", ROW).status == 200
    assert not waiting.done()


def test_a_long_queue_does_not_go_before_another_tenants_request(server, standin, queue_up):
    server.settings["capacity"] = {"commits": 1, "turn": "100s"}
    server.add("a", {"batching": {"count": 1}})
    server.add("b")
    server.start()
    stalled = stall(standin, "A")
    replies = [queue_up("a", ROW) for _ in range(3)]
    stalled.wait()
    replies.append(queue_up("b", ROW))
    until(lambda: server.metric("active")["b"])
    stalled.cancel()
    assert [reply.result().status for reply in replies] == [200] * 4
    commits = [event["tenant"] for event in server.log() if event["message"] == "committed"]
    assert commits == ["a", "b", "a", "a"]


def test_an_idle_tenant_loses_its_instances_and_keeps_its_keys(server, db):
    server.add("t", quota={"idle": "50ms"})
    server.start()
    assert server.post("t", ROW, "k").status == 200
    until(lambda: any(event["message"] == "instances closed" for event in server.log()))
    assert server.metric("active") == {"t": 0}
    assert server.post("t", ROW, "k").json["replayed"] is True
    assert db.rows() == [{"ID": 1}]
