"""`init`, `doctor`, `validate`, `schema` and `completions`."""

import json
import stat
import subprocess
from base64 import b64encode

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import rsa
from jsonschema import Draft202012Validator

from standin import faults
from support import Exit

STEPS = "config key clock network login role warehouse database schema table stage".split()


def doctor(snowsink, expect=Exit.CONFIG, config=None, **sink):
    path = snowsink.configure(config, **sink)
    return snowsink.run("doctor", "--json", "--table", "T", "-c", path, expect=expect)


def failure(outcome):
    return next(check for check in outcome.report["checks"] if not check["ok"])


def test_a_new_user_goes_from_init_to_a_load(snowsink, standin, db):
    network = f"network={json.dumps(snowsink.config['network'])}"
    made = snowsink.run("init", "--account", standin.account, "--set", network, "--json").report
    assert stat.S_IMODE((snowsink.directory / made["key"]).stat().st_mode) == 0o600
    assert made["fingerprint"] in snowsink.run("doctor", expect=Exit.CONFIG).stdout

    session = standin.session()
    for statement in (snowsink.directory / made["sql"]).read_text().split(";")[:-1]:
        # The stand-in has one administrator.
        if "USE ROLE" not in statement and "SYSADMIN" not in statement:
            session.sql(statement)
    assert "FAIL" not in snowsink.run("doctor", "--table", "orders").stdout
    data = snowsink.file("orders.jsonl", [{"id": 1, "n": 1}])
    snowsink.run("load", data)
    data = snowsink.file("orders.jsonl", [{"id": 1, "n": 2, "new": True}])
    snowsink.run("load", data, *"--method copy --mode upsert --key id --scope s".split())
    assert db.rows("RAW.PUBLIC.ORDERS") == [{"ID": 1, "N": 2, "NEW": True}]


@pytest.mark.parametrize("name", ["prod.yaml", "prod.p8", "prod.sql"])
def test_init_overwrites_nothing_and_then_writes_nothing(snowsink, name):
    path = snowsink.file(f"etc/{name}", "mine")
    snowsink.run("init", "-c", "etc/prod.yaml", "--json", expect=Exit.CONFIG).names(name)
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "mine"


def test_init_without_an_account_leaves_it_to_be_set(snowsink):
    assert "Set `account`" in snowsink.run("init", "-c", "etc/prod.json").stdout
    snowsink.run("validate", "-c", "etc/prod.json", "--json", expect=Exit.CONFIG).names("account")
    snowsink.run("validate", "-c", "etc/prod.json", "--set", "sink.account=a-b")


def test_init_takes_no_sql_for_a_name(snowsink):
    assert "--role" in snowsink.run("init", "--role", 'a"; --', expect=Exit.CONFIG).stderr


def test_doctor_takes_each_step_and_loads_nothing(snowsink, standin, db):
    checks = doctor(snowsink, Exit.OK).report["checks"]
    assert [(check["name"], check["ok"]) for check in checks] == [(step, True) for step in STEPS]
    assert db.tables() == [] and standin.staged_files() == []


@pytest.mark.parametrize(
    ("sink", "step", "words"),
    [
        ({"tabel": "T"}, "config", "did you mean `table`"),
        ({"auth": {"config": {"user": "NOBODY"}}}, "login", "RSA_PUBLIC_KEY_FP SHA256:"),
        ({"role": "OTHER"}, "role", 'GRANT ROLE "OTHER" TO USER "LOADER"'),
        ({"warehouse": "OTHER"}, "warehouse", 'GRANT USAGE ON WAREHOUSE "OTHER"'),
        ({"database": "OTHER"}, "database", 'GRANT USAGE ON DATABASE "OTHER"'),
    ],
)
def test_doctor_names_the_step_that_fails_and_its_fix(snowsink, sink, step, words):
    outcome = doctor(snowsink, **sink)
    assert failure(outcome)["name"] == step and words in failure(outcome)["advice"]
    outcome.names(step, words)


def test_doctor_finds_a_wrong_clock_a_silent_network_and_a_failing_provider(
    snowsink, standin, identity
):
    config = {"auth": {"idp": identity.provider(client_secret="wrong")}}
    login = {"ref": "idp", "type": None, "config": None}
    assert failure(doctor(snowsink, config=config, auth=login))["name"] == "token"
    standin.skew_clock(600)
    assert failure(doctor(snowsink))["name"] == "clock"
    standin.inject(faults.Cut(), times=None)
    assert failure(doctor(snowsink, Exit.FAILED))["name"] == "network"


