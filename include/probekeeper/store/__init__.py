"""The database, the object stores and their migrations."""

from collections.abc import Mapping
from pathlib import Path

from probekeeper.errors import SettingsError
from probekeeper.store.folder import FolderStore
from probekeeper.store.objects import ObjectStore


def open_store(
    location: str,
    home: Path,
    s3_endpoint: str | None = None,
    *,
    private: bool = False,
    s3_login: Mapping[str, str] | None = None,
) -> ObjectStore:
    if location.startswith("s3://"):
        from probekeeper.store.s3 import S3Store

        return S3Store(location, s3_endpoint, s3_login)
    if "://" in location:
        raise SettingsError(f"A store is a folder or an s3:// URL, not {location.partition('://')[0]}://.")
    return FolderStore(home / Path(location).expanduser(), private=private)
