"""Checks an S3 request's signature by having botocore sign it again."""

import hmac
import re
from datetime import UTC, datetime
from urllib.parse import quote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from standin.message import Request
from standin.storage.store import REGION, Credential

UNSIGNED = "UNSIGNED-PAYLOAD"
MAX_SKEW_SECONDS = 900
_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8})/([^/]+)/s3/aws4_request, ?"
    r"SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})"
)


class Invalid(Exception):
    """Holds the status, code and message that S3 answers with."""


def verify(request: Request, credentials: list[Credential]) -> Credential:
    headers = request.headers
    match = _AUTHORIZATION.fullmatch(headers.get("authorization", ""))
    stamp = headers.get("x-amz-date", "")
    if match is None or "x-amz-content-sha256" not in headers:
        raise Invalid(403, "AccessDenied", "The request is not signed with Signature Version 4.")
    key_id, day, region, names, signature = match.groups()
    if region != REGION or not re.fullmatch(day + r"T\d{6}Z", stamp):
        raise Invalid(400, "AuthorizationHeaderMalformed", f"Expecting the region {REGION}.")
    if abs((datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds()) > MAX_SKEW_SECONDS:
        raise Invalid(403, "RequestTimeTooSkewed", "The request's time is too far from ours.")
    credential = next((held for held in credentials if held.id == key_id), None)
    if credential is None or headers.get("x-amz-security-token", "") != credential.token:
        raise Invalid(403, "InvalidAccessKeyId", "The key or its token is not in our records.")
    signed = names.split(";")
    if any(name not in signed for name in headers if name == "host" or name.startswith("x-amz-")):
        raise Invalid(403, "AccessDenied", "There were headers present which were not signed.")
    query = request.target.partition("?")[2]
    again = AWSRequest(
        request.method,
        f"https://{headers['host']}{quote(request.path)}?{query}",
        {name: headers.get(name, "") for name in signed},
    )
    again.context["timestamp"] = stamp
    signer = S3SigV4Auth(Credentials(credential.id, credential.secret), "s3", REGION)
    text = signer.string_to_sign(again, signer.canonical_request(again))
    if not hmac.compare_digest(signature, signer.signature(text, again)):
        raise Invalid(403, "SignatureDoesNotMatch", "The signature that we calculated differs.")
    return credential
