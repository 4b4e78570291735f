"""Backs the database and both stores up to a folder or a bucket, and restores them."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import delete, select

from probekeeper.capture import warc
from probekeeper.errors import ConflictError, InputError, StoreError
from probekeeper.private_store import require_sound_state
from probekeeper.progress import progress
from probekeeper.publish.repository.layout import RENEWAL, TARGETS, TIMESTAMP
from probekeeper.publish.writing import object_headers
from probekeeper.store import open_store
from probekeeper.store.dumps import dump_tables, load_tables, require_empty
from probekeeper.store.folder import FolderStore
from probekeeper.store.migrations import current_revision
from probekeeper.store.objects import POINTER, MissingObjectError, ObjectStore, lies_inside
from probekeeper.store.schema.lists import lists
from probekeeper.store.schema.people import sign_ins
from probekeeper.visits.stored import SNAPSHOT_PREFIX, damage_notice
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_FORMAT = 1
# Written last, so that a backup that was cut short is not taken for a whole one.
_INDEX = "backup.json"


def back_up(ws: Workspace, destination: str, *, database_only: bool = False) -> str:
    """Writes a backup and returns its address. It holds the signing key, snapshots and names: keep it private."""
    target = _open(ws, destination)
    ws.db.require_intact()
    if not database_only:
        require_sound_state(ws)
    with ws.db.read() as connection:
        if not connection.scalar(select(lists.c.name).limit(1)):
            raise InputError(f"{ws.db} holds no list, so there is nothing to back up. Check --home and database_url.")
    for store in (ws.published, ws.snapshots):
        if lies_inside(target.address(), store):
            raise InputError(f"{target.address()} lies inside {store.address()}. Give the backup its own place.")
    if next(target.keys(), None):
        raise InputError(f"{target.address()} is not empty. Name a new folder or prefix for each backup.")
    digests: dict[str, str] = {}
    addresses = _files_of_neighbours(target)

    def keep(key: str, data: bytes) -> None:
        digest = digests[key] = hashlib.sha256(data).hexdigest()
        target.put(key, data, same_as=addresses.get(digest))
        addresses[digest] = target.address(key)

    # Rows first: files are only ever added while pruning and publishing wait, so every row will find its file.
    with ws.db.lock("maintenance"), ws.db.lock("publish"):
        for number, (table, part) in enumerate(dump_tables(ws.db)):
            keep(f"database/{table}/{number:06}.jsonl.gz", part)
        for name, store in {} if database_only else _stores(ws).items():
            # Without that note, the next publisher signs all TUF metadata anew, above what probes have seen since.
            keys = [key for key in store.keys() if (name, key) != ("snapshots", RENEWAL.key)]  # noqa: SIM118
            with progress(f"Copying {name}", len(keys)) as advance:
                for key in keys:
                    data = store.get(key)
                    if store is ws.snapshots and key.startswith(SNAPSHOT_PREFIX) and not warc.is_whole(data):
                        log.warning("%s", damage_notice(ws, key))
                    keep(f"{name}/{key}", data)
                    advance(1)
    index = {"format": _FORMAT, "made_at": ws.now(), "revision": current_revision(ws.db), "files": digests}
    target.put(_INDEX, orjson.dumps(index, option=orjson.OPT_INDENT_2))
    return target.address()


def restore(ws: Workspace, source: str) -> None:
    """Loads a backup into an empty database. Objects that the stores already have are left as they are."""
    backup = _open(ws, source)
    index = _read_index(backup)
    files: Mapping[str, str] = index["files"]
    with ws.db.read() as connection:
        require_empty(connection, ws.db)

    def checked(key: str) -> bytes:
        data = backup.get(key)
        if hashlib.sha256(data).hexdigest() != files[key]:
            raise InputError(f"{backup.address(key)} is damaged, so the restore stopped. Use another backup.")
        return data

    def parts(table: str) -> Iterator[bytes]:
        return (checked(key) for key in sorted(files) if key.startswith(f"database/{table}/"))

    addresses: dict[str, str] = {}
    for name, store in _stores(ws).items():
        keys = [key.removeprefix(f"{name}/") for key in files if key.startswith(f"{name}/")]
        with progress(f"Restoring {name}", len(keys)) as advance:
            for key in sorted(keys, key=lambda key: key in (POINTER, TIMESTAMP)):
                options, digest = object_headers(key) if name == "published" else {}, files[f"{name}/{key}"]
                if name == "published" and key.startswith(("releases/", TARGETS)):
                    options["same_as"], addresses[digest] = addresses.get(digest), store.address(key)
                with suppress(ConflictError):
                    store.put(key, checked(f"{name}/{key}"), if_absent=True, **options)
                advance(1)
    tables = {key.split("/")[1] for key in files if key.startswith("database/")}
    load_tables(ws.db, index["revision"], {table: parts(table) for table in tables})
    with ws.db.write() as connection:
        # The backup does not know who has been revoked since.
        if connection.execute(delete(sign_ins)).rowcount:
            log.warning(
                "Everybody is signed out of the review app. Check `probekeeper people list`, and send new links."
            )


def _files_of_neighbours(target: ObjectStore) -> dict[str, str]:
    """Finds the files of the backups beside a folder, back to the newest with stores. Returns addresses by hash."""
    indexes = Path(target.address()).resolve().parent.glob(f"*/{_INDEX}") if isinstance(target, FolderStore) else ()
    found: dict[str, str] = {}
    with suppress(OSError):
        for index in sorted(indexes, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            with suppress(InputError, StoreError):
                files = _read_index(FolderStore(index.parent))["files"]
                found = {str(digest): str(index.parent / key) for key, digest in files.items()} | found
                if not all(key.startswith("database/") for key in files):
                    break
    return found


def _stores(ws: Workspace) -> dict[str, ObjectStore]:
    return {"snapshots": ws.snapshots, "published": ws.published}


def _open(ws: Workspace, location: str) -> ObjectStore:
    return open_store(location, Path.cwd(), ws.settings.s3_endpoint, private=True)


def _read_index(backup: ObjectStore) -> dict[str, Any]:
    try:
        index = orjson.loads(backup.get(_INDEX))
        if index["format"] > _FORMAT:
            raise InputError("This backup was made by a newer probekeeper. Upgrade this one.")
        return {"revision": index["revision"], "files": dict(index["files"])}
    except (MissingObjectError, ValueError, KeyError, TypeError):
        raise InputError(f"{backup.address()} is not a whole backup: {_INDEX} is missing or damaged.") from None
