"""Builds and signs the metadata of the roles below the root.

A small release is listed in `targets` itself. A larger one is spread over 256 bins by the hash of each path. They hang
below 16 groups, so that a probe reads two lists of 16 delegations, not one of 256.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from securesystemslib.signer import Signer
from tuf.api.metadata import (
    DelegatedRole,
    Delegations,
    Metadata,
    MetaFile,
    Signed,
    Snapshot,
    TargetFile,
    Targets,
    Timestamp,
)

from probekeeper.publish.manifest import FileFacts
from probekeeper.publish.repository.layout import LABEL, ReleaseLabel, metadata_key

MOST_FILES_WITHOUT_BINS = 64
_DIGITS = "0123456789abcdef"

Files = Mapping[str, FileFacts]


def signed_bytes(signed: Signed, *signers: Signer) -> bytes:
    metadata = Metadata(signed)  # type: ignore[type-var]
    for signer in signers:
        metadata.sign(signer, append=True)
    return metadata.to_bytes()


@dataclass(slots=True)
class RoleSigner:
    """Signs one update. No two files get the same version, so a mirror cannot pass one bin off as another."""

    signer: Signer
    # The last one that was given out.
    version: int
    has_bins: bool
    # By key in the store.
    written: dict[str, bytes] = field(default_factory=dict)

    def snapshot(self, label: ReleaseLabel, files: Files, expires: datetime) -> Snapshot:
        """Signs every role."""
        meta = {}
        for name, prefix in self._delegators():
            meta[f"{name}.json"] = self._add(name, Targets(expires=expires, delegations=self._delegations(prefix)))
        return self.next_snapshot(Snapshot(expires=expires, meta=meta), None, label, files)

    def next_snapshot(self, earlier: Snapshot, before: Files | None, label: ReleaseLabel, files: Files) -> Snapshot:
        """Signs the bins whose files are not as `before`. They keep the earlier expiry, so all fall due together."""
        meta, old = dict(earlier.meta), {} if before is None else self._by_bin(before)
        for name, listed in self._by_bin(files).items():
            if listed != old.get(name):
                targets = {
                    path: TargetFile(facts.bytes, {"sha256": facts.sha256}, path) for path, facts in listed.items()
                }
                meta[f"{name}.json"] = self._add(name, Targets(expires=earlier.expires, targets=targets))
        extra = {LABEL: label.model_dump(mode="json")}
        snapshot = Snapshot(expires=earlier.expires, meta=meta, unrecognized_fields=extra)
        self._add("snapshot", snapshot)
        return snapshot

    def timestamp(self, snapshot: Snapshot, expires: datetime) -> bytes:
        self.version += 1
        return signed_bytes(Timestamp(self.version, None, expires, MetaFile(snapshot.version)), self.signer)

    def _add(self, name: str, role: Signed) -> MetaFile:
        role.version = self.version = self.version + 1
        self.written[metadata_key(name, role.version)] = signed_bytes(role, self.signer)
        return MetaFile(role.version)

    def _delegators(self) -> Iterator[tuple[str, str]]:
        if self.has_bins:
            yield "targets", ""
            yield from ((digit, digit) for digit in _DIGITS)

    def _delegations(self, prefix: str) -> Delegations:
        key = self.signer.public_key
        names = [prefix + digit for digit in _DIGITS]
        roles = {name: DelegatedRole(name, [key.keyid], 1, True, path_hash_prefixes=[name]) for name in names}
        return Delegations({key.keyid: key}, roles)

    def _by_bin(self, files: Files) -> Mapping[str, Files]:
        if not self.has_bins:
            return {"targets": files}
        bins: dict[str, dict[str, FileFacts]] = {f"{number:02x}": {} for number in range(256)}
        for path, facts in files.items():
            bins[hashlib.sha256(path.encode()).hexdigest()[:2]][path] = facts
        return bins
