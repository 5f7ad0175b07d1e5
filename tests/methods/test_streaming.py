"""`method: streaming`."""

import base64
import json
from functools import partial
from itertools import count
from random import Random

import pytest

from standin import faults
from standin.message import Reply
from support import Exit
from support.trouble import PASSING, end, runs_in_trouble
from support.waiting import until

RECORDS = [{"id": number} for number in range(1, 5)]
IDS = [1, 2, 3, 4]
IN_PAIRS = {"batching": {"count": 2}}
SCOPE = ("--scope", "nightly")


@pytest.fixture(autouse=True)
def streaming(snowsink):
    snowsink.config["sink"]["method"] = "streaming"


def ids(db):
    return [row[0] for row in db.select("ID")] if db.tables() else []


def of_kind(standin, kind):
    return [request for request in standin.requests if request.kind == kind]


def is_append(request):
    return request.kind == "append_rows"


def noise(size):
    return base64.b64encode(Random(1).randbytes(size)).decode()


@pytest.mark.parametrize("auth", ["key_pair", "pat", "oauth"])
def test_rows_land_without_a_warehouse_or_a_channel_left(snowsink, standin, db, auth):
    snowsink.config["sink"]["auth"] = standin.config(auth=auth)["sink"]["auth"]
    standin.settings.stream_delay = 0.3
    outcome = snowsink.load(RECORDS, warehouse=None, config=IN_PAIRS)
    assert (outcome.counts(), outcome.report["details"]["method"]) == ((4, 4, 0), "streaming")
    assert not [statement for statement in standin.statements if statement.used_warehouse]
    assert ids(db) == IDS
    opened, dropped = (
        {each.path for each in of_kind(standin, f"{verb}_channel")} for verb in ("open", "drop")
    )
    assert opened == dropped


def test_a_new_field_gets_a_column_and_the_channel_is_opened_again(snowsink, standin, db):
    records = [{"id": 1}, {"id": 2, "tags": ["a"]}]
    snowsink.load(records, config={"batching": {"count": 1}}, max_in_flight=1)
    assert db.rows() == [{"ID": 1, "TAGS": None}, {"ID": 2, "TAGS": ["a"]}]
    assert len(of_kind(standin, "open_channel")) == 2


def test_a_default_that_reads_the_clock_is_not_left_to_the_pipe(snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER, AT TIMESTAMP_LTZ DEFAULT CURRENT_TIMESTAMP())")
    given = {"id": 1, "at": "2026-01-02T03:04:05Z"}
    for records in ([{"id": 2}], [given, {"id": 2}]):
        snowsink.load(records, expect=Exit.CONFIG).names("AT", "clock")
    snowsink.load([given])
    assert db.values("ID") == [1]


def test_values_reach_an_existing_tables_types_and_defaults(snowsink, db):
    db.sql("CREATE TABLE T (ID NUMBER, B BINARY, F FLOAT, V VARIANT, S VARCHAR DEFAULT 'none')")
    records = [
        {"id": 1, "b": "AP8=", "f": 0.1, "v": '{"a": 1}', "s": None},
        {"id": 2, "v": None},
    ]
    snowsink.load(records, columns={"b": {"format": "base64"}})
    assert db.select() == [(1, b"\x00\xff", 0.1, '{"a": 1}', None), (2, None, None, None, "none")]


def test_a_bad_value_is_caught_before_any_row_is_sent(snowsink, standin, db):
    db.sql("CREATE TABLE T (ID NUMBER)")
    snowsink.refuse([{"id": 1}, {"id": "x"}]).names("ID", line=2)
    assert not of_kind(standin, "append_rows")


def test_a_change_history_can_be_streamed(snowsink, db):
    snowsink.load([{"id": 1, "op": "c"}, {"id": 2, "op": "d"}], mode="cdc_append", op_field="op")
    assert db.values("_SNOWSINK_OP") == ["insert", "delete"]


