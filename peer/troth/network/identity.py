"""Keys, the IDs derived from them, and signed messages."""

import base64
import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from google.protobuf.message import DecodeError, Message

from troth.addresses import ID_LENGTH
from troth.errors import InvalidInput, TrothError
from troth.home import Home, write_once
from troth.v1.exchange_pb2 import Signed

M = TypeVar("M", bound=Message)

_ECDSA = ec.ECDSA(hashes.SHA256(), deterministic_signing=True)


class Forged(TrothError):
    """A remote party's key, signature or signed message is not what it claims to be."""


def _signed_bytes(kind: type[Message], payload: bytes) -> bytes:
    """The versioned type name comes first, so that no signature can stand for another kind of message."""
    return b"%b\0%b" % (kind.DESCRIPTOR.full_name.encode(), payload)


class PublicKey:
    def __init__(self, key: object) -> None:
        if not (isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1)):
            raise Forged("its key is not a P-256 key")
        self._key = key
        self.der = key.public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        self.id = base64.b32encode(hashlib.sha256(self.der).digest()).decode().lower()[:ID_LENGTH]

    @classmethod
    def of_signer(cls, signed: Signed) -> "PublicKey":
        try:
            return cls(serialization.load_der_public_key(signed.public_key))
        except (ValueError, UnsupportedAlgorithm):
            raise Forged("its key cannot be read") from None

    @classmethod
    def of_certificate(cls, der: bytes) -> "PublicKey":
        try:
            return cls(x509.load_der_x509_certificate(der).public_key())
        except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            raise Forged("its certificate cannot be read") from None

    def open(self, signed: Signed, kind: type[M]) -> M:
        """The message, if this key signed it as a `kind`. Nothing is parsed before that is known."""
        payload = signed.payload
        try:
            self._key.verify(signed.signature, _signed_bytes(kind, payload), _ECDSA)
            return kind.FromString(payload)
        except (InvalidSignature, DecodeError):
            raise Forged(f"its {kind.DESCRIPTOR.name} is not validly signed") from None


class Identity:
    """A private key. P-256, because gRPC's TLS refuses Ed25519 certificates."""

    def __init__(self, key: ec.EllipticCurvePrivateKey | None = None) -> None:
        self._key = key or ec.generate_private_key(ec.SECP256R1())
        self.public = PublicKey(self._key.public_key())
        self.id = self.public.id

    @classmethod
    def of(cls, home: Home) -> "Identity":
        """The home's identity, made on first use."""
        home.create()
        write_once(home.key, cls().private_pem())
        return cls._load(home.key)

    @classmethod
    def _load(cls, path: Path) -> "Identity":
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), None)
            if isinstance(key, ec.EllipticCurvePrivateKey):
                return cls(key)
        except (ValueError, TypeError, UnsupportedAlgorithm, Forged):
            pass
        raise InvalidInput(f"{path} is not a P-256 private key. Restore it, or delete it to take a new ID")

    def private_pem(self) -> bytes:
        return self._key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )

    def sign(self, message: Message, *, with_key: bool = True) -> Signed:
        payload = message.SerializeToString()
        signature = self._key.sign(_signed_bytes(type(message), payload), _ECDSA)
        return Signed(payload=payload, signature=signature, public_key=self.public.der if with_key else None)

    def certificate_pem(self) -> bytes:
        """Self-signed and valid at any date: only the key matters, and clocks may be wrong.

        The same key always gives the same bytes, so replicas behind one address all match a caller's pin.
        """
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, tls_name(self.id))])
        # Callers pin it as a root. With any wider usage, it could vouch for other certificates.
        signatures_only = x509.KeyUsage(True, False, False, False, False, False, False, False, False)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(name)
            .issuer_name(name)
            .public_key(self._key.public_key())
            .serial_number(1)
            .not_valid_before(datetime(1970, 1, 1, tzinfo=UTC))
            .not_valid_after(datetime(9999, 12, 31, tzinfo=UTC))
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(tls_name(self.id))]), critical=False)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(signatures_only, critical=True)
            .sign(self._key, hashes.SHA256(), ecdsa_deterministic=True)
        )
        return certificate.public_bytes(serialization.Encoding.PEM)


def tls_name(peer_id: str) -> str:
    return f"{peer_id}.troth.invalid"
