"""Snowflake's own Python connector: a client that was not written for the stand-in."""

import gzip
from base64 import b64decode
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from snowflake.connector import DatabaseError, ProgrammingError

from standin import faults
from standin.storage import encryption

ROW = (Decimal("9" * 36 + ".05"), "é", True, date(1, 1, 1), datetime(2025, 1, 2, tzinfo=UTC), b"\0")
BY_NAME = (
    "FILE_FORMAT = (TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE)"
    " MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"
)


@pytest.mark.parametrize("cloud", ["s3", "azure", "gcs", "gcs_presigned"])
def test_a_file_is_put_copied_read_back_and_got(standin, connect, tmp_path, cloud):
    standin.use_cloud(cloud)
    file = tmp_path / "a b.parquet"
    pq.write_table(pa.table([[value] for value in ROW], list("nsbdty")), file)
    cursor = connect()
    cursor.execute(
        "CREATE TABLE t (n NUMBER(38,2), s TEXT, b BOOLEAN, d DATE, t TIMESTAMP_TZ, y BINARY)"
    )
    cursor.execute(f"PUT 'file://{file}' @~/in AUTO_COMPRESS = FALSE OVERWRITE = TRUE")
    [staged] = standin.staged_files()
    assert (staged.encrypted, staged.content) == (True, file.read_bytes())
    assert cursor.execute(f"COPY INTO t FROM @~/in/ {BY_NAME}").fetchone()[1:4] == ("LOADED", 1, 1)
    assert "0 files" in cursor.execute(f"COPY INTO t FROM @~/in/ {BY_NAME}").fetchone()[0]
    assert cursor.execute("SELECT * FROM t").fetchall() == [ROW]
    (tmp_path / "out").mkdir()
    cursor.execute(f"GET @~/in/ 'file://{tmp_path}/out'")
    assert (tmp_path / "out" / file.name).read_bytes() == file.read_bytes()
    assert cursor.execute("REMOVE @~/in/").fetchall() == [("in/a b.parquet", "removed")]


def test_a_server_side_encrypted_stage_holds_the_file_as_sent(standin, connect, tmp_path):
    (tmp_path / "a.json").write_text('{"a": 1}')
    cursor = connect()
    cursor.execute("CREATE STAGE s ENCRYPTION = (TYPE = 'SNOWFLAKE_SSE')")
    cursor.execute(f"PUT file://{tmp_path}/a.json @s")
    [staged] = standin.staged_files()
    assert (staged.encrypted, gzip.decompress(staged.content)) == (False, b'{"a": 1}')


def test_an_upload_that_was_corrupted_unnoticed_is_not_loaded(standin, connect, tmp_path):
    (tmp_path / "a.json").write_text('{"a": 1}' * 99)
    standin.inject(faults.CorruptUpload())
    cursor = connect()
    cursor.execute("CREATE TABLE t (v VARIANT)")
    cursor.execute(f"PUT file://{tmp_path}/a.json @~")
    with pytest.raises(ProgrammingError, match="100089"):
        cursor.execute("COPY INTO t FROM @~ FILE_FORMAT = (TYPE = JSON)")


def test_decryption_undoes_what_openssl_did():
    wrapped = b64decode("B/7vdOHVA26QDu4RjpSSk5VPZPLk6G6e7oLSAhZoSJk=")
    body = bytes.fromhex("419c206088bf4f5fd143c6c65f277555")
    assert encryption.decrypt(bytes(range(16)), wrapped, bytes(range(32, 48)), body) == b"hello"


def test_chunks_polling_and_renewal(standin, connect):
    cursor = connect()
    standin.settings.page_rows = 2
    standin.expire("session")
    standin.inject(faults.InProgress(), at=3)
    rows = cursor.execute("SELECT * FROM VALUES (1), (2), (3), (4), (5)").fetchall()
    assert rows == [(1,), (2,), (3,), (4,), (5,)]
    assert {"renew", "result", "chunk"} <= {request.kind for request in standin.requests}


def test_each_login_is_verified(standin, connect):
    for good, bad, code in [
        ({"password": standin.password}, {"password": "x"}, "Incorrect"),
        (
            {"password": standin.token},
            {"private_key": rsa.generate_private_key(65537, 2048)},
            "JWT",
        ),
        (
            {"authenticator": "oauth", "token": standin.issue_token()},
            {"authenticator": "oauth", "token": standin.token},
            "OAuth",
        ),
    ]:
        assert connect(**good).execute("SELECT CURRENT_USER()").fetchall() == [(standin.user,)]
        with pytest.raises(DatabaseError, match=code):
            connect(**bad)


def test_a_clock_that_is_off_spoils_a_jwt(standin, connect):
    standin.skew_clock(300)
    with pytest.raises(DatabaseError, match="JWT token is invalid"):
        connect()
