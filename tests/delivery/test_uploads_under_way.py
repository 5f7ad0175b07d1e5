"""Loads that are large enough to upload files before their input has ended."""

import signal
import time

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


def test_a_page_whose_upload_needs_a_new_token_is_loaded_once(snowsink, standin, db):
    order = standin.inject(faults.Expire("token"), when=lambda request: request.kind == "login")
    with IdentityServer(standin.issue_token) as identity:
        snowsink.config["auth"] = {"idp": identity.provider()}
        snowsink.config["sink"]["auth"] = {"ref": "idp"}
        snowsink.load(pages(5), "--workers", 1)
    assert (order.hits, len(identity.forms), len(standin.uploads)) == (1, 2, 2)
    assert db.values("ID") == list(range(5 * PAGE_ROWS))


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
