"""Checks that an empty private store is new, and not lost."""

from contextlib import suppress

from sqlalchemy import select

from probekeeper.errors import StoreError, UnsoundStateError
from probekeeper.store.objects import POINTER, has_object
from probekeeper.store.schema.observations import captures
from probekeeper.store.schema.releases import releases
from probekeeper.workspace import Workspace

KEY_FILE = "keys/signing.key"
# Written before anything is published.
REMOVALS_FILE = "state/removals.json"
AUDIT_REPORTS = "audits/"
NEW_KEY_ADVICE = (
    "set signing_key to the output of `openssl rand -base64 32`, run `probekeeper publish --force`, "
    "and give every probe the new `probekeeper public-key`"
)


def require_sound_state(ws: Workspace) -> None:
    """Raises UnsoundStateError if this home has used the private store, and it is now missing or empty."""
    store = ws.snapshots
    if has_object(store, REMOVALS_FILE) or has_object(store, KEY_FILE):
        return
    with ws.db.read() as connection:
        has_published = connection.scalar(select(releases.c.version).limit(1)) is not None
        snapshot = connection.scalar(select(captures.c.warc_key).where(captures.c.warc_key.is_not(None)).limit(1))
    if snapshot and next(store.keys(snapshot.partition("/")[0] + "/"), None):
        return
    if not ws.settings.signing_key:
        with suppress(StoreError):
            has_published = has_published or has_object(ws.published, POINTER)
    if has_published or snapshot:
        needs_key = has_published and not ws.settings.signing_key
        raise UnsoundStateError(
            f"The private store {store.address()} is absent or empty, but this home has used it. Check the setting "
            "snapshots and the disk, or copy the folder snapshots of a backup there. If you cannot get it back, "
            f"{NEW_KEY_ADVICE if needs_key else 'run `probekeeper publish --force`'}."
        )


def audit_report_key(list_name: str) -> str:
    return f"{AUDIT_REPORTS}{list_name}.html"
