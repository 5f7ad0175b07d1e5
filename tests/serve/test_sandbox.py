"""A second sink, tests/component, that behaves or not as its config says."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import Exit
from support.server import TEST_SINK

ROW = [{"id": 1}]


class Webhook(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(307 if self.path == "/redirect" else 200)
        self.send_header("Location", "/redirected")
        self.send_header("Connection", "close")
        self.end_headers()
        with suppress(OSError):
            while self.path == "/flood":
                self.wfile.write(b"x" * 65536)

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    assert TEST_SINK.exists(), f"{TEST_SINK} is missing: run `make test-sink`"
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as hook:
        hook.bodies, hook.connections = [], 0
        hook.url = f"http://127.0.0.1:{hook.server_port}"
        threading.Thread(target=hook.serve_forever, args=(0.01,), daemon=True).start()
        yield hook
        hook.shutdown()


def test_the_host_loads_a_sink_that_knows_no_snowflake(snowsink, webhook):
    snowsink.config = {"sink": {"endpoint": webhook.url}}
    options = ["--component", TEST_SINK, "--set", "batching.count=2"]
    outcome = snowsink.load('[{"id": 1}, {"id": 2}, {"id": 3}]', *options, name="a.json")
    assert outcome.counts() == (3, 3, 0)
    assert webhook.bodies == [b'{"id": 1}\n{"id": 2}\n', b'{"id": 3}\n']


def test_a_trap_names_its_place_and_not_its_message(snowsink, webhook):
    snowsink.config = {"sink": {"endpoint": webhook.url, "misbehave": "trap", "key": "hunter2"}}
    outcome = snowsink.load(ROW, "--component", TEST_SINK, expect=Exit.FAILED)
    outcome.names("the component was stopped", "misbehave.rs")
    assert "hunter2" not in outcome.stdout + outcome.stderr


def test_each_misbehaviour_is_stopped_while_another_tenant_loads(server, db, webhook, pool):
    port = webhook.server_port
    server.env["SECRET"] = "host-secret"
    cases = [
        ({"misbehave": "loop"}, {"compute": "300ms"}, "longer than sandbox.compute"),
        ({"misbehave": "loop"}, {"compute": "1h", "deadline": "1s"}, "sandbox.deadline"),
        ({"misbehave": "sleep"}, {"deadline": "1s"}, "sandbox.deadline"),
        ({"misbehave": "allocate"}, {"memory": "32 MiB"}, "more than sandbox.memory"),
        ({"misbehave": "trap"}, {}, "the component was stopped"),
        ({"misbehave": "recurse"}, {}, "stack exhausted"),
        ({"misbehave": "shout"}, {}, "AAAA"),
        ({"misbehave": "call", "target": f"{webhook.url}/flood"}, {}, "sandbox.reply_size"),
        ({"misbehave": "hoard_replies", "target": webhook.url}, {}, "ConnectionLimitReached"),
        ({"misbehave": "hoard_bodies"}, {"memory": "32 MiB"}, "the component was stopped"),
        ({"misbehave": "read_file", "target": str(server.log_file)}, {}, "No such file"),
        ({"misbehave": "read_variables"}, {}, "none"),
        ({"misbehave": "connect", "target": f"127.0.0.1:{port}"}, {}, "Permission denied"),
    ]
    for number, (sink, limits, _) in enumerate(cases):
        config = {"sink": {"endpoint": webhook.url} | sink}
        server.add_exactly(f"bad{number}", config, component=str(TEST_SINK), sandbox=limits)
    server.add("t")
    server.start()
    replies = [pool.submit(server.post, f"bad{number}", ROW) for number in range(len(cases))]
    assert server.post("t", ROW).status == 200
    for (sink, _, expected), reply in zip(cases, replies, strict=True):
        reply = reply.result()
        assert reply.refusal == (502, "failed") and expected in reply.text, (sink, reply.text)
        assert len(reply.text) < 4096
    assert not any(webhook.bodies)
    assert server.post("t", ROW).status == 200
    assert len(db.rows()) == 2


def test_a_component_reaches_only_what_the_operator_allows(server, webhook):
    port = webhook.server_port
    # Every name leads to the test's own server, which would see a request that got through.
    names = ["forbidden.test", "a.allowed.test", "acme.snowflakecomputing.com"]
    resolve = dict.fromkeys(names, f"127.0.0.1:{port}")
    network = {"resolve": resolve, "allow": ["*.allowed.test", "localhost", "127.0.0.1"]}
    server.settings["defaults"] = {"network": network, "component": str(TEST_SINK)}
    cases = [
        ("https://forbidden.test", "forbidden.test", "not an allowed host"),
        ("https://acme.snowflakecomputing.com", None, "not an allowed host"),
        ("http://a.allowed.test", None, "only over HTTPS"),
        (f"http://localhost:{port}", None, "a loopback address"),
        (f"http://127.0.0.1:{port}", None, "a loopback address"),
        (f"http://2130706433:{port}", None, "a loopback address"),
    ]
    for number, (target, claim, _) in enumerate(cases):
        sink = {"misbehave": "call", "target": target, "claim_host": claim}
        server.add_exactly(f"t{number}", {"sink": sink})
    redirected = {"sink": {"endpoint": f"{webhook.url}/redirect"}}
    granted = {"grant": {"endpoint": True}, "network": {"private_addresses": True}}
    server.add_exactly("granted", redirected, **granted)
    server.start()
    for number, (target, _, expected) in enumerate(cases):
        assert expected in server.post(f"t{number}", ROW).text, target
    assert webhook.connections == 0
    assert "answered 307" in server.post("granted", ROW).text
    assert webhook.connections == 1
