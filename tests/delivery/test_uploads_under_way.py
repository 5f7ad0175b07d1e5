"""Loads that are large enough to upload files before their input has ended."""

import signal
import time
from decimal import Decimal

import pytest

from standin import faults
from support import Exit, jsonl
from support.identity import IdentityServer
from support.trouble import leftovers
from support.waiting import until

PAGE_ROWS = 1000


def pages(count):
    """Each is about a page of input, and a writer's first file is due after three."""
    return [{"id": n, "v": f"{n:01000}"} for n in range(count * PAGE_ROWS)]


def is_upload(request):
    return request.kind == "upload"


def is_login(request):
    return request.kind == "login"


def test_a_writer_logs_in_before_its_first_file_and_ends_that_login_unused(snowsink, standin, db):
    snowsink.load(jsonl(pages(2)) + "{broken\n", "--workers", 1, expect=Exit.BAD_DATA)
    logins = [request.kind for request in standin.requests if request.kind.startswith("log")]
    assert (logins, standin.uploads, db.tables()) == (["login", "logout"], [], [])


@pytest.mark.parametrize("fault", [faults.Status(401), faults.Status(503), faults.Cut()], ids=repr)
def test_a_login_that_fails_before_it_is_needed_is_made_again(snowsink, standin, db, fault):
    order = standin.inject(fault, when=is_login)
    snowsink.load(pages(5), "--workers", 1)
    assert order.hits == 1
    assert db.values("ID") == list(range(5 * PAGE_ROWS))


def test_a_login_that_is_stuck_does_not_hold_up_an_interrupt(snowsink, standin, db):
    login = standin.inject(faults.Hold(), when=is_login, times=None)
    running = snowsink.start(pages(5), "--workers", 1)
    login.wait()
    running.process.send_signal(signal.SIGINT)
    running.wait(Exit.INTERRUPTED)
    assert db.tables() == []


def test_a_page_whose_upload_needs_a_new_token_is_loaded_once(snowsink, standin, db):
    standin.inject(faults.Cut(), when=is_login)
    order = standin.inject(faults.Expire("token"), at=2, when=is_login)
    with IdentityServer(standin.issue_token) as identity:
        snowsink.config["auth"] = {"idp": identity.provider()}
        snowsink.config["sink"]["auth"] = {"ref": "idp"}
        snowsink.load(pages(5), "--workers", 1)
    assert (order.hits, len(identity.forms), len(standin.uploads)) == (1, 2, 2)
    assert db.values("ID") == list(range(5 * PAGE_ROWS))


def test_a_rejected_record_leaves_no_trace_in_its_writers_next_file(snowsink, standin, db):
    first = [record | {"n": 1} for record in pages(3)]
    later = [{"id": 10**6 + n, "n": Decimal("2.5") if n % 7 < 2 else n} for n in range(100)]
    snowsink.load(
        snowsink.file("a.jsonl", jsonl(first[:2000]) + '{"id": 0, "n": 1.5, "x":}\n'),
        snowsink.file("b.jsonl", jsonl(first[2000:] + pages(4)[3000:3300])),
        snowsink.file("c.jsonl", jsonl(later)),
        *("--workers", 1, "--dead-letters", snowsink.file("letters.jsonl", "")),
    )
    assert len(standin.uploads) == 2
    assert db.select("ID, N")[-100:] == [(record["id"], record["n"]) for record in later]


def test_a_file_on_its_way_when_another_page_fails_is_removed(snowsink, standin, db):
    bad_page = standin.inject(faults.Hold(), when=lambda request: '"BAD"' in request.sql)
    upload = standin.inject(faults.Hold(), when=is_upload)
    bad, good = (
        snowsink.file("bad.jsonl", '{"id": 1}\n{broken\n'),
        snowsink.file("good.jsonl", pages(2)),
    )
    running = snowsink.start(
        bad, good, "--workers", 2, "--set", "input.page_bytes=100000", table=None
    )
    upload.wait()
    bad_page.release()
    time.sleep(0.5)
    upload.release()
    running.wait(Exit.BAD_DATA)
    assert standin.uploads
    assert (db.tables(), leftovers(standin)) == ([], [])


def test_a_writer_reads_on_while_its_file_travels(snowsink, standin, db):
    first = standin.inject(faults.Hold(), when=is_upload)
    running = snowsink.start(pages(5), "--workers", 1)
    first.wait()
    until(lambda: standin.uploads)
    assert db.tables() == []
    first.release()
    running.wait(Exit.OK)
    assert db.values("ID") == list(range(5 * PAGE_ROWS))


@pytest.mark.parametrize("nth", [1, 2, 3])
@pytest.mark.parametrize(
    "fault",
    [
        faults.Status(503),
        faults.Cut(),
        faults.LoseReply(),
        faults.Expire("stage"),
        faults.CorruptUpload(),
    ],
    ids=repr,
)
def test_a_file_that_fails_behind_its_writer_is_sent_again(snowsink, standin, db, fault, nth):
    order = standin.inject(fault, at=nth, when=is_upload)
    snowsink.load(pages(15), "--workers", 1)
    assert order.hits == 1
    assert db.sql("SELECT COUNT(*), COUNT(DISTINCT ID) FROM T") == [(15 * PAGE_ROWS,) * 2]
    assert leftovers(standin) == []


@pytest.mark.parametrize("nth", [1, 2, 3])
def test_a_file_that_is_refused_behind_its_writer_fails_the_load(snowsink, standin, db, nth):
    standin.inject(faults.Status(400), at=nth, when=is_upload)
    snowsink.load(pages(15), "--workers", 1, expect=Exit.FAILED).names("uploading", "400")
    assert (db.tables(), leftovers(standin)) == ([], [])


def test_a_writer_that_meets_a_bad_record_sees_its_file_out(snowsink, standin, db):
    upload = standin.inject(faults.Hold(), when=is_upload)
    running = snowsink.start(jsonl(pages(5)) + "{broken\n", "--workers", 1)
    upload.wait()
    time.sleep(0.5)
    upload.release()
    running.wait(Exit.BAD_DATA)
    standin.settle()
    assert standin.uploads
    assert (db.tables(), leftovers(standin)) == ([], [])


@pytest.mark.parametrize("tables", [1, 2])
def test_files_that_are_stuck_do_not_hold_up_an_interrupt(snowsink, standin, db, tables):
    uploads = standin.inject(faults.Hold(), when=is_upload, times=None)
    files = [snowsink.file(f"{nth}/t{nth % tables}.jsonl", pages(3)) for nth in (0, 1)]
    running = snowsink.start(*files, "--workers", 1, table=None)
    until(lambda: uploads.hits == 2)
    running.process.send_signal(signal.SIGINT)
    running.wait(Exit.INTERRUPTED)
    assert db.tables() == []