def pem(key, passphrase=None):
    cipher = forms.BestAvailableEncryption(passphrase) if passphrase else forms.NoEncryption()
    return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, cipher).decode()


def test_each_wrong_login_has_its_own_message_and_shows_no_secret(snowsink, standin):
    key = forms.load_pem_private_key(standin.private_key_pem.encode(), None)
    public = key.public_key().public_bytes(
        forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo
    )
    locked = pem(key, b"right")
    for login, step, words in [
        ({"private_key_pem": public.decode()}, "key", "is a public key"),
        ({"private_key_pem": locked, "private_key_pass": "hunter2"}, "key", "is wrong"),
        ({"private_key_pem": locked}, "key", "is encrypted"),
        ({"private_key_pem": pem(rsa.generate_private_key(65537, 1024))}, "key", "1024 bits"),
        ({"private_key_pem": "${env:ABSENT}"}, "config", "ABSENT is not set"),
        ({"private_key_pas": "hunter2"}, "config", "did you mean `private_key_pass`"),
        ({"password": "hunter2"}, "config", "two logins"),
        ({"private_key_file": str(snowsink.file("key.p8", locked))}, "config", "not both"),
    ]:
        outcome = doctor(snowsink, auth={"config": login})
        outcome.names(f"{step}: ", words)
        lines = login.get("private_key_pem", standin.private_key_pem).splitlines()[1:-2]
        assert not any(text in outcome.stdout + outcome.stderr for text in ["hunter2", *lines])
    assert standin.requests == []


def test_a_key_file_may_be_encrypted_or_der(snowsink, standin, db):
    key = forms.load_pem_private_key(standin.private_key_pem.encode(), None)
    der = key.private_bytes(forms.Encoding.DER, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    for number, text in enumerate([pem(key, b"right"), der, b64encode(der)]):
        path = str(snowsink.file("key.p8", text))
        login = {"private_key_pem": None, "private_key_file": path, "private_key_pass": "right"}
        snowsink.load([{"id": number}], auth={"config": login})
    assert db.values("ID") == [0, 1, 2]


def test_validate_makes_no_request_and_no_file(snowsink, standin, identity):
    config = {"auth": {"idp": identity.provider()}, "dead_letters": {"path": "letters"}}
    path = snowsink.configure(config, auth={"ref": "idp", "type": None, "config": None})
    assert snowsink.run("validate", "-c", path, "--json").report["status"] == "ok"
    assert (standin.requests, identity.forms, list(path.parent.iterdir())) == ([], [], [path])


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"batching": {"check": ".a =="}}, ["batching.check"]),
        ({"sink": {"mode": "upsert"}}, ["key"]),
        ({"sink": {"mode": "replace"}, "dead_letters": {"path": "x"}}, ["dead letters"]),
        ({"sink": {"method": "files", "snowpipe": "P", "stage": "@~"}}, ["user stage"]),
    ],
)
def test_validate_refuses_what_a_load_would(snowsink, config, words):
    path = snowsink.configure(config)
    snowsink.run("validate", "-c", path, "--json", expect=Exit.CONFIG).names(*words)


def test_the_schema_covers_the_host_and_the_sink(snowsink, identity):
    schema = json.loads(snowsink.run("schema").stdout)
    Draft202012Validator.check_schema(schema)
    is_valid = Draft202012Validator(schema).is_valid
    assert is_valid(snowsink.config)
    assert is_valid({"auth": {"a": identity.provider()}, "sink": {"auth": {"ref": "a"}}})
    assert is_valid({"sink": {"auth": {"type": "key_pair", "config": {"private_key_file": "k"}}}})
    for wrong in [
        {"sink": {"tabel": "T"}},
        {"sink": {"mode": "up"}},
        {"sink": {"auth": {}}},
        {"sink": {"columns": {"a": {"skip": 1}}}},
        {"batching": {"count": "many"}},
        {"auth": {"a": {"type": "file", "config": {}}}},
    ]:
        assert not is_valid(wrong), wrong


def test_bash_completes_a_verb(snowsink):
    script = snowsink.run("completions", "bash").stdout
    script += '\nCOMP_WORDS=(snowsink do) COMP_CWORD=1; _snowsink snowsink do; echo "$COMPREPLY"'
    assert subprocess.check_output(["bash"], input=script, text=True) == "doctor\n"
