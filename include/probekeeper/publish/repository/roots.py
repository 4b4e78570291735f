"""The chain of TUF roots, and the keys that they name.

The root key signs only roots. One online key, derived from the signing key, signs every other role. A rotation adds two
roots: the first admits both online keys, and the second drops the old one once nothing current has its signature.
"""

import hmac
import logging
import os
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import NamedTuple

import orjson
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner, Key
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, Root

from probekeeper.errors import InputError, UnsoundStateError
from probekeeper.publish.records import VerificationError
from probekeeper.publish.repository.layout import FOLDER, ROOTS_FILE, metadata_key, root_signature_key
from probekeeper.publish.repository.reminders import ROOT_NOTICE
from probekeeper.publish.repository.roles import signed_bytes
from probekeeper.publish.signing import SigningKey, new_key_text
from probekeeper.publish.writing import put_public
from probekeeper.store.objects import ObjectStore, find_object, lies_inside
from probekeeper.textfiles import read_text_file

log = logging.getLogger(__name__)

_LIFE = timedelta(days=730)
_ONLINE_ROLES = ("targets", "snapshot", "timestamp")


class SignedRoot(NamedTuple):
    data: bytes
    # By the signing key of its day, in minisign's format.
    signature: bytes

    @property
    def root(self) -> Root:
        return Metadata[Root].from_bytes(self.data).signed


