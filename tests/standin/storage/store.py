"""Objects in buckets, and the credentials that open them."""

import hashlib
import secrets
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

INTERNAL_BUCKET = "sfc-stage"
AZURE_ACCOUNT = "sfcstage"
REGION = "us-west-2"


@dataclass
class Blob:
    data: bytes
    # Without the cloud's prefix for metadata headers.
    metadata: dict[str, str]
    modified: float = field(default_factory=time.time)
    # Put there by a test, in the clear.
    planted: bool = False

    @cached_property
    def etag(self) -> str:
        return hashlib.md5(self.data).hexdigest()


@dataclass
class Credential:
    """Opens the keys under a prefix. Each cloud uses the parts that it needs."""

    bucket: str
    prefix: str
    id: str = field(default_factory=lambda: "ASIA" + secrets.token_hex(8).upper())
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(30))
    token: str = field(default_factory=lambda: secrets.token_urlsafe(30) + "+/=")
    temporary: bool = True
    expired: bool = False

    def opens(self, bucket: str, key: str) -> bool:
        return bucket == self.bucket and key.startswith(self.prefix)


class Store:
    def __init__(self) -> None:
        self.blobs: dict[tuple[str, str, str], Blob] = {}
        self.uploads: list[tuple[tuple[str, str, str], Blob]] = []
        self.credentials: list[Credential] = []
        # Whether GCS is reached by presigned URL, not by token.
        self.presigned = False
        # Members that replace those of every `stageInfo`.
        self.stage_info: dict[str, Any] = {}

    def issue(self, bucket: str, prefix: str) -> Credential:
        credential = Credential(bucket, prefix)
        self.credentials.append(credential)
        return credential

    def by_token(self, token: str) -> Credential | None:
        return next((held for held in self.credentials if token and held.token == token), None)

    def put(self, cloud: str, bucket: str, key: str, blob: Blob) -> None:
        self.blobs[cloud, bucket, key] = blob
        self.uploads.append(((cloud, bucket, key), blob))

    def delete(self, cloud: str, bucket: str, key: str) -> None:
        self.blobs.pop((cloud, bucket, key), None)

    def list(self, cloud: str, bucket: str, prefix: str) -> dict[str, Blob]:
        held = dict(self.blobs)
        keys = sorted(k for c, b, k in held if (c, b) == (cloud, bucket) and k.startswith(prefix))
        return {key: held[cloud, bucket, key] for key in keys}
