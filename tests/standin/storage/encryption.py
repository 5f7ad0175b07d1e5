"""Client-side encryption of staged files, from the side that has to read them."""

import hashlib
import hmac
import json
from base64 import b64decode, b64encode
from typing import Any

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from standin import errors
from standin.account.objects import Stage
from standin.storage.store import Blob

# Above 2^53, so that a client which reads it as a double is found out.
SMK_ID = 9_007_199_254_740_993


def material(secret: bytes, query_id: str, bits: int) -> dict[str, Any]:
    """Each PUT has a master key of its own, which a file's description names."""
    key = hmac.digest(secret, query_id.encode(), "sha256")[: bits // 8]
    return {"queryStageMasterKey": b64encode(key).decode(), "queryId": query_id, "smkId": SMK_ID}


def material_of(secret: bytes, blob: Blob) -> dict[str, Any] | None:
    text = blob.metadata.get("x-amz-matdesc") or blob.metadata.get("matdesc")
    if text is None:
        return None
    description = json.loads(text)
    if description["smkId"] != str(SMK_ID) or description["keySize"] not in ("128", "256"):
        raise ValueError("the material description names an unknown key")
    return material(secret, description["queryId"], int(description["keySize"]))


def decrypt(master: bytes, wrapped_key: bytes, iv: bytes, body: bytes) -> bytes:
    def undo(key: bytes, mode: modes.ECB | modes.CBC, data: bytes) -> bytes:
        cipher = Cipher(algorithms.AES(key), mode).decryptor()
        unpadder = padding.PKCS7(128).unpadder()
        return unpadder.update(cipher.update(data) + cipher.finalize()) + unpadder.finalize()

    key = undo(master, modes.ECB(), wrapped_key)
    if len(key) != len(master):
        raise ValueError("the file key is not as long as the master key")
    return undo(key, modes.CBC(iv), body)


def _decrypted(stage: Stage, blob: Blob) -> bytes:
    keys = material_of(stage.secret, blob)
    if (keys is not None) != stage.client_encrypted:
        raise ValueError("the file's encryption is not that of its stage")
    if keys is None:
        return blob.data
    if stage.cloud == "S3":
        key, iv = blob.metadata["x-amz-key"], blob.metadata["x-amz-iv"]
    else:
        envelope = json.loads(blob.metadata["encryptiondata"])
        key, iv = envelope["WrappedContentKey"]["EncryptedKey"], envelope["ContentEncryptionIV"]
    return decrypt(b64decode(keys["queryStageMasterKey"]), b64decode(key), b64decode(iv), blob.data)


def open_file(stage: Stage, blob: Blob) -> bytes:
    """The file's content, checked against the digest that came with it."""
    if blob.planted:
        return blob.data
    try:
        content = _decrypted(stage, blob)
        digest = blob.metadata.get("sfcdigest" if stage.cloud == "AZURE" else "sfc-digest")
        if not stage.url and digest != b64encode(hashlib.sha256(content).digest()).decode():
            raise ValueError("the digest does not match")
    except (ValueError, KeyError) as error:
        raise errors.bad_value("100089", f"Failed to decrypt a staged file: {error}") from None
    return content
