"""One loopback port for every host: TLS, plain HTTP, or a CONNECT tunnel to itself."""

import contextlib
import socket
import ssl
import threading
import traceback
from collections.abc import Callable
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from standin.message import Hangup, Reply, Request

_TLS_HANDSHAKE = b"\x16"


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext, answer: Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.tls = tls
        self.answer = answer
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_bind(self) -> None:
        # The inherited method looks up the machine's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        # Clients are killed on purpose here, at any point of a request.
        with contextlib.suppress(OSError, Hangup):
            self._secure()
            super().handle()

    def finish(self) -> None:
        super().finish()
        self.request.close()

    def _secure(self) -> None:
        if self.request.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
            super().finish()
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
            self.setup()

    def do_CONNECT(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        self._secure()
        self.close_connection = False

    def _read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise Hangup
        return data

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self._read(size + 2)[:-2])
        self._read(2)
        return b"".join(chunks)

    def _exchange(self) -> None:
        url = urlsplit(self.path)
        request = Request(
            method=self.command,
            host=self.headers.get("Host", "").partition(":")[0].lower(),
            target=self.path,
            path=unquote(url.path),
            query=dict(parse_qsl(url.query, keep_blank_values=True)),
            headers={name.lower(): value for name, value in self.headers.items()},
            body=self._body(),
            secure=isinstance(self.request, ssl.SSLSocket),
        )
        try:
            reply = self.server.answer(request)
        except Hangup:
            raise
        except Exception as error:
            traceback.print_exc()
            reply = Reply.error(400, "000603", f"The stand-in could not handle this: {error!r}")
        request.status = reply.status
        self.send_response_only(reply.status)
        usual = {"Date": formatdate(usegmt=True), "Content-Length": str(len(reply.body))}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _exchange
