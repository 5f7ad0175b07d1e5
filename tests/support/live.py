"""Runs the tests' own SQL on an account, over the SQL API."""

import base64
import hashlib
import json
import time
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import jwt
import requests
from cryptography.hazmat.primitives import serialization

from standin import JSON_NULL, SqlError, Time, Timestamp
from support.database import Row
from support.waiting import until

CONTEXT = ("role", "warehouse", "database", "schema")
POLL_SECONDS = 0.2
# Snowpipe can take minutes over a file.
PATIENCE_SECONDS = 300

T = TypeVar("T")


def eventually(look: Callable[[], T], holds: Callable[[T], object] = bool) -> T:
    """As `until`, at a pace that suits an account."""
    return until(look, holds, PATIENCE_SECONDS, growth=2)


def value(text: str | None, column: dict[str, Any]) -> Any:
    kind = column["type"].lower()
    if text is None or kind == "text":
        return text
    match kind:
        case "fixed":
            return Decimal(text) if column["scale"] else int(text)
        case "real":
            return float(text)
        case "boolean":
            return text.lower() in ("true", "1")
        case "binary":
            return bytes.fromhex(text)
        case "date":
            return date(1970, 1, 1) + timedelta(days=int(text))
        case "time":
            return Time(nanos(text))
        case "timestamp_tz":
            seconds, offset = text.split()
            return Timestamp(nanos(seconds), int(offset) - 1440)
        case "timestamp_ltz":
            return Timestamp(nanos(text), 0)
        case "timestamp_ntz":
            return Timestamp(nanos(text), None)
    parsed = json.loads(text, parse_float=Decimal)
    return JSON_NULL if parsed is None else parsed


def nanos(seconds: str) -> int:
    return int(Decimal(seconds).scaleb(9))


def transaction(body: str, before: str = "") -> str:
    """A block shaped like a commit's, with a variable `loaded` and an exception `stale`."""
    block = (
        f"DECLARE loaded INTEGER; stale EXCEPTION (-20001, 'moved'); BEGIN {before}"
        f" BEGIN TRANSACTION; {body} COMMIT; EXCEPTION WHEN OTHER THEN ROLLBACK; RAISE; END"
    )
    return "EXECUTE IMMEDIATE '" + block.replace("\\", "\\\\").replace("'", "''") + "'"


class LiveAccount:
    """Takes a config with literal values, and with a key pair or a token as its login."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.sink = config["sink"]
        self.url = self.sink.get(
            "endpoint", f"https://{self.sink['account']}.snowflakecomputing.com"
        )
        self.ca_file = config.get("network", {}).get("ca_file", True)
        self.addresses = config.get("network", {}).get("resolve", {})

    @cached_property
    def key(self) -> Any:
        login = self.sink["auth"]["config"]
        pem = login.get("private_key_pem") or Path(login["private_key_file"]).read_text()
        passphrase = login.get("private_key_pass", "").encode() or None
        return serialization.load_pem_private_key(pem.encode(), passphrase)

    def token(self) -> str:
        login = self.sink["auth"]["config"]
        if "token" in login:
            return str(login["token"])
        public = self.key.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        fingerprint = base64.b64encode(hashlib.sha256(public).digest()).decode()
        user = f"{self.sink['account'].split('.')[0]}.{login['user']}".upper()
        now = int(time.time())
        claims = {"iss": f"{user}.SHA256:{fingerprint}", "sub": user, "iat": now, "exp": now + 3000}
        return jwt.encode(claims, jwt.Key.load(self.key, "RS256"))

    def send(self, method: str, url: str, headers: dict[str, str], **options: Any) -> Any:
        """Heeds the config's `network`, as snowsink does."""
        parts = urlsplit(url)
        if address := self.addresses.get(parts.netloc):
            url, headers = parts._replace(netloc=address).geturl(), headers | {"Host": parts.netloc}
        return requests.request(
            method, url, headers=headers, verify=self.ca_file, timeout=120, **options
        )

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Waits for the statement's result."""
        url = f"{self.url}/api/v2/statements{path}"
        reply = self.send("POST" if body else "GET", url, self.headers, json=body)
        if reply.status_code in (408, 422):
            raise SqlError(reply.json()["code"], reply.json()["message"])
        reply.raise_for_status()
        if reply.status_code == 202:
            time.sleep(POLL_SECONDS)
            return self.call(f"/{reply.json()['statementHandle']}")
        return reply.json()

    @property
    def headers(self) -> dict[str, str]:
        """Signed anew each time, since a test may outlast a JWT."""
        return {"Authorization": f"Bearer {self.token()}", "Accept": "application/json"}

    def body(self, statement: str) -> dict[str, Any]:
        names = {key: self.sink[key] for key in CONTEXT if key in self.sink}
        body = {key: name[1:-1] if name[0] == '"' else name.upper() for key, name in names.items()}
        return body | {"statement": statement, "parameters": {"timezone": "UTC"}}

    def submit(self, statement: str, query: str = "", **fields: Any) -> Any:
        return self.call(query, self.body(statement) | fields)

    def table(self, statement: str) -> tuple[list[str], list[Row]]:
        result = self.submit(statement)
        columns, rows = result["resultSetMetaData"]["rowType"], result["data"]
        for partition in range(1, len(result["resultSetMetaData"].get("partitionInfo", []))):
            rows += self.call(f"/{result['statementHandle']}?partition={partition}")["data"]
        return [each["name"] for each in columns], [tuple(map(value, row, columns)) for row in rows]

    def sql(self, statement: str) -> list[Row]:
        return self.table(statement)[1]

    def records(self, statement: str) -> list[dict[str, Any]]:
        names, rows = self.table(statement)
        return [dict(zip(names, row, strict=True)) for row in rows]
