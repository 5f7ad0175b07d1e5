"""No credential shows, whatever goes wrong at whichever request."""

import json
import re
from base64 import b64decode
from urllib.parse import quote

import pyarrow as pa
import pytest

from standin import faults
from support.trouble import end, for_good, once

RECORDS = '{"id": 1}\nnot json\n'
TROUBLE = [once(faults.Status(400)), once(faults.Status(403)), for_good(faults.LoseReply())]


def credentials(request):
    """All that proves who is asking: the stand-in has checked that these are the real ones."""
    headers = request.headers
    yield from re.findall(r"[\w+/=:.-]{20,}(?=\"?$)", headers.get("authorization", ""))
    yield headers.get("x-amz-security-token")
    yield from (value for name, value in request.query.items() if "sig" in name.lower()[-9:])
    if request.kind == "login":
        login = json.loads(request.body)["data"]
        yield from (login.get("PASSWORD"), login.get("TOKEN"))


def assert_none_in(text, standin, *more):
    sent = {secret for request in standin.requests for secret in credentials(request) if secret}
    assert len(sent) >= 3
    key = standin.private_key_pem.splitlines()[1:-2]
    for secret in [*sent, *key, *standin.stage_secrets(), standin.password, *more]:
        assert secret not in text and quote(secret, safe="") not in text


@pytest.mark.parametrize(
    ("auth", "cloud", "how"),
    [
        ("key_pair", "s3", "copy"),
        ("password", "azure", "copy"),
        ("pat", "gcs", "copy"),
        ("oauth", "gcs_presigned", "copy"),
        ("key_pair", "s3", "streaming"),
    ],
)
def test_a_fault_at_any_request_shows_no_secret(snowsink, standin, identity, auth, cloud, how):
    standin.use_cloud(cloud)
    snowsink.config["sink"]["auth"] = standin.config(auth)["sink"]["auth"]
    if auth == "oauth":
        provider = identity.provider("oauth2_refresh", refresh_token_file="refresh")
        snowsink.file(".configs/refresh", identity.refresh_token)
        snowsink.config["auth"], snowsink.config["sink"]["auth"] = {"a": provider}, {"ref": "a"}

    def load(expect=None):
        arguments = "-vvv", "--dead-letters", "letters"
        outcome = snowsink.load(RECORDS, *arguments, method=how, expect=expect)
        return outcome.stdout + outcome.stderr

    shown = load(expect=0)
    for at in range(1, len(standin.requests) + 1):
        for trouble in TROUBLE:
            orders = trouble(standin, at)
            shown += load()
            end(standin, orders)
    letters = (snowsink.directory / "letters").read_text()
    assert "not json" in letters and "error: " in shown and " bytes out" in shown

    shown += letters + "".join(request.sql for request in standin.requests)
    assert_none_in(shown, standin, *identity.secrets)


@pytest.mark.parametrize("cloud", ["s3", "azure", "gcs", "gcs_presigned"])
def test_a_part_holds_no_secret(snowsink, standin, cloud):
    standin.use_cloud(cloud)
    options = "--config", snowsink.configure(table="T", method="copy")
    load = snowsink.run("part", "begin", *options).report["load"]
    table, stream = pa.table({"id": [1]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    written = snowsink.spawn("part", "write", load, 0, *options).wait(
        stdin=bytes(stream.getvalue())
    )
    (part,) = (b64decode(part).decode("latin-1") for part in written.report["parts"])
    assert standin.uploads[0].path.rpartition("/")[2] in part
    assert_none_in(part, standin)
