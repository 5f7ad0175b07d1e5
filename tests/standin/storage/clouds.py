"""S3, Azure Blob Storage and GCS: single uploads, downloads and deletes."""

import hashlib
import re
import zlib
from base64 import b64encode
from collections.abc import Callable
from email.utils import formatdate

from standin.message import Refusal, Reply, Request
from standin.storage import external, sigv4
from standin.storage.locations import GCS_HOST
from standin.storage.store import Blob, Store

_S3_HOST = re.compile(r"(?:(.+)\.)?s3(?:\.[a-z0-9-]+)?\.amazonaws\.com")
_AZURE_HOST = re.compile(r"([a-z0-9]+)\.blob\.core\.windows\.net")
_METADATA = {"S3": "x-amz-meta-", "AZURE": "x-ms-meta-", "GCS": "x-goog-meta-"}


def address(request: Request) -> tuple[str, str, str] | None:
    """The cloud, bucket and key of a request to an object store."""
    first, _, rest = request.path[1:].partition("/")
    if s3 := _S3_HOST.fullmatch(request.host):
        return ("S3", s3[1], request.path[1:]) if s3[1] else ("S3", first, rest)
    if azure := _AZURE_HOST.fullmatch(request.host):
        return "AZURE", f"{azure[1]}/{first}", rest
    return ("GCS", first, rest) if request.host == GCS_HOST else None


def _refuse(status: int, code: str, message: str) -> Refusal:
    body = f"<?xml version='1.0'?><Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Refusal(Reply(status, body.encode(), {"Content-Type": "application/xml"}))


def _authorize(store: Store, request: Request, cloud: str, bucket: str, key: str) -> None:
    if cloud == "S3":
        try:
            credential = sigv4.verify(request, store.credentials)
        except sigv4.Invalid as invalid:
            raise _refuse(*invalid.args) from None
        expired = _refuse(400, "ExpiredToken", "The provided token has expired.")
    else:
        signature = request.query.get("sig" if cloud == "AZURE" else "X-Goog-Signature", "")
        if cloud == "AZURE":
            expired = _refuse(403, "AuthenticationFailed", "The signature is not valid.")
        elif signature:
            expired = _refuse(400, "ExpiredToken", "The signature is not valid.")
        else:
            expired = _refuse(401, "AuthenticationRequired", "The token is not valid.")
        by_key = external.by_shared_key if cloud == "AZURE" else external.by_signed_jwt
        found = store.by_token(signature or request.bearer) or by_key(request, store.credentials)
        if found is None:
            raise expired
        credential = found
    if credential.expired:
        raise expired
    if not credential.opens(bucket, key):
        raise _refuse(403, "AccessDenied", "Access Denied")


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _check_upload(request: Request, cloud: str) -> None:
    headers, body = request.headers, request.body
    if "content-length" not in headers:
        raise _refuse(411, "MissingContentLength", "You must provide the Content-Length header.")
    if cloud == "AZURE" and headers.get("x-ms-blob-type") != "BlockBlob":
        raise _refuse(400, "MissingRequiredHeader", "x-ms-blob-type is missing.")
    if {"uploadId", "comp"} & set(request.query):
        raise _refuse(501, "NotImplemented", "The stand-in takes no upload in parts.")
    sums: dict[str, Callable[[], str]] = {
        "content-md5": lambda: _base64(hashlib.md5(body).digest())
    }
    if cloud == "S3":
        sums["x-amz-checksum-crc32"] = lambda: _base64(zlib.crc32(body).to_bytes(4))
        sums["x-amz-checksum-sha256"] = lambda: _base64(hashlib.sha256(body).digest())
    for name, actual in sums.items():
        if name in headers and headers[name] != actual():
            code = "Md5Mismatch" if cloud == "AZURE" else "BadDigest"
            raise _refuse(400, code, f"The {name} you specified did not match what we received.")
    declared = headers.get("x-amz-content-sha256", sigv4.UNSIGNED)
    if declared != sigv4.UNSIGNED and declared != hashlib.sha256(body).hexdigest():
        raise _refuse(400, "XAmzContentSHA256Mismatch", "The content's hash does not match.")


def _describe(cloud: str, blob: Blob) -> dict[str, str]:
    md5 = _base64(bytes.fromhex(blob.etag))
    return {
        "ETag": f'"{blob.etag}"',
        "Last-Modified": formatdate(blob.modified, usegmt=True),
        **{"S3": {}, "AZURE": {"Content-MD5": md5}, "GCS": {"x-goog-hash": f"md5={md5}"}}[cloud],
    }


def serve(store: Store, request: Request, cloud: str, bucket: str, key: str) -> Reply:
    if not key:
        raise _refuse(403, "AccessDenied", "Access Denied")
    _authorize(store, request, cloud, bucket, key)
    prefix = _METADATA[cloud]
    held = store.blobs.get((cloud, bucket, key))
    if request.method == "PUT":
        _check_upload(request, cloud)
        fresh_only = request.headers.get("if-none-match") == "*"
        if held and (fresh_only or request.headers.get("x-goog-if-generation-match") == "0"):
            if cloud == "AZURE":
                raise _refuse(409, "BlobAlreadyExists", "The specified blob already exists.")
            raise _refuse(412, "PreconditionFailed", "The object exists.")
        named = {
            k.removeprefix(prefix): v for k, v in request.headers.items() if k.startswith(prefix)
        }
        blob = Blob(request.body, named)
        store.put(cloud, bucket, key, blob)
        return Reply(201 if cloud == "AZURE" else 200, headers=_describe(cloud, blob))
    if request.method == "DELETE" and (held or cloud == "S3"):
        store.delete(cloud, bucket, key)
        return Reply(202 if cloud == "AZURE" else 204)
    if held is None:
        raise _refuse(404, "BlobNotFound" if cloud == "AZURE" else "NoSuchKey", "No such object.")
    if request.method not in ("GET", "HEAD"):
        raise _refuse(405, "MethodNotAllowed", "The method is not allowed.")
    metadata = {prefix + name: value for name, value in held.metadata.items()}
    return Reply(200, held.data, _describe(cloud, held) | metadata)
