"""The `stageInfo` that tells a driver where a stage's files are."""

from typing import Any
from urllib.parse import quote, urlencode

from standin.account.objects import Stage
from standin.storage.store import REGION, Store

GCS_HOST = "storage.googleapis.com"


def presigned(store: Store, stage: Stage, key: str) -> str | None:
    if stage.cloud != "GCS" or not store.presigned:
        return None
    query = urlencode({"X-Goog-Signature": store.issue(stage.bucket, key).token})
    return f"https://{GCS_HOST}/{stage.bucket}/{quote(key)}?{query}"


def sas(token: str) -> str:
    return urlencode({"sv": "2020-08-04", "sr": "c", "sp": "rwl", "sig": token})


def stage_info(store: Store, stage: Stage, prefix: str, file_name: str) -> dict[str, Any]:
    account, _, bucket = stage.bucket.rpartition("/")
    credential = store.issue(stage.bucket, prefix)
    url = presigned(store, stage, prefix + file_name)
    credentials = {
        "S3": {
            "AWS_KEY_ID": credential.id,
            "AWS_SECRET_KEY": credential.secret,
            "AWS_TOKEN": credential.token,
        },
        "AZURE": {"AZURE_SAS_TOKEN": "?" + sas(credential.token)},
        "GCS": {} if url else {"GCS_ACCESS_TOKEN": credential.token},
    }
    return {
        "locationType": stage.cloud,
        "location": f"{bucket}/{prefix}",
        "path": prefix,
        "region": {"S3": REGION, "AZURE": "westus2", "GCS": "US-CENTRAL1"}[stage.cloud],
        "storageAccount": account or None,
        "endPoint": "blob.core.windows.net" if account else None,
        "isClientSideEncrypted": stage.client_encrypted,
        "presignedUrl": url,
        "useS3RegionalUrl": False,
        "useRegionalUrl": False,
        "useVirtualUrl": False,
        "creds": credentials[stage.cloud],
    } | store.stage_info