def test_records_are_routed_to_tables_of_any_name(snowsink, db):
    snowsink.load([{"id": 1, "to": "a"}, {"id": 2, "to": '"b c/d"'}], table="${! .to }")
    assert (db.select("ID", "A"), db.select("ID", '"b c/d"')) == ([(1,)], [(2,)])


@pytest.mark.parametrize("mode", ["replace", "upsert", "delete", "cdc"])
def test_other_modes_are_refused_with_the_reason(snowsink, standin, mode):
    snowsink.load(RECORDS, mode=mode, expect=Exit.CONFIG).names("can only add rows")
    assert not standin.requests


def test_a_password_is_refused(snowsink, standin):
    snowsink.config["sink"]["auth"] = standin.config(auth="password")["sink"]["auth"]
    snowsink.load(RECORDS, expect=Exit.CONFIG).names("takes no password")


def test_rows_that_outgrow_an_append_are_split(snowsink, standin, db):
    name = "n" * 250
    snowsink.load(f"{name}\n" + "1\n" * 20_000, name="input.csv")
    assert len(of_kind(standin, "append_rows")) == 2
    assert db.sql("SELECT COUNT(*) FROM T") == [(20_000,)]


def test_a_record_that_fits_no_append_is_refused(snowsink, standin):
    snowsink.refuse([{"id": 1, "text": noise(4_500_000)}]).names("when compressed")
    assert not of_kind(standin, "append_rows")


def test_appends_keep_within_the_rate_limit(snowsink, standin, db):
    standin.settings.stream_delay = 0
    snowsink.load([{"id": 1}] * 14, config={"batching": {"count": 1}}, max_in_flight=1)
    assert {request.status for request in of_kind(standin, "append_rows")} == {200}


def test_a_skipped_row_is_reported(snowsink, standin, db):
    standin.inject(faults.ShortLoad(rows=1), when=is_append)
    snowsink.load(RECORDS, expect=Exit.UNKNOWN).names("partly loaded", "skipped 1")
    assert len(ids(db)) == 3


@pytest.mark.parametrize("flags", [(), SCOPE])
@pytest.mark.parametrize(
    "fault",
    [
        faults.Status(400, code="STALE_CONTINUATION_TOKEN_SEQUENCER"),
        faults.Status(409, code="ERR_CHANNEL_MUST_BE_REOPENED", after_work=True),
        faults.Status(429),
        faults.Status(410),
        faults.Answer(Reply.json({"status_code": 4}, 400)),
        faults.Answer(Reply.json({"status_code": 4, "next_continuation_token": "x"})),
        faults.Expire("token"),
        faults.Expire("channel"),
        faults.Answer(Reply.json({"next_continuation_token": "the rows are lost"})),
    ],
    ids=[
        "stale",
        "invalidated",
        "throttled",
        "failover",
        "numbered",
        "refused with 200",
        "token expired",
        "channel expired",
        "lost",
    ],
)
def test_an_append_that_goes_wrong_lands_once(snowsink, standin, db, fault, flags):
    order = standin.inject(fault, when=is_append, at=2)
    snowsink.load(RECORDS, *flags, config=IN_PAIRS, max_in_flight=1, poll_timeout=1)
    assert (order.hits, ids(db)) == (1, IDS)


def test_an_open_that_is_under_way_is_waited_for(snowsink, standin, db):
    busy = faults.Answer(Reply.json({"error_code": "ERR_OPEN_CHANNEL_IN_PROGRESS"}, 409))
    standin.inject(busy, when=lambda request: request.kind == "open_channel")
    snowsink.load(RECORDS)
    assert ids(db) == IDS


