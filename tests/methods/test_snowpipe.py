"""`method: files`, with a pipe."""

import json
from functools import partial
from itertools import count

import pytest

from standin import faults
from standin.message import Reply
from support import Exit
from support.trouble import LASTING, PASSING, end, runs_in_trouble
from support.waiting import until

RECORDS = [{"id": 1}, {"id": 2}, {"id": 3}]
EACH_ALONE = {"batching": {"count": 1}}


def make_pipe(db, name="P", table="T"):
    db.sql(f"CREATE TABLE {table} (ID NUMBER)")
    db.sql("CREATE STAGE IF NOT EXISTS S")
    copy = f"COPY INTO {table} FROM (SELECT $1:id FROM @S) FILE_FORMAT = (TYPE = JSON)"
    db.sql(f"CREATE PIPE {name} AS {copy}")


@pytest.fixture(autouse=True)
def pipe(snowsink, standin, db):
    make_pipe(db)
    snowsink.config["sink"] |= {"method": "files", "stage": "@S", "snowpipe": "P"}


def ids(db, table="T"):
    return [row[0] for row in db.select("ID", table)]


def notified(standin):
    notices = [json.loads(each.body) for each in standin.requests if each.kind == "insert_files"]
    return [file["path"] for notice in notices for file in notice["files"]]


@pytest.mark.parametrize("auth", ["key_pair", "workload_identity"])
def test_a_finite_load_waits_for_its_pipe(snowsink, standin, db, auth):
    snowsink.config["sink"]["auth"] = standin.config(auth=auth)["sink"]["auth"]
    standin.settings.pipe_delay = 0.5
    report = snowsink.load(RECORDS, table=None, path="a b", config=EACH_ALONE).report
    assert (report["details"]["queued"], report["details"]["loaded_by_pipe"]) == (3, 3)
    assert sorted(notified(standin)) == [file.path for file in standin.staged_files()]
    assert ids(db) == [1, 2, 3]


def test_files_that_differ_only_in_their_pipe_stay_apart(snowsink, standin, db):
    make_pipe(db, "Q", "U")
    records = [{"id": 1, "pipe": "p"}, {"id": 2, "pipe": "q"}]
    snowsink.load(records, table=None, snowpipe="${! .pipe }", request_id="mine")
    assert (ids(db), ids(db, "U")) == ([1], [2])
    notices = [each for each in standin.requests if each.kind == "insert_files"]
    assert [notice.query["requestId"] for notice in notices] == ["mine", "mine"]


def test_a_message_that_is_not_json_fails_alone(snowsink, db):
    lines = '{"id": 1}\nnot json\n{"id": 3}\n'
    snowsink.refuse(lines, "--format", "lines", table=None).names("only JSON", line=2)
    assert ids(db) == []
    outcome = snowsink.load(lines, "--format", "lines", "--dead-letters", "dead", table=None)
    assert (outcome.counts(), ids(db)) == ((3, 2, 1), [1, 3])


def test_a_file_that_does_not_load_fails_the_run_by_name(snowsink, standin):
    outcome = snowsink.load([{"id": "x"}], table=None, expect=Exit.FAILED)
    outcome.names(*notified(standin), "LOAD_FAILED")
    assert (outcome.report["loaded"], outcome.report["details"]["queued"]) == (0, 1)


def test_an_endless_run_notices_a_file_that_did_not_load(snowsink, standin):
    running = snowsink.start(None, "--follow", table=None, config=EACH_ALONE, max_in_flight=1)
    for sent in count(1):
        running.send([{"id": "x" if sent == 1 else sent}])
        until(lambda: running.process.poll() is not None or len(notified(standin)) == sent)  # noqa: B023
        if running.process.poll() is not None:
            break
        assert sent < 10_000
        standin.settle()
    running.wait(Exit.FAILED).names(notified(standin)[0])


def test_a_silent_pipe_leaves_the_outcome_unknown(snowsink, standin):
    nothing = faults.Answer(Reply.json({"files": [], "completeResult": True}))
    standin.inject(nothing, when=lambda each: each.kind == "insert_report", times=None)
    outcome = snowsink.load(RECORDS, table=None, poll_timeout=1, expect=Exit.UNKNOWN)
    outcome.names(*notified(standin), "paused")


def test_events_that_a_report_missed_are_found_in_the_history(snowsink, standin, db):
    gap = Reply.json({"files": [], "completeResult": False, "nextBeginMark": "0"})
    standin.settings.pipe_delay = 0
    standin.inject(faults.Answer(gap), when=lambda each: each.kind == "insert_report", times=None)
    assert snowsink.load(RECORDS, table=None, poll_timeout=90).report["loaded"] == 3


def test_a_missing_pipe_is_named_with_the_file_that_stays(snowsink, standin):
    outcome = snowsink.load(RECORDS, table=None, snowpipe="nothing", expect=Exit.CONFIG)
    outcome.names("DB.PUBLIC.NOTHING", standin.staged_files()[0].path)


@pytest.mark.parametrize(
    ("auth", "stage", "words"),
    [
        ("key_pair", "@~", "cannot read the user stage"),
        ("key_pair", None, "cannot read the user stage"),
        ("password", "@S", "only a key pair"),
        ("pat", "@S", "only a key pair"),
        ("oauth", "@S", "only a key pair"),
    ],
)
def test_validate_refuses_what_a_pipe_cannot_use(snowsink, standin, auth, stage, words):
    snowsink.config["sink"]["auth"] = standin.config(auth=auth)["sink"]["auth"]
    config = snowsink.configure(stage=stage)
    assert words in snowsink.run("validate", "--config", config, expect=Exit.CONFIG).stderr


@pytest.mark.parametrize("name", PASSING | LASTING)
def test_each_row_is_loaded_or_its_file_is_named(snowsink, standin, db, name):
    run = partial(snowsink.load, RECORDS, table=None, expect=None)
    for outcome in runs_in_trouble(standin, name, run, lambda: make_pipe(db)):
        if outcome.code != Exit.OK:
            outcome.names(*(file.path for file in standin.staged_files()))
        allowed = {Exit.OK: [[1, 2, 3]], Exit.UNKNOWN: [[], [1, 2, 3]]}.get(outcome.code, [[]])
        assert ids(db) in allowed, outcome


def test_a_rerun_after_a_kill_at_any_request_loads_each_row_at_least_once(snowsink, standin, db):
    for at in range(1, 6):
        standin.reset()
        make_pipe(db)
        order = standin.inject(faults.Hold(after_work=True), at=at)
        running = snowsink.start(RECORDS, table=None)
        order.wait()
        running.process.kill()
        end(standin, [order])
        snowsink.load(RECORDS, table=None)
        assert ids(db) in ([1, 2, 3], [1, 1, 2, 2, 3, 3])
