"""Snowpipe, through Snowflake's own SDK, and Snowpipe Streaming."""

import gzip
import zlib

import pytest
import zstandard
from snowflake.ingest import SimpleIngestManager, StagedFile

from standin import SqlError

ROW = b'{"n": 1}\n'
PIPE = "databases/DB/schemas/PUBLIC/pipes/T-STREAMING"


@pytest.fixture
def notify(standin):
    """Stages files and names them to a pipe; gives the status of each that the pipe then took."""
    standin.sql(
        "CREATE TABLE t (v VARIANT); CREATE STAGE s;"
        "CREATE PIPE p AS COPY INTO t FROM @s FILE_FORMAT = (TYPE = JSON)"
    )
    sdk = SimpleIngestManager(standin.account, standin.user, "DB.PUBLIC.P", standin.private_key_pem)

    def notify(files):
        for path, content in files.items():
            standin.plant_file(f"@s/{path}", content)
        assert sdk.ingest_files([StagedFile(p, None) for p in files])["responseCode"] == "SUCCESS"
        standin.settle()
        return {file["path"]: file["status"] for file in sdk.get_history()["files"]}

    notify.sdk = sdk
    return notify


def test_a_pipe_reads_every_codec_and_fails_a_bad_file_alone(standin, notify):
    good = {
        "a": ROW,
        "a.gz": gzip.compress(ROW),
        "a.zst": zstandard.compress(ROW),
        "a.deflate": zlib.compress(ROW),
        "a.raw_deflate": zlib.compress(ROW, wbits=-15),
    }
    assert notify(good | {"bad": ROW + b"{"}) == dict.fromkeys(good, "LOADED") | {
        "bad": "LOAD_FAILED"
    }
    assert standin.rows("t") == [{"V": {"n": 1}}] * 5
    assert len(notify.sdk.get_history_range("2020-01-01T00:00:00.000Z")["files"]) == 6


def test_a_pipe_ignores_a_name_for_fourteen_days(standin, notify):
    notify({"a": b"{"})
    assert notify({"a": ROW}) == {}
    standin.age(15 * 86_400)
    assert notify({"a": ROW}) == {"a": "LOADED"}


def test_a_pipe_cannot_read_the_user_stage(standin, notify):
    with pytest.raises(SqlError, match="user stage"):
        standin.sql("CREATE PIPE q AS COPY INTO t FROM @~ FILE_FORMAT = (TYPE = JSON)")


@pytest.fixture
def channel(standin, rest):
    standin.sql("CREATE TABLE t (n INT NOT NULL, d TEXT DEFAULT 'x')")
    host = rest("GET", "/v2/streaming/hostname").text

    class Channel:
        def open(self):
            reply = rest("PUT", f"/v2/streaming/{PIPE}/channels/c", host=host, json={}).json()
            return reply["next_continuation_token"]

        def append(self, token, rows=ROW):
            path = f"/v2/streaming/data/{PIPE}/channels/c/rows"
            headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
            query = {"continuationToken": token, "endOffsetToken": "7"}
            return rest("POST", path, headers, host, params=query, data=gzip.compress(rows))

        def status(self):
            path = f"/v2/streaming/{PIPE}:bulk-channel-status"
            reply = rest("POST", path, host=host, json={"channel_names": ["C"]})
            return reply.json()["channel_statuses"]["C"]

    return Channel()


def test_bad_rows_are_skipped_and_counted(standin, channel):
    channel.append(channel.open(), ROW + b'{"n": "x"}\n{}\n{\n{"N": 2, "d": null}\n')
    standin.settle()
    status = channel.status()
    assert (status["last_committed_offset_token"], status["rows_errors"]) == ("7", 3)
    assert standin.sql("SELECT * FROM t") == [(1, "x"), (2, None)]


def test_opening_again_fences_the_writer_and_drops_its_rows(standin, channel):
    standin.settings.stream_delay = 600
    stale = channel.append(channel.open()).json()["next_continuation_token"]
    standin.settings.stream_delay = 0
    fresh = channel.open()
    assert channel.append(stale).json()["code"] == "STALE_CONTINUATION_TOKEN_SEQUENCER"
    channel.append(fresh, b'{"n": 2}\n')
    while channel.status()["last_committed_offset_token"] is None:
        pass
    assert standin.sql("SELECT n FROM t") == [(2,)]


def test_appends_are_limited_and_channels_expire(standin, channel):
    token = channel.open()
    standin.settings.appends_per_second = 0
    assert channel.append(token).status_code == 429
    standin.expire("channel")
    assert channel.append(token).status_code == 409
