"""An OAuth 2.0 server on loopback, which issues the stand-in's tokens."""

import json
import secrets
import threading
from base64 import b64decode
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl

CLIENT_ID = "client+id="
CLIENT_SECRET = "marked/client+secret"


class IdentityServer(HTTPServer):
    """A refresh token works once, and each answer to one holds the next."""

    def __init__(self, issue: Callable[[], str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issue = issue
        self.url = f"http://127.0.0.1:{self.server_port}/token"
        self.refresh_token = "marked-refresh-token"
        self.expires_in: int | str = 3600
        # Statuses to answer with, in turn, before any token. None gives a token.
        self.failures: list[int | None] = []
        self.forms: list[dict[str, str]] = []
        self.secrets = [CLIENT_SECRET, self.refresh_token]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def provider(self, kind: str = "oauth2", **settings: Any) -> dict[str, Any]:
        client = {"token_url": self.url, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        return {"type": kind, "config": client | settings}

    def answer(self, form: dict[str, str], basic: str) -> tuple[int, dict[str, Any]]:
        self.forms.append(form)
        echo = {"error_description": f"you sent {form} and {basic}"}
        if self.failures and (status := self.failures.pop(0)):
            return status, echo
        client = basic or f"{form.get('client_id')}:{form.get('client_secret')}"
        if client != f"{CLIENT_ID}:{CLIENT_SECRET}":
            return 401, {"error": "invalid_client"} | echo
        tokens = {"access_token": self.issue()}
        if form["grant_type"] != "client_credentials":
            if (form["grant_type"], form["refresh_token"]) != ("refresh_token", self.refresh_token):
                return 400, {"error": "invalid_grant"} | echo
            tokens["refresh_token"] = self.refresh_token = secrets.token_urlsafe()
        self.secrets += tokens.values()
        return 200, {"token_type": "Bearer", "expires_in": self.expires_in, **tokens}


class _Handler(BaseHTTPRequestHandler):
    server: IdentityServer

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        basic = b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        status, reply = self.server.answer(form, basic)
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())
