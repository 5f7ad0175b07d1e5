"""An account's host and JWT claims are those that Snowflake's Python connector gives."""

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from snowflake.connector.auth import AuthByKeyPair
from snowflake.connector.util_text import construct_hostname, parse_account

from support import Exit

SAME_SPELLING = """
    myorg-myacct MyOrg-My_Acct xy12345 xy12345.us-east-1 xy12345.us-east-2.aws
    xy12345.east-us-2.azure xy12345.us-central1.gcp xy12345.fhplus.us-gov-west-1.aws
    xy12345.cn-northwest-1.aws myorg-myacct.privatelink xy12345.us-east-1.privatelink
    acct-extid.global
""".split()
# Our settings, then the connector's account and region.
FORMS = [
    *(({"account": account}, account, None) for account in SAME_SPELLING),
    ({"account": "xy12345", "region": "us-west-2"}, "xy12345", "us-west-2"),
    ({"account": "xy12345", "region": "eu-west-1", "cloud": "aws"}, "xy12345", "eu-west-1"),
    ({"account": "xy12345", "region": "us-east4", "cloud": "gcp"}, "xy12345", "us-east4.gcp"),
    ({"account": "myorg.myacct"}, "myorg-myacct", None),
    ({"account": "https://xy1.eu-west-1.snowflakecomputing.com/console"}, "xy1.eu-west-1", None),
    ({"account": "https://app.snowflake.com/myorg/myacct/#/homepage"}, "myorg-myacct", None),
]


def claims(token):
    everything = jwt.decode(token, options={"verify_signature": False})
    return everything["iss"], everything["sub"]


@pytest.mark.parametrize(("settings", "account", "region"), FORMS)
def test_host_and_claims_are_the_connectors(snowsink, standin, db, settings, account, region):
    host = construct_hostname(region, account).lower()
    key = load_pem_private_key(standin.private_key_pem.encode(), None)
    theirs = claims(AuthByKeyPair(key).prepare(account=parse_account(account), user="Loader"))
    standin.reset(parse_account(account).upper())

    snowsink.config["network"]["resolve"] = {host: standin.address}
    user = {"config": {"user": "Loader"}}
    snowsink.load([{"id": 1}], endpoint=None, auth=user, method="insert", **settings)
    assert {(each.host, claims(each.bearer)) for each in standin.requests} == {(host, theirs)}
    assert len(db.rows()) == 1


@pytest.mark.parametrize("template", ["{}/", "{}#", "https://{}", "x.snowflakecomputing.com@{}"])
def test_an_account_cannot_name_another_host(snowsink, standin, template):
    account = template.format(standin.address)
    outcome = snowsink.load([{"id": 1}], account=account, endpoint=None, expect=Exit.CONFIG)
    outcome.names("`account`")
    assert not standin.requests


@pytest.mark.parametrize("setting", ["role", "warehouse", "database"])
@pytest.mark.parametrize("auth", ["key_pair", "password"])
def test_a_name_that_is_not_there_says_what_to_change(snowsink, standin, auth, setting):
    snowsink.config["sink"]["auth"] = standin.config(auth=auth)["sink"]["auth"]
    outcome = snowsink.load([{"id": 1}], expect=Exit.CONFIG, **{setting: "nothing"})
    outcome.names(setting, "role")
    assert outcome.error["code"]


def test_a_full_table_name_needs_no_database(snowsink, db):
    settings = {"database": None, "schema": None}
    snowsink.load([{"id": 1}], expect=Exit.CONFIG, **settings).names("`database` is missing")
    snowsink.load([{"id": 1}], table="db.raw.t", **settings)
    assert db.select("ID", "DB.RAW.T") == [(1,)]
