"""Internal and external stages, on each cloud."""

import json

import jwt
import pytest

from standin import faults
from standin.tests.conftest import connect, on_loopback  # noqa: F401
from support import Exit
from support.trouble import leftovers

RECORDS = [{"id": 1, "v": "a"}]
ROWS = [{"ID": 1, "V": "a"}]
INTERNAL = ["s3", "azure", "gcs", "gcs_presigned"]
EXTERNAL = [("s3", False), ("azure", False), ("azure", True), ("gcs", False), ("gcs", True)]


@pytest.fixture(autouse=True)
def copy(snowsink):
    snowsink.config["sink"]["method"] = "copy"


@pytest.fixture(params=INTERNAL)
def cloud(request, standin, db):
    standin.use_cloud(request.param)
    return request.param


def kinds(standin):
    return [request.kind for request in standin.requests]


@pytest.mark.parametrize("stage", ["@~", "@made", "@sse"])
def test_rows_load_through_an_internal_stage_and_leave_it_empty(
    snowsink, standin, db, cloud, stage
):
    db.sql("CREATE STAGE SSE ENCRYPTION = (TYPE = 'SNOWFLAKE_SSE')")
    snowsink.load(RECORDS, stage=stage)
    assert (db.rows(), leftovers(standin)) == (ROWS, [])
    assert [file.encrypted for file in standin.uploads] == [stage != "@sse"]


@pytest.mark.parametrize("bits", [128, 256])
def test_the_connector_gets_and_decrypts_what_we_put(snowsink, db, cloud, connect, tmp_path, bits):  # noqa: F811
    db.sql(f"ALTER ACCOUNT SET CLIENT_ENCRYPTION_KEY_SIZE = {bits}")
    # A whole number of blocks, which is where padding goes wrong.
    line = '{"v":"1234567"}\n'
    snowsink.load(line, method="files", table=None, path="ours", compression="NONE")
    (tmp_path / "got").mkdir()
    connect().execute(f"GET @~/ours/ 'file://{tmp_path}/got'")
    assert [file.read_text() for file in (tmp_path / "got").iterdir()] == [line]


@pytest.mark.parametrize("fault", [faults.Expire("stage"), faults.CorruptUpload()], ids=repr)
def test_an_upload_is_repeated_when_it_expires_or_is_damaged(snowsink, standin, db, cloud, fault):
    standin.inject(fault, when=lambda request: request.kind == "upload")
    snowsink.load(RECORDS)
    assert (db.rows(), kinds(standin).count("upload")) == (ROWS, 2)


@pytest.mark.parametrize("fault", [faults.Status(403), faults.CorruptUpload()], ids=repr)
def test_an_upload_that_keeps_failing_fails_the_load(snowsink, standin, db, cloud, fault):
    standin.inject(fault, when=lambda request: request.kind == "upload", times=None)
    snowsink.load(RECORDS, expect=Exit.FAILED).names("uploading @~/snowsink/")
    assert (db.tables(), leftovers(standin)) == ([], [])


def test_a_missing_stage_is_created_with_its_schema_and_never_replaced(snowsink, standin, db):
    snowsink.load(RECORDS, stage="@other.landing")
    standin.plant_file("@other.landing/theirs", b"x")
    snowsink.load(RECORDS, stage="@other.landing")
    assert [file.path for file in standin.staged_files()] == ["theirs"]
    assert db.rows() == ROWS * 2


def test_copy_refuses_a_table_stage(snowsink):
    snowsink.load(RECORDS, stage="@%T", expect=Exit.CONFIG).names("table stage")


@pytest.mark.parametrize(("cloud", "by_key"), EXTERNAL)
@pytest.mark.parametrize("purge", [False, True])
def test_an_external_stage_needs_only_the_sql_api(snowsink, standin, db, cloud, by_key, purge):
    bulk_load = standin.external_stage(cloud, by_key=by_key) | {"purge": purge}
    snowsink.load(RECORDS, bulk_load=bulk_load)
    assert set(kinds(standin)) == {"statement", "upload"}
    assert (db.rows(), len(standin.staged_files())) == (ROWS, 0 if purge else 1)


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({"mode": "replace"}, [(1, "a")]),
        ({"mode": "upsert", "key": ["id"]}, [(1, "a"), (2, "old")]),
        ({"mode": "delete", "key": ["id"]}, [(2, "old")]),
    ],
)
def test_an_external_stage_serves_the_other_modes(snowsink, standin, db, settings, rows):
    snowsink.config["sink"]["bulk_load"] = standin.external_stage("s3")
    snowsink.load([{"id": 1, "v": "old"}, {"id": 2, "v": "old"}])
    snowsink.load(RECORDS, **settings)
    assert db.select() == rows


def test_a_service_account_signs_its_own_token(snowsink, standin):
    bulk_load = standin.external_stage("gcs", by_key=True)
    snowsink.load(RECORDS, bulk_load=bulk_load)
    key = json.loads(bulk_load["storage_options"]["google_service_account_key"])
    token = next(request.bearer for request in standin.requests if request.kind == "upload")
    assert jwt.get_unverified_header(token)["kid"] == key["private_key_id"]


def test_match_by_column_name_sets_how_fields_match(snowsink, standin, db):
    db.sql('CREATE TABLE T ("Id" NUMBER)')
    snowsink.config["sink"]["bulk_load"] = standin.external_stage("s3")
    exact = {"match_by_column_name": "CASE_SENSITIVE"}
    snowsink.refuse([{"id": 1}], bulk_load=exact).names("differs in case")
    snowsink.load([{"id": 2}])
    assert db.rows() == [{"Id": 2}]


def test_a_url_that_is_not_the_stages_loads_nothing(snowsink, standin, db):
    bulk_load = standin.external_stage("s3")
    bulk_load["url"] += "elsewhere/"
    snowsink.load(RECORDS, bulk_load=bulk_load, expect=Exit.FAILED)
    assert db.rows() == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"url": "https://bucket/path"}, "`url` must be"),
        ({"url": "s3://a.example#/path"}, "bucket"),
        ({"storage_options": {"aws_access_key_id": None}}, "needs aws_access_key_id"),
        ({"storage_options": {"aws_secret": "hunter2"}}, '"aws_secret"'),
        ({"storage_options": {"aws_region": "a.example/"}}, "region"),
        ({"storage_options": {"aws_endpoint": "http://hunter2.example"}}, "plain HTTP"),
    ],
)
def test_a_wrong_bulk_load_is_refused_before_any_request(snowsink, standin, change, words):
    snowsink.config["sink"]["bulk_load"] = standin.external_stage("s3")
    outcome = snowsink.load(RECORDS, bulk_load=change, expect=Exit.CONFIG)
    outcome.names("`bulk_load`", words)
    assert "hunter2" not in outcome.stdout + outcome.stderr
    assert not standin.requests
