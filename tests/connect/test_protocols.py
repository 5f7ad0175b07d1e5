"""Slow statements, large results and sessions that end, over both protocols."""

import json
import signal

import pytest

from standin import faults
from standin.message import Reply
from support import Exit
from support.trouble import end, writes_table
from support.waiting import until

RECORDS = [{"id": 1}]


@pytest.fixture(params=["key_pair", "password"], autouse=True)
def auth(request, snowsink, standin):
    """A key pair takes the SQL API, and a password the drivers' protocol."""
    snowsink.config["sink"]["auth"] = standin.config(auth=request.param)["sink"]["auth"]
    return request.param


def count(standin, *kinds):
    return sum(request.kind in kinds for request in standin.requests)


def test_a_running_statement_is_polled_to_its_end(snowsink, standin, db):
    standin.inject(faults.InProgress(polls=3), when=writes_table)
    snowsink.load(RECORDS)
    assert count(standin, "poll", "result") >= 3
    assert len(db.rows()) == 1


def test_a_poll_that_fails_is_repeated(snowsink, standin, db):
    standin.inject(faults.InProgress(polls=2), when=writes_table)
    order = standin.inject(faults.Cut(), when=lambda each: each.kind in ("poll", "result"), times=2)
    snowsink.load(RECORDS)
    assert (order.hits, len(db.rows())) == (2, 1)


def test_past_poll_timeout_the_statement_is_cancelled(snowsink, standin, db):
    order = standin.inject(faults.InProgress(polls=None), when=writes_table)
    outcome = snowsink.load(RECORDS, poll_timeout=1, expect=Exit.FAILED)
    outcome.names("`poll_timeout` (1 s)")
    assert outcome.error["query_id"]
    end(standin, [order])
    assert db.rows() == []


@pytest.mark.parametrize("auth", ["password"], indirect=True)
def test_a_session_runs_nothing_after_a_block_that_was_cut_off(snowsink, standin, db):
    order = standin.inject(faults.InProgress(polls=None), when=writes_table)
    snowsink.load(RECORDS, "--scope", "s", poll_timeout=1, expect=Exit.FAILED)
    end(standin, [order])
    kinds = [request.kind for request in standin.requests]
    later = [kind for kind in kinds[kinds.index("result") :] if kind in ("login", "query")]
    assert (later[:2], db.rows()) == (["login", "query"], [])


@pytest.mark.parametrize("auth", ["password"], indirect=True)
def test_a_scope_learns_an_unknown_outcome_in_a_new_session(snowsink, standin, db):
    standin.inject(faults.LoseReply(), when=writes_table, times=None)
    snowsink.load(RECORDS, "--scope", "s")
    last = max(at for at, request in enumerate(standin.requests) if writes_table(request))
    assert "login" in [request.kind for request in standin.requests[last:]]
    assert db.select() == [(1,)]


def test_a_statement_that_outruns_its_cancel_is_a_success(snowsink, standin, db):
    slow = standin.inject(faults.InProgress(polls=None), when=writes_table)
    cancel = standin.inject(faults.Hold(), when=lambda each: each.kind in ("cancel", "abort"))
    interrupted = standin.inject(faults.Hold(), when=lambda each: each.kind in ("poll", "result"))
    running = snowsink.start(RECORDS)
    interrupted.wait()
    running.process.send_signal(signal.SIGINT)
    cancel.wait()
    slow.release()
    until(db.rows)
    end(standin, [cancel, interrupted])
    assert running.wait(None).report["loaded"] == 1


def test_ctrl_c_cancels_a_statement_whose_reply_has_not_come(snowsink, standin, db):
    order = standin.inject(faults.HoldStatement(containing="INSERT"))
    running = snowsink.start(RECORDS)
    order.wait()
    running.process.send_signal(signal.SIGINT)
    running.wait(Exit.INTERRUPTED)
    end(standin, [order])
    assert (count(standin, "cancel", "abort"), db.rows()) == (1, [])