def test_a_channel_that_opens_with_an_error_gets_no_rows(snowsink, standin):
    status = {"channel_status_code": "ERR_PIPE_DOES_NOT_EXIST_OR_NOT_AUTHORIZED"}
    opened = Reply.json({"next_continuation_token": "x", "channel_status": status})
    standin.inject(faults.Answer(opened), when=lambda request: request.kind == "open_channel")
    snowsink.load(RECORDS, expect=Exit.CONFIG).names("INSERT")
    assert not of_kind(standin, "append_rows")


def test_a_scope_resumes_and_can_be_shown_and_reset(snowsink, db):
    by_id = {"input": {"position_field": "id"}}
    for records in (RECORDS[:2], RECORDS, RECORDS):
        snowsink.start(None, *SCOPE, config=by_id).wait(stdin=records)
    assert ids(db) == IDS
    position = ("position", *SCOPE, "--config", snowsink.configure(by_id, table="T"))
    assert "4" in snowsink.run(*position).stdout
    snowsink.run(*position, "--reset")
    snowsink.start(None, *SCOPE, config=by_id).wait(stdin=RECORDS[:1])
    assert ids(db) == [1, *IDS]


def test_a_scope_needs_its_table(snowsink):
    snowsink.load(RECORDS, *SCOPE, table=None, expect=Exit.CONFIG).names("--table")


def test_a_scope_refuses_more_files_than_its_token_holds(snowsink, standin, db):
    for number in range(200):
        snowsink.file(f"in/{number}.jsonl", [{"id": number}])
    outcome = snowsink.load(snowsink.directory / "in", *SCOPE, expect=Exit.CONFIG)
    outcome.names("ledger entries")
    assert ids(db) == []


def test_of_two_writers_the_one_that_commits_first_goes_on(snowsink, standin, db):
    source = snowsink.file("input.jsonl", RECORDS)
    order = standin.inject(faults.Hold(), when=is_append, at=2)
    first = snowsink.start(source, *SCOPE, config=IN_PAIRS)
    order.wait()
    snowsink.load(source, *SCOPE)
    order.release()
    first.wait(Exit.FENCED)
    assert ids(db) == IDS


def test_rows_that_were_skipped_behind_a_crash_are_reported_by_the_next_run(snowsink, standin, db):
    source = snowsink.file("input.jsonl", RECORDS)
    standin.inject(faults.ShortLoad(rows=1), when=is_append)
    order = standin.inject(faults.Hold(), when=lambda request: request.kind == "channel_status")
    running = snowsink.start(source, *SCOPE, config=IN_PAIRS)
    order.wait()
    running.process.kill()
    until(lambda: ids(db))
    end(standin, [order])
    assert "skipped 1 rows" in json.dumps(
        snowsink.load(source, *SCOPE).report["details"]["warnings"]
    )


# Only a statement can land after exit, and the first requests here are none.
@pytest.mark.parametrize("name", [*PASSING, "refusal", "outage", "no more replies"])
def test_after_trouble_at_any_request_a_scope_holds_each_row_once(snowsink, standin, db, name):
    source = snowsink.file("input.jsonl", RECORDS)
    run = partial(snowsink.load, source, *SCOPE, config=IN_PAIRS, expect=None)
    for outcome in runs_in_trouble(standin, name, run):
        if outcome.code != Exit.UNKNOWN:
            assert ids(db) == IDS[: 2 * outcome.report["commits"]], outcome
        snowsink.load(source, *SCOPE)
        assert ids(db) == IDS


def test_after_a_kill_at_any_request_a_scope_holds_each_row_once(snowsink, standin, db):
    source = snowsink.file("input.jsonl", RECORDS)
    for at in count(1):
        standin.reset()
        order = standin.inject(faults.Hold(after_work=True), at=at)
        running = snowsink.start(source, *SCOPE, config=IN_PAIRS)
        until(lambda: order.reached.is_set() or running.process.poll() is not None)  # noqa: B023
        running.process.kill()
        order.cancel()
        snowsink.load(source, *SCOPE)
        standin.settle()
        assert ids(db) == IDS
        if not order.reached.is_set():
            assert at > 8
            break
