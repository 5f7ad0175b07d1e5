from concurrent.futures import ThreadPoolExecutor

import pytest

from support.server import Server
from support.waiting import until


@pytest.fixture
def pool():
    threads = ThreadPoolExecutor(32)
    yield threads
    threads.shutdown(wait=False)


@pytest.fixture
def server(standin, db, tmp_path):
    """Not yet started, and with no tenants."""
    server = Server(tmp_path, standin.config("pat"))
    yield server
    server.kill()


@pytest.fixture
def queue_up(server, pool):
    """Posts in the background, and returns once the tenant holds one more request."""

    def post(tenant, data, key=None):
        before = server.metric("queued_requests")[tenant]
        reply = pool.submit(server.post, tenant, data, key)
        until(lambda: reply.done() or server.metric("queued_requests")[tenant] > before)
        return reply

    return post