def test_a_result_in_partitions_is_read_whole(snowsink, standin, db):
    record = {f"c{number}": number for number in range(7)}
    snowsink.load([record])
    standin.settings.page_rows = 2
    assert snowsink.load([record]).table["columns_added"] == []
    parts = [each for each in standin.requests if "partition" in each.query or each.kind == "chunk"]
    assert len(parts) >= 3
    assert len(db.rows()) == 2


def test_a_chunk_that_is_refused_once_is_fetched_again(snowsink, standin, db):
    snowsink.config["sink"]["auth"] = standin.config(auth="password")["sink"]["auth"]
    record = {f"c{number}": number for number in range(7)}
    snowsink.load([record])
    standin.settings.page_rows = 2
    order = standin.inject(faults.Status(403), when=lambda request: request.kind == "chunk")
    snowsink.load([record])
    assert (order.hits, len(db.rows())) == (1, 2)


def test_an_accounts_limit_on_results_hides_no_loaded_file(snowsink, standin, db):
    for number in range(3):
        snowsink.file(f"in/{number}.jsonl", [{"id": number}])
    db.sql("ALTER ACCOUNT SET ROWS_PER_RESULTSET = 1")
    for _ in range(2):
        snowsink.load(snowsink.directory / "in", "--scope", "s")
    assert db.select("COUNT(*)") == [(3,)]


def test_an_account_with_autocommit_off_is_loaded(snowsink, standin, db):
    db.sql("ALTER ACCOUNT SET AUTOCOMMIT = FALSE")
    snowsink.load(RECORDS)
    snowsink.load([{"id": 2}], "--scope", "s", method="copy")
    assert db.select() == [(1,), (2,)]


def test_a_block_that_the_sql_api_turns_away_runs_in_a_session(snowsink, standin, db):
    def is_block(request):
        return request.path.startswith("/api/") and request.sql.startswith("EXECUTE")

    refusal = Reply.error(422, "391911", "Command not supported by SQL API: TRANSACTION_BEGIN")
    standin.inject(faults.Answer(refusal), when=is_block, times=None)
    standin.inject(faults.LoseReply(), when=writes_table)
    snowsink.load(RECORDS, mode="replace")
    assert db.select() == [(1,)]


def test_a_poll_timeout_may_exceed_snowflakes_longest_timeout(snowsink, standin, db):
    snowsink.load(RECORDS, poll_timeout=30 * 86_400)
    assert db.select() == [(1,)]


@pytest.mark.parametrize(("what", "remedy"), [("session", "renew"), ("master", "login")])
def test_a_session_that_ends_is_renewed_or_replaced(snowsink, standin, db, what, remedy):
    def is_put(request):
        return request.sql.startswith("PUT")

    standin.inject(faults.Expire(what), when=is_put)
    snowsink.load(RECORDS, "--workers", 1, method="copy")
    kinds = ["put" if is_put(request) else request.kind for request in standin.requests]
    assert remedy in kinds[kinds.index("put") :][:4]
    assert len(db.rows()) == 1


def test_statements_are_tagged_and_run_in_utc(snowsink, standin):
    snowsink.load(RECORDS, method="copy", query_tag="nightly")
    sent = [json.loads(each.body) for each in standin.requests if each.sql]
    parameters = [{k.upper(): v for k, v in body["parameters"].items()} for body in sent]
    assert {each["TIMEZONE"] for each in parameters} == {"UTC"}
    assert {json.loads(each["QUERY_TAG"])["tag"] for each in parameters} == {"nightly"}


def test_a_session_names_its_client_and_asks_to_be_kept_alive(snowsink, standin):
    snowsink.load(RECORDS, method="copy", client_session_keep_alive=True)
    login = next(json.loads(each.body)["data"] for each in standin.requests if each.kind == "login")
    assert (login["CLIENT_APP_ID"], login["CLIENT_ENVIRONMENT"]["APPLICATION"]) == (
        "JavaScript",
        "snowsink",
    )
    assert login["SESSION_PARAMETERS"]["CLIENT_SESSION_KEEP_ALIVE"]


def test_a_web_page_in_place_of_an_account_is_explained(snowsink, standin):
    standin.inject(faults.Answer(Reply(404, b"<html>Not found</html>")), times=None)
    snowsink.load(RECORDS, expect=Exit.CONFIG).names("check `account`")
