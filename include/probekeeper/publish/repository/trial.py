"""Tries the repository as a new probe would."""

import tempfile
from pathlib import Path

from probekeeper.errors import ProbekeeperError
from probekeeper.publish.manifest import Manifest
from probekeeper.publish.mirrors import Mirror
from probekeeper.publish.offers import TufOffer, find_first_root
from probekeeper.publish.records import VerificationError
from probekeeper.publish.signing import PublicKey
from probekeeper.store.objects import ObjectStore


def try_as_probe(store: ObjectStore, key: PublicKey, manifest: Manifest) -> None:
    """Raises VerificationError unless the repository gives every file of this release."""
    mirror = Mirror(store.address(), lambda name, most: store.get(name, 0, most))
    try:
        if (root := find_first_root(mirror, key)) is None:
            raise VerificationError("The first root's signature is missing.")
        with tempfile.TemporaryDirectory() as folder:
            offer = TufOffer(mirror, root, Path(folder))
            if offer.label.version != manifest.version:
                raise VerificationError(f"TUF offers {offer.label.version}, not the current release.")
            for path in manifest.files:
                offer.fetch(path)
    except ProbekeeperError as error:
        raise VerificationError(f"A probe would say: {error} To mend it, run `probekeeper publish`.") from None
