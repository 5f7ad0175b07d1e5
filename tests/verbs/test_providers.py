"""`auth: {ref: name}`, and the providers that it can name."""

import stat
import sys

import pytest

from standin import faults
from support import Exit
from support.identity import CLIENT_SECRET
from support.trouble import writes_table
from support.waiting import until

RECORDS = [{"id": number} for number in range(50)]
IDS = list(range(50))


@pytest.fixture
def use(snowsink):
    def use(provider, **login):
        snowsink.config["auth"] = {"idp": provider}
        snowsink.config["sink"]["auth"] = {"ref": "idp"} | login

    return use


def command(code, **settings):
    return {"type": "command", "config": {"command": [sys.executable, "-c", code]} | settings}


@pytest.mark.parametrize("in_body", [False, True])
def test_all_instances_share_one_token(snowsink, db, identity, use, method, in_body):
    asked = {"scopes": ["a", "b"], "parameters": {"audience": "x&y"}}
    use(identity.provider(credentials_in_body=in_body, **asked))
    snowsink.load(RECORDS, "--workers", 4, "--set", "input.page_bytes=40")
    assert db.values("ID") == IDS
    (form,) = identity.forms
    assert (form["scope"], form["audience"], "client_secret" in form) == ("a b", "x&y", in_body)


def test_a_token_that_is_refused_at_any_request_is_replaced_once(
    snowsink, standin, db, identity, use, method
):
    use(identity.provider())
    snowsink.load(RECORDS, table="FIRST")
    for at in range(1, sum(bool(request.bearer) for request in standin.requests)):
        identity.forms.clear()
        order = standin.inject(faults.Expire("token"), at=at, when=lambda request: request.bearer)
        snowsink.load(RECORDS, table=f"T{at}")
        assert db.values("ID", f"T{at}") == IDS
        assert (order.hits, len(identity.forms)) == (1, 2)


def test_a_token_is_replaced_before_it_expires(snowsink, standin, db, identity, use):
    identity.expires_in = "0"
    use(identity.provider())
    snowsink.load(RECORDS, "--set", "batching.count=25")
    assert db.values("ID") == IDS
    assert len({request.bearer for request in standin.requests if writes_table(request)}) == 2
    assert 401 not in [request.status for request in standin.requests]


def test_a_provider_that_fails_leaves_the_old_token_in_use(snowsink, db, identity, use):
    identity.expires_in, identity.failures = 0, [503, None, *[400] * 100]
    use(identity.provider())
    assert "the last token stays in use" in snowsink.load(RECORDS).stderr
    assert db.values("ID") == IDS


def test_a_rotating_refresh_token_is_followed_within_a_run(snowsink, db, identity, use):
    identity.expires_in = 0
    use(identity.provider("oauth2_refresh", refresh_token=identity.refresh_token))
    assert snowsink.load(RECORDS).stderr.count("give `refresh_token_file`") == 1
    assert db.values("ID") == IDS and len(identity.forms) > 1
    snowsink.load(RECORDS, expect=Exit.CONFIG).names("auth.idp", "invalid_grant")


def test_runs_side_by_side_pass_a_refresh_token_on_through_its_file(snowsink, db, identity, use):
    identity.expires_in = 0
    path = snowsink.file(".configs/refresh", identity.refresh_token + "\n")
    use(identity.provider("oauth2_refresh", refresh_token_file="refresh"))
    data = snowsink.file("data.jsonl", RECORDS)
    for running in [snowsink.start(data, table=table) for table in "ABC"]:
        assert "warning" not in running.wait().stderr
    assert [db.values("ID", table) for table in "ABC"] == [IDS] * 3
    assert path.read_text() == identity.refresh_token + "\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("kind", ["oauth", "pat", "workload_identity"])
def test_a_file_or_a_command_gives_any_kind_of_token(snowsink, standin, db, use, method, kind):
    path = snowsink.file("token", standin.issue_token(kind) + "\r\n")
    use({"type": "file", "config": {"path": "../token"}}, type=kind)
    snowsink.load(RECORDS[:25])
    # The command must not take the records.
    use(command(f"import sys; sys.stdin.read(); print(open({str(path)!r}).read())"), type=kind)
    snowsink.start(None).wait(stdin=RECORDS[25:])
    assert db.values("ID") == IDS


def test_a_token_file_can_change_in_mid_run(snowsink, standin, db, use):
    path = snowsink.file("token", standin.issue_token("workload_identity"))
    use({"type": "file", "config": {"path": str(path)}}, type="workload_identity")
    running = snowsink.start(None, "--follow", "--set", "batching.count=25")
    running.send(RECORDS[:25])
    until(lambda: "T" in db.tables() and db.values("ID"))
    path.write_text(standin.issue_token("workload_identity"))
    standin.expire("token")
    running.wait(stdin=RECORDS[25:])
    assert db.values("ID") == IDS


def test_a_refused_client_is_named_without_its_secret(snowsink, standin, identity, use):
    use(identity.provider(client_secret="hunter2"))
    outcome = snowsink.load(RECORDS, "-vv", expect=Exit.CONFIG)
    outcome.names("auth.idp", "401", "invalid_client")
    assert "hunter2" not in outcome.stdout + outcome.stderr and standin.requests == []


def grant(kind="oauth2", **settings):
    client = {"token_url": "https://idp.test/", "client_id": "a", "client_secret": CLIENT_SECRET}
    return {"type": kind, "config": client | settings}


@pytest.mark.parametrize(
    ("provider", "login", "words"),
    [
        (grant(), {"ref": "hunter2"}, ["sink.auth.ref", "[idp]"]),
        (grant(), {"type": "key_pair"}, ["two logins"]),
        (grant(), {"config": {"token": "hunter2"}}, ["two logins"]),
        (grant("oauth"), {}, ["auth.idp", "did you mean `oauth2`"]),
        (grant(scope="a"), {}, ["auth.idp", "did you mean `scopes`"]),
        (grant(scopes="hunter2"), {}, ["auth.idp", "scopes"]),
        (grant("oauth2_refresh"), {}, ["refresh_token_file"]),
        (grant(token_url="http://idp.test/hunter2"), {}, ["HTTPS"]),
        (grant(token_url="https://a:hunter2@idp.test/"), {}, ["credentials"]),
        ("hunter2", {}, ["auth.idp"]),
    ],
)
def test_a_wrong_provider_is_found_offline(snowsink, use, provider, login, words):
    use(provider, **login)
    outcome = snowsink.run("validate", "--json", "-c", snowsink.configure(), expect=Exit.CONFIG)
    outcome.names(*words)
    assert "hunter2" not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize(
    ("provider", "words"),
    [
        ({"type": "file", "config": {"path": "absent"}}, ["cannot read", "absent"]),
        ({"type": "command", "config": {"command": ["./absent hunter2"]}}, ["cannot run"]),
        (command("raise SystemExit('hunter2')"), ["failed", "exit status: 1"]),
        (command("print('token: hunter2')"), ["one token"]),
        (command(""), ["one token"]),
    ],
)
def test_a_provider_with_no_token_to_give_says_why(snowsink, standin, use, provider, words):
    use(provider)
    outcome = snowsink.load(RECORDS, expect=Exit.CONFIG)
    outcome.names("auth.idp", *words)
    assert "hunter2" not in outcome.stdout + outcome.stderr and standin.requests == []
