"""`snowsink doctor`, with each thing wrong in turn."""

import base64
import hashlib
import re

import pytest
from cryptography.hazmat.primitives import serialization as keys

from standin import faults
from support import Exit

STEPS = "config key clock network login role warehouse database schema table stage".split()


@pytest.fixture
def doctor(snowsink, standin):
    def run(expect=Exit.CONFIG, **settings):
        config = snowsink.configure(**{"table": "T"} | settings)
        checks = snowsink.run("doctor", "--json", "--config", config, expect=expect).report[
            "checks"
        ]
        assert not [statement for statement in standin.statements if statement.used_warehouse]
        return checks

    return run


def failures(checks):
    return {check["name"]: check["advice"] for check in checks if not check["ok"]}


@pytest.mark.parametrize("auth", ["key_pair", "pat", "password"])
def test_a_sound_config_passes_and_leaves_nothing(snowsink, standin, doctor, auth):
    snowsink.config["sink"]["auth"] = standin.config(auth=auth)["sink"]["auth"]
    names = [check["name"] for check in doctor(Exit.OK)]
    assert names == [step for step in STEPS if step != "key" or auth == "key_pair"]
    assert (standin.tables(), standin.staged_files(), len(standin.uploads)) == ([], [], 1)


@pytest.mark.parametrize(
    ("step", "settings", "revoked"),
    [
        ("role", {}, "ROLE LOADER_ROLE FROM USER LOADER"),
        ("warehouse", {}, "ALL ON WAREHOUSE WH FROM ROLE LOADER_ROLE"),
        ("database", {}, "ALL ON DATABASE DB FROM ROLE LOADER_ROLE"),
        (
            "schema",
            {"schema": "new"},
            "OWNERSHIP, CREATE SCHEMA ON DATABASE DB FROM ROLE LOADER_ROLE",
        ),
        (
            "table",
            {"table": "new"},
            "OWNERSHIP, CREATE TABLE ON SCHEMA PUBLIC FROM ROLE LOADER_ROLE",
        ),
        ("table", {}, "OWNERSHIP, INSERT ON TABLE T FROM ROLE LOADER_ROLE"),
        (
            "stage",
            {"stage": "new"},
            "OWNERSHIP, CREATE STAGE ON SCHEMA PUBLIC FROM ROLE LOADER_ROLE",
        ),
        ("stage", {"stage": "s"}, "OWNERSHIP, WRITE ON STAGE S FROM ROLE LOADER_ROLE"),
    ],
)
def test_the_grant_that_is_advised_is_the_fix(db, doctor, step, settings, revoked):
    db.sql("CREATE TABLE T (ID NUMBER)")
    db.sql("CREATE STAGE S")
    db.sql(f"REVOKE {revoked}")
    [(name, advice)] = failures(doctor(**settings)).items()
    assert name == step
    db.sql(re.findall(r'GRANT [^;]*? TO \w+ "\w+"', advice)[-1])
    doctor(Exit.OK, **settings)


def test_a_privilege_may_come_from_another_role(db, doctor):
    db.sql("REVOKE ALL ON WAREHOUSE WH FROM ROLE LOADER_ROLE")
    db.sql("CREATE ROLE COMPUTE")
    db.sql("GRANT USAGE ON WAREHOUSE WH TO ROLE COMPUTE")
    db.sql("GRANT ROLE COMPUTE TO ROLE LOADER_ROLE")
    doctor(Exit.OK)


def test_a_key_that_is_not_registered_shows_its_fingerprint(standin, db, doctor):
    db.sql("ALTER USER LOADER SET RSA_PUBLIC_KEY = ''")
    public = keys.load_pem_private_key(standin.private_key_pem.encode(), None).public_key()
    der = public.public_bytes(keys.Encoding.DER, keys.PublicFormat.SubjectPublicKeyInfo)
    fingerprint = base64.b64encode(hashlib.sha256(der).digest()).decode()
    assert f"SHA256:{fingerprint}" in failures(doctor())["login"]


def test_a_wrong_clock_is_found(standin, doctor):
    standin.skew_clock(600)
    assert "behind Snowflake's" in failures(doctor())["clock"]


def test_a_network_that_is_down_ends_the_checks(standin, doctor):
    standin.inject(faults.Cut(), times=None)
    checks = doctor(Exit.FAILED)
    assert (checks[-1]["name"], list(failures(checks))) == ("network", ["network"])


def test_a_warehouse_must_be_known_and_able_to_resume(db, doctor):
    assert "set `warehouse`" in failures(doctor(warehouse=None))["warehouse"]
    doctor(Exit.OK, warehouse=None, method="streaming")
    db.sql("ALTER WAREHOUSE WH SET AUTO_RESUME = FALSE")
    assert "AUTO_RESUME = TRUE" in failures(doctor())["warehouse"]


def test_storage_that_is_out_of_reach_is_found(standin, doctor):
    standin.inject(faults.Cut(), when=lambda request: request.kind == "upload", times=None)
    assert "amazonaws.com" in failures(doctor())["stage"]


def test_a_url_that_is_not_the_stages_is_found(standin, doctor):
    bulk_load = standin.external_stage("s3")
    doctor(Exit.OK, bulk_load=bulk_load)
    bulk_load["url"] += "elsewhere/"
    assert "the stage's own URL" in failures(doctor(bulk_load=bulk_load))["stage"]


def test_a_missing_pipe_is_found(db, doctor):
    settings = {"method": "files", "table": None, "stage": "s", "snowpipe": "p"}
    assert "DB.PUBLIC.P does not exist" in failures(doctor(**settings))["pipe"]
    db.sql("CREATE TABLE T (V VARIANT)")
    db.sql("CREATE STAGE S")
    db.sql("CREATE PIPE P AS COPY INTO T FROM @S FILE_FORMAT = (TYPE = JSON)")
    doctor(Exit.OK, **settings)
