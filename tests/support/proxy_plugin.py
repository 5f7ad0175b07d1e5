"""A plugin for proxy.py: every host is the stand-in, and whatever passes is noted in a file."""

import os
import re

from proxy.http.parser import HttpParser
from proxy.http.proxy import HttpProxyBasePlugin


class ToStandIn(HttpProxyBasePlugin):
    def resolve_dns(self, host: str, port: int) -> tuple[str, None]:
        return "127.0.0.1", None

    def before_upstream_connection(self, request: HttpParser) -> HttpParser:
        request.port = int(os.environ["STANDIN_PORT"])
        return request

    def handle_client_request(self, request: HttpParser) -> HttpParser:
        host = re.sub(rb":\d+$", b"", request.header(b"host"))
        with open(os.environ["PROXY_LOG"], "ab") as log:
            log.write(b"%s %s\n" % (request.method, host))
        return request
