"""Logs each request, and answers it through the faults that were ordered for it."""

import threading
from collections.abc import Callable
from email.utils import formatdate
from functools import partial

from standin.faults import Hit, Order
from standin.message import Refusal, Reply, Request
from standin.web.jobs import Handling
from standin.web.routes import route
from standin.web.service import Service


class Front:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.requests: list[Request] = []
        self.orders: list[Order] = []
        self.in_flight = 0
        self._lock = threading.Lock()

    def answer(self, request: Request) -> Reply:
        handler = route(self.service, request)
        handling = Handling()

        def answer() -> Reply:
            try:
                return handler(handling)
            except Refusal as refusal:
                return refusal.reply

        work: Callable[[], Reply] = answer
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            claimed = [order for order in self.orders if order.claims(request)]
        for order in reversed(claimed):
            work = partial(order.fault.apply, Hit(order, self.service, request, handling, work))
            if not order.fault.announces_itself():
                order.reached.set()
        try:
            reply = work()
        finally:
            with self._lock:
                self.in_flight -= 1
        reply.headers.setdefault("Date", formatdate(self.service.logins.now(), usegmt=True))
        return reply

    def close(self) -> None:
        self.service.closed.set()
        for job in list(self.service.jobs.by_id.values()):
            job.handling.control.cancelled.set()
        for order in self.orders:
            order.cancel()
