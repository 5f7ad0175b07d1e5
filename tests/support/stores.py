"""Object stores that others wrote, on loopback: moto for S3 and azurite for Azure."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from threading import Thread
from typing import Any

import boto3
import requests
from azure.storage.blob import ContainerClient, generate_container_sas

from standin.message import Request
from support.program import ROOT

AZURITE = ROOT / "target/azurite/node_modules/.bin/azurite-blob"
BUCKET = "bucket"
REGION = "us-west-2"
AZURE_ACCOUNT = "snowsink"
AZURE_KEY = "bm90IGEgcmVhbCBhY2NvdW50IGtleQ=="


@contextmanager
def serving(command: list[str], **env: str) -> Iterator[str]:
    """Yields the address that the server prints."""
    env |= {"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"}
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        assert server.stdout
        found = (re.search(r"http://(127\.0\.0\.1:[1-9]\d*)", line) for line in server.stdout)
        try:
            address = next(match[1] for match in found if match)
            Thread(target=server.stdout.read, daemon=True).start()
            yield address
        finally:
            server.kill()


def replay(request: Request, address: str) -> int:
    """Sends a request that the stand-in recorded, as it was, and returns the status."""
    connection = HTTPConnection(address)
    connection.request(request.method, request.target, request.body, request.headers)
    with connection.getresponse() as response:
        return response.status


@dataclass
class Moto:
    address: str
    # Temporary, as an internal stage's are: AccessKeyId, SecretAccessKey and SessionToken.
    keys: dict[str, str]

    def client(self, service: str) -> Any:
        return boto3.client(
            service,
            REGION,
            endpoint_url=f"http://{self.address}",
            aws_access_key_id=self.keys["AccessKeyId"],
            aws_secret_access_key=self.keys["SecretAccessKey"],
            aws_session_token=self.keys["SessionToken"],
        )

    def check_signatures(self, on: bool) -> None:
        """Until this is on, moto takes any."""
        with requests.Session() as session:
            session.trust_env = False
            url = f"http://{self.address}/moto-api/reset-auth"
            session.post(url, data=b"0" if on else b"inf").raise_for_status()

    def files(self, prefix: str) -> dict[str, bytes]:
        self.check_signatures(False)
        s3 = self.client("s3")
        listed = s3.list_objects_v2(Bucket=BUCKET, Prefix=prefix).get("Contents", [])
        keys = [each["Key"] for each in listed]
        return {key: s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys}


@contextmanager
def moto() -> Iterator[Moto]:
    with serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", "0"]) as address:
        store = Moto(
            address, dict.fromkeys(("AccessKeyId", "SecretAccessKey", "SessionToken"), "x")
        )
        region = {"LocationConstraint": REGION}
        store.client("s3").create_bucket(Bucket=BUCKET, CreateBucketConfiguration=region)
        allow = [{"Effect": "Allow", "Action": "s3:PutObject", "Resource": "*"}]
        policy = json.dumps({"Version": "2012-10-17", "Statement": allow})
        iam = store.client("iam")
        role = iam.create_role(RoleName="stage", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
        iam.put_role_policy(RoleName="stage", PolicyName="put", PolicyDocument=policy)
        assumed = store.client("sts").assume_role(RoleArn=role, RoleSessionName="load")
        yield Moto(address, assumed["Credentials"])


@dataclass
class Azurite:
    address: str
    container: ContainerClient

    @staticmethod
    def sas(key: str = AZURE_KEY) -> str:
        expiry = "2100-01-01T00:00:00Z"
        return generate_container_sas(AZURE_ACCOUNT, BUCKET, key, permission="w", expiry=expiry)

    def files(self, prefix: str) -> dict[str, bytes]:
        names = [blob.name for blob in self.container.list_blobs(prefix)]
        return {name: self.container.download_blob(name).readall() for name in names}


@contextmanager
def azurite() -> Iterator[Azurite]:
    assert AZURITE.exists(), f"{AZURITE} is missing: run `make test-all`"
    options = "--disableTelemetry --inMemoryPersistence --skipApiVersionCheck --silent"
    command = [str(AZURITE), "--blobHost", "127.0.0.1", "--blobPort", "0", *options.split()]
    with serving(command, AZURITE_ACCOUNTS=f"{AZURE_ACCOUNT}:{AZURE_KEY}") as address:
        login = {"account_name": AZURE_ACCOUNT, "account_key": AZURE_KEY}
        url = f"http://{address}/{AZURE_ACCOUNT}"
        with ContainerClient(url, BUCKET, login, use_env_settings=False) as container:
            container.create_container()
            yield Azurite(address, container)
