"""A private CA, and the server certificate that it signs."""

import ipaddress
import ssl
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Authority:
    """Signs for whichever host a client asks for."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string("CN=Snowflake stand-in CA")
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        certificate = self._sign(self._name, self._key, x509.BasicConstraints(True, 0), usage)
        self.ca_file = directory / "ca.pem"
        self.ca_file.write_bytes(certificate)
        self.context = self._context(None)
        self.context.sni_callback = self._choose

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> bytes:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            self._name,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=90),
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM)

    def _context(self, host: str | None) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.DNSName(host) if host else x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
        certificate = self._sign(
            x509.Name.from_rfc4514_string("CN=Snowflake stand-in"),
            key,
            x509.SubjectAlternativeName([name]),
            x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]),
        )
        secret = key.private_bytes(
            PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(dir=self._directory) as chain:
            chain.write(certificate + secret)
            chain.flush()
            context.load_cert_chain(chain.name)
        return context

    def _choose(self, socket: ssl.SSLSocket | ssl.SSLObject, host: str | None, _: object) -> None:
        if host:
            with self._lock:
                if host not in self._contexts:
                    self._contexts[host] = self._context(host)
                socket.context = self._contexts[host]