class RootChain:
    """The roots that the private store has, and those that another publisher with our keys has added since."""

    def __init__(self, published: ObjectStore, private: ObjectStore, key: SigningKey, now: datetime) -> None:
        self._published, self._private, self._key, self._now = published, private, key, now
        self._saved, self._root_key = self._load()
        self._found = self._read_published()
        self._chain = self._joined()

    @property
    def newest(self) -> Root:
        return self._chain[-1].root

    @property
    def online_signer(self) -> CryptoSigner:
        return self._online_signer(len(self._chain))

    def require_usable(self) -> None:
        """Raises if probes would refuse what we sign, and only a root key that we lack could mend that."""
        if not self._chain or self._holds_root_key():
            return
        if not self._admits_us() or self.newest.is_expired(self._now):
            cause = "has expired" if self._admits_us() else "does not know this signing key"
            raise UnsoundStateError(
                f"The TUF root {cause}, and its key is not in the private store. Bring that key, and run `probekeeper "
                f"rotate-keys --root-key FILE`. If it is lost, delete {self._private.address(ROOTS_FILE)} and "
                f"{self._published.address(FOLDER)}, set a new signing_key, run "
                "`probekeeper publish --force`, and give every probe the new `probekeeper public-key`."
            )

    def prepare(self) -> None:
        """Makes the first root. With the root key at hand, it also follows a new signing key and forestalls expiry."""
        self.require_usable()
        if not self._chain:
            if self._found:
                log.warning("The TUF roots are not ours, so a new chain begins. Give every probe the public key again.")
            self._root_key = new_key_text()
            signer = _root_signer(self._root_key)
            self._append(signer, [self._online_signer(1).public_key], signer)
        elif self._holds_root_key() and (not self._admits_us() or self.newest.is_expired(self._now + 2 * ROOT_NOTICE)):
            self._extend(self._root_key, self._root_key)
        if self._chain != self._saved:
            self._save()

    def rotate(self, root_key: Path | None, new_root_key: Path | None) -> None:
        """Replaces the keys, as of the next renewal. An offline root key stays, unless a new one is named."""
        old = read_text_file(root_key) if root_key else self._root_key
        new = old if root_key and not new_root_key else new_key_text()
        if not self._is_root_key(old):
            cause = f"{root_key} is not the present root key" if root_key else "The private store has no root key"
            raise InputError(f"{cause}. Give --root-key the file that the last `rotate-keys --new-root-key` wrote.")
        if new_root_key:
            self._write_offline(new_root_key, new)
        self._extend(old, new)
        self._root_key = "" if root_key or new_root_key else new
        self._save()

    def publish(self, *, newest_too: bool) -> None:
        """Writes the roots that the store lacks. The newest must wait until the timestamp has its key's signature."""
        for index, signed in enumerate(self._chain if newest_too else self._chain[:-1]):
            found = self._found[index] if index < len(self._found) else None
            if not found or found.data != signed.data:
                put_public(self._published, metadata_key("root", index + 1), signed.data)
            if not found or found.signature != signed.signature:
                put_public(self._published, root_signature_key(index + 1), signed.signature)
            self._found[index : index + 1] = [signed]
        # A client would stop at any root that does not follow from ours.
        for version in range(len(self._found), len(self._chain), -1):
            self._published.delete(root_signature_key(version))
            self._published.delete(metadata_key("root", version))
            self._found.pop()

    def _extend(self, old_root_key: str, new_root_key: str) -> None:
        old, new = _root_signer(old_root_key), _root_signer(new_root_key)
        leaving = [self.newest.keys[keyid] for keyid in self.newest.roles["timestamp"].keyids]
        coming = self._online_signer(len(self._chain) + 2).public_key
        self._append(new, [*leaving, coming], old, new)
        self._append(new, [coming], new)

    def _append(self, owner: CryptoSigner, online: list[Key], *signers: CryptoSigner) -> None:
        root = Root(len(self._chain) + 1, expires=self._now + _LIFE)
        root.add_key(owner.public_key, "root")
        for role in _ONLINE_ROLES:
            for key in online:
                root.add_key(key, role)
        data = signed_bytes(root, *signers)
        self._chain.append(SignedRoot(data, self._key.sign(data, f"root:{root.version}")))

    def _online_signer(self, version: int) -> CryptoSigner:
        # Both roots of a rotation name the same new key.
        return _signer(hmac.digest(self._key.seed, f"TUF online key {version | 1}".encode(), "sha256"))

    def _admits_us(self) -> bool:
        return self.online_signer.public_key.keyid in self.newest.roles["timestamp"].keyids

    def _holds_root_key(self) -> bool:
        return self._is_root_key(self._root_key)

    def _is_root_key(self, text: str) -> bool:
        try:
            return bool(self._chain) and _root_signer(text).public_key.keyid in self.newest.roles["root"].keyids
        except ValueError:
            return False

    def _read_published(self) -> list[SignedRoot]:
        found = []
        for version in count(1):
            if (data := find_object(self._published, metadata_key("root", version))) is None:
                break
            found.append(SignedRoot(data, find_object(self._published, root_signature_key(version)) or b""))
        return found

    def _joined(self) -> list[SignedRoot]:
        """Believes a published root only if our signing key vouches for it, or the root before does."""
        chain = list(self._saved)
        for index, found in enumerate(self._found):
            if index < len(chain) and chain[index].data == found.data:
                continue
            if self._is_signed_by_us(found, index + 1):
                chain = [*chain[:index], *self._found[len(chain) : index], found]
            elif chain and index == len(chain) and _follows(found, chain[-1].root):
                chain.append(found)
        return chain

    def _is_signed_by_us(self, found: SignedRoot, version: int) -> bool:
        with suppress(VerificationError, RepositoryError):
            self._key.public.verify(found.data, found.signature, "")
            return found.root.version == version
        return False

    def _load(self) -> tuple[list[SignedRoot], str]:
        if (data := find_object(self._private, ROOTS_FILE)) is None:
            return [], ""
        try:
            stored = orjson.loads(data)
            chain = [SignedRoot(root.encode(), signature.encode()) for root, signature in stored["roots"]]
            if [signed.root.version for signed in chain] == list(range(1, len(chain) + 1)):
                return chain, str(stored["root_key"])
        except (ValueError, LookupError, TypeError, AttributeError, RepositoryError):
            pass
        raise UnsoundStateError(
            f"{self._private.address(ROOTS_FILE)} is damaged. Restore it from a backup. If you cannot, delete it: "
            "publishing goes on, but a root key that was kept there is lost."
        )

    def _save(self) -> None:
        roots = [[part.decode(errors="replace") for part in signed] for signed in self._chain]
        self._private.put(ROOTS_FILE, orjson.dumps({"format": 1, "root_key": self._root_key, "roots": roots}))
        self._saved = list(self._chain)

    def _write_offline(self, path: Path, text: str) -> None:
        if lies_inside(str(path.resolve()), self._published):
            raise InputError(f"{path} lies inside published, where anyone could read it. Name another place.")
        try:
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Name a new file. No key was changed.") from None


def _signer(seed: bytes) -> CryptoSigner:
    return CryptoSigner(Ed25519PrivateKey.from_private_bytes(seed))


def _root_signer(text: str) -> CryptoSigner:
    return _signer(SigningKey.parse(text).seed)


def _follows(found: SignedRoot, before: Root) -> bool:
    with suppress(RepositoryError):
        metadata = Metadata[Root].from_bytes(found.data)
        before.verify_delegate("root", metadata.signed_bytes, metadata.signatures)
        return isinstance(metadata.signed, Root) and metadata.signed.version == before.version + 1
    return False
