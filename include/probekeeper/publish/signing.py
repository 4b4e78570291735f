"""Ed25519 signatures in minisign's format, so that a probe needs nothing of ours to check a release."""

import hashlib
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from probekeeper.publish.records import VerificationError

_KEY_TAG = b"Ed"
# Marks a signature of the message's BLAKE2b-512 hash.
_HASHED_TAG = b"ED"
_TRUSTED = b"trusted comment: "
_MINISIGN_SECRET_BYTES = 158


class OtherKeyError(VerificationError):
    """The signature names another key."""


@dataclass(frozen=True, slots=True)
class PublicKey:
    key_id: bytes
    key: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parses a minisign public key file, or its second line alone. Raises ValueError."""
        raw = _payload(text)
        if len(raw) != 42 or not raw.startswith(_KEY_TAG):
            raise ValueError("not a minisign public key")
        return cls(raw[2:10], raw[10:])

    def __str__(self) -> str:
        return b64encode(_KEY_TAG + self.key_id + self.key).decode()

    def file_text(self) -> str:
        return f"untrusted comment: minisign public key {self.key_id[::-1].hex().upper()}\n{self}\n"

    def verify(self, message: bytes, signature_file: bytes, address: str) -> None:
        try:
            _, first, comment, second = signature_file.splitlines()[:4]
            packet, of_comment = b64decode(first, validate=True), b64decode(second, validate=True)
            tag, key_id, signature = packet[:2], packet[2:10], packet[10:]
            if tag != _HASHED_TAG or not comment.startswith(_TRUSTED):
                raise InvalidSignature
            if key_id != self.key_id:
                raise OtherKeyError(f"{address} has the signature of another key. Ask its publisher for the key.")
            verifier = Ed25519PublicKey.from_public_bytes(self.key)
            verifier.verify(signature, hashlib.blake2b(message).digest())
            verifier.verify(of_comment, signature + comment.removeprefix(_TRUSTED))
        except (ValueError, InvalidSignature):
            raise VerificationError(
                f"{address} does not match its signature: it was damaged or tampered with. Do not use it."
            ) from None


@dataclass(frozen=True, slots=True)
class SigningKey:
    seed: bytes = field(repr=False)
    public: PublicKey

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parses 32 bytes in base64, or what `minisign -G -W` writes. Raises ValueError."""
        raw = _payload(text)
        if len(raw) == _MINISIGN_SECRET_BYTES and raw.startswith(_KEY_TAG + b"\0\0"):
            key_id, seed = raw[54:62], raw[62:94]
        elif len(raw) == 32:
            key_id, seed = b"", raw
        else:
            raise ValueError("not a signing key")
        key = Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()
        return cls(seed, PublicKey(key_id or hashlib.sha256(key).digest()[:8], key))

    def sign(self, message: bytes, comment: str) -> bytes:
        signer = Ed25519PrivateKey.from_private_bytes(self.seed)
        signature = signer.sign(hashlib.blake2b(message).digest())
        lines = (
            b"untrusted comment: signature of a probekeeper release",
            b64encode(_HASHED_TAG + self.public.key_id + signature),
            _TRUSTED + comment.encode(),
            b64encode(signer.sign(signature + comment.encode())),
        )
        return b"\n".join(lines) + b"\n"


def new_key_text() -> str:
    return f"untrusted comment: probekeeper signing key, format 1\n{b64encode(secrets.token_bytes(32)).decode()}\n"


def _payload(text: str) -> bytes:
    words = text.split()
    return b64decode(words[-1], validate=True) if words else b""
