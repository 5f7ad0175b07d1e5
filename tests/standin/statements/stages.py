"""Stage references, and PUT, GET, LIST and REMOVE."""

import posixpath
import re
from dataclasses import dataclass
from email.utils import formatdate
from typing import Any

from standin import errors
from standin.account.objects import Securable, Stage, Table
from standin.account.run import Run
from standin.account.session import Session
from standin.storage import encryption, locations
from standin.storage.store import Blob
from standin.tokens import Tokens, parse_name
from standin.values.result import Result
from standin.values.types import INTEGER

_REFERENCE = re.compile(r'@((?:"[^"]*"|[^/"])+)/?(.*)', re.DOTALL)
_TABLE_STAGE = re.compile(r'((?:"[^"]*"|[^%"])*)%(.*)', re.DOTALL)
_URL = re.compile(r"(s3|gcs)://([^/]+)/?(.*)|azure://([^./]+)\.[^/]+/([^/]+)/?(.*)")


@dataclass
class Place:
    """A stage, and a prefix within it."""

    stage: Stage
    path: str

    def files(self, session: Session, pattern: str | None = None) -> dict[str, Blob]:
        """By their path within the stage."""
        stage = self.stage
        found = session.account.store.list(stage.cloud, stage.bucket, stage.prefix + self.path)
        files = {key.removeprefix(stage.prefix): blob for key, blob in found.items()}
        return {
            p: b for p, b in files.items() if not pattern or re.fullmatch(pattern, self.show(p))
        }

    def show(self, path: str) -> str:
        """A file's name as LIST and COPY give it."""
        if self.stage.url:
            return posixpath.join(self.stage.url, path)
        return path if self.stage.name[0] in "~%" else f"{self.stage.name.lower()}/{path}"


def locate(session: Session, reference: str, privilege: str) -> Place:
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise errors.compilation("001011", f"invalid stage reference '{reference}'")
    name, path = match.groups()
    fold = session.parameter("QUOTED_IDENTIFIERS_IGNORE_CASE")
    owner: Securable
    if name == "~":
        owner, stage = session.user, session.account.internal_stage(("~",), "users")
    elif of_table := _TABLE_STAGE.fullmatch(name):
        owner = session.find(Table, parse_name("".join(of_table.groups()), fold), "OWNERSHIP")
        stage = session.account.internal_stage((*owner.path[:2], f"%{owner.name}"), "tables")
    else:
        stage = session.find(Stage, parse_name(name, fold))
        session.require("USAGE" if stage.url else privilege, stage)
        return Place(stage, path)
    return Place(session.account.implicit_stages.setdefault(owner, stage), path)


def read_place(session: Session, tokens: Tokens, privilege: str) -> Place:
    return locate(session, tokens.take("stage", "string").value, privilege)


def define(stage: Stage) -> None:
    """Applies the options of CREATE STAGE."""
    method = str(stage.options.get("ENCRYPTION", {}).get("TYPE", "SNOWFLAKE_FULL")).upper()
    stage.client_encrypted = method == "SNOWFLAKE_FULL" and not stage.url
    if not stage.url:
        if method not in ("SNOWFLAKE_FULL", "SNOWFLAKE_SSE"):
            raise errors.compilation("001008", f"invalid value [{method}] for parameter 'TYPE'")
    elif match := _URL.fullmatch(stage.url):
        scheme, bucket, prefix, account, container, blobs = match.groups()
        stage.cloud = (scheme or "azure").upper()
        stage.bucket = bucket or f"{account}/{container}"
        stage.prefix = posixpath.join(prefix or blobs or "", "")
    else:
        raise errors.compilation("001011", f"invalid URL prefix found in: '{stage.url}'")


def _transfer(run: Run, place: Place, command: str, names: list[str], directory: str) -> Result:
    account, stage = run.session.account, place.stage
    if stage.url:
        message = "GET and PUT commands are not supported with external stage"
        raise errors.SqlError("091003", message, "22000")
    prefix = stage.prefix + directory
    result = Result.status()
    result.transfer = {
        "command": command,
        "src_locations": names,
        "parallel": 4,
        "threshold": 209_715_200,
        "stageInfo": locations.stage_info(
            account.store, stage, prefix, posixpath.basename(names[0]) if names else ""
        ),
    }
    return result


def put(run: Run, tokens: Tokens) -> Result:
    tokens.expect("PUT")
    source = tokens.take("url", "string").value
    place = read_place(run.session, tokens, "WRITE")
    options = tokens.options({"AUTO_COMPRESS", "SOURCE_COMPRESSION", "OVERWRITE", "PARALLEL"})
    tokens.finish()
    if not source.startswith("file://"):
        raise errors.compilation("001011", f"invalid URL prefix found in: '{source}'")
    result = _transfer(run, place, "UPLOAD", [source[7:]], posixpath.join(place.path, ""))
    bits = run.session.parameter("CLIENT_ENCRYPTION_KEY_SIZE")
    material = encryption.material(place.stage.secret, run.statement.query_id, bits)
    assert result.transfer
    result.transfer |= {
        "autoCompress": options.get("AUTO_COMPRESS", True),
        "overwrite": options.get("OVERWRITE", False),
        "sourceCompression": options.get("SOURCE_COMPRESSION", "auto_detect").lower(),
        "encryptionMaterial": material if place.stage.client_encrypted else None,
    }
    return result


def get(run: Run, tokens: Tokens) -> Result:
    tokens.expect("GET")
    place = read_place(run.session, tokens, "READ")
    directory = tokens.take("url", "string").value.removeprefix("file://")
    files = place.files(run.session, tokens.options({"PATTERN", "PARALLEL"}).get("PATTERN"))
    tokens.finish()
    stage, store = place.stage, run.session.account.store
    materials: list[Any] = [encryption.material_of(stage.secret, blob) for blob in files.values()]
    result = _transfer(run, place, "DOWNLOAD", list(files), "")
    assert result.transfer
    result.transfer |= {
        "localLocation": directory,
        "encryptionMaterial": materials,
        "presignedUrls": [locations.presigned(store, stage, stage.prefix + p) for p in files],
    }
    return result


def _matching(run: Run, tokens: Tokens, privilege: str) -> tuple[Place, dict[str, Blob]]:
    tokens.take()
    place = read_place(run.session, tokens, privilege)
    pattern = tokens.options({"PATTERN"}).get("PATTERN")
    tokens.finish()
    return place, place.files(run.session, pattern)


def list_files(run: Run, tokens: Tokens) -> Result:
    place, files = _matching(run, tokens, "READ")
    rows = (
        {
            "name": place.show(path),
            "size": len(blob.data),
            "md5": blob.etag,
            "last_modified": formatdate(blob.modified, usegmt=True).replace(", 0", ", "),
        }
        for path, blob in files.items()
    )
    return Result.listing("name size md5 last_modified", rows, size=INTEGER)


def delete(session: Session, stage: Stage, path: str) -> None:
    session.account.store.delete(stage.cloud, stage.bucket, stage.prefix + path)


def remove(run: Run, tokens: Tokens) -> Result:
    place, files = _matching(run, tokens, "WRITE")
    for path in files:
        delete(run.session, place.stage, path)
    return Result.listing(
        "name result", ({"name": place.show(p), "result": "removed"} for p in files)
    )
