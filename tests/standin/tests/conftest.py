"""Clients of the stand-in. It is their proxy too, so that no request can leave the machine."""

import pytest
import requests
import snowflake.connector
from cryptography.hazmat.primitives.serialization import load_pem_private_key


@pytest.fixture(autouse=True)
def on_loopback(standin, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, standin.plain_url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(standin.ca_file))
    monkeypatch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def connect(standin):
    """Logs in with Snowflake's Python connector, by key pair unless told otherwise."""
    opened = []

    def connect(**login):
        key = load_pem_private_key(standin.private_key_pem.encode(), None)
        connection = snowflake.connector.connect(
            account=standin.account,
            user=standin.user,
            warehouse="wh",
            database="db",
            disable_ocsp_checks=True,
            platform_detection_timeout_seconds=0,
            **(login or {"private_key": key}),
        )
        opened.append(connection)
        return connection.cursor()

    yield connect
    for connection in opened:
        connection.close()


@pytest.fixture
def rest(standin):
    """Sends a request with the access token."""

    def rest(method, path, headers=None, host=standin.address, **options):
        usual = {"Authorization": f"Bearer {standin.token}"}
        url = f"https://{host}{path}"
        return requests.request(method, url, headers=usual | (headers or {}), timeout=30, **options)

    return rest
