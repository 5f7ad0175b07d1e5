"""A block can be cancelled just after its COMMIT, and is then reported as failed."""

import pytest

from standin import faults
from standin.message import Reply
from support import Exit

CANCELLED = {"code": "000604", "sqlState": "57014", "message": "SQL execution canceled"}


class CancelledTooLate(faults.Fault):
    def apply(self, hit):
        hit.work()
        return Reply.json(CANCELLED, 422)


@pytest.fixture(autouse=True)
def cancel_the_block(standin):
    standin.inject(CancelledTooLate(), when=lambda request: "EXECUTE IMMEDIATE" in request.sql)


def test_without_a_scope_the_outcome_is_unknown(snowsink, db):
    snowsink.load([{"id": 1}], mode="replace", expect=Exit.UNKNOWN)
    assert db.select() == [(1,)]


def test_under_a_scope_the_watermark_tells(snowsink, db):
    assert snowsink.load([{"id": 1}], "--scope", "s").counts() == (1, 1, 0)
    assert db.select() == [(1,)]
