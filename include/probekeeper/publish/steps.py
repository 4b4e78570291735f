"""Publishes the lists, and takes a release back."""

import logging
import socket
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from probekeeper.curation.removals import lost_removals, note_removals, remove_again
from probekeeper.curation.safety import load_safety
from probekeeper.errors import ConflictError, InputError, ProbekeeperError, SettingsError, UnsoundStateError
from probekeeper.private_store import KEY_FILE, NEW_KEY_ADVICE, require_sound_state
from probekeeper.publish.contents import evidence_date, release_contents
from probekeeper.publish.formats import read_rows
from probekeeper.publish.manifest import Manifest, sequence_of
from probekeeper.publish.publisher import Publisher
from probekeeper.publish.records import HeldError, Publication, sha256
from probekeeper.publish.releases import find_release, load_list, load_manifest, read_file
from probekeeper.publish.repository.layout import TIMESTAMP
from probekeeper.publish.repository.reminders import remind_operator
from probekeeper.publish.retention import drop_old_releases
from probekeeper.publish.signing import SigningKey, new_key_text
from probekeeper.publish.soundness.faults import (
    Release,
    ReleaseCheck,
    load_last_release,
    named,
    note_release,
    require_current,
    save_last_release,
)
from probekeeper.publish.soundness.older_database import highest_sequence
from probekeeper.store.objects import POINTER, MissingObjectError, has_object
from probekeeper.store.schema.lists import decisions, entries, lists, study_lists
from probekeeper.store.schema.observations import cycles, urls
from probekeeper.store.schema.releases import releases, row_checks, row_marks
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.publish.repository.renewing import Repository

log = logging.getLogger(__name__)

# Checked before any row is read. The whole file takes longer, and is checked only when there is something to sign.
_LIST_TABLES = (lists, entries, urls, decisions, cycles, releases, row_checks, row_marks)


def publish(ws: Workspace, as_of: datetime | None = None, *, force: bool = False) -> Publication:
    """Releases any changed row, status or priority. Raises EarlierDateError, HeldError or UnsoundStateError.

    `force` makes one anyway, and accepts each fault whose message offers that.
    """
    with ws.db.lock("publish"):
        ws.db.require_intact(*_LIST_TABLES)
        if not force:
            require_sound_state(ws)
        publisher, check = _publisher(ws)
        try:
            publisher.require_not_held()
        except HeldError:
            _renew_if_sound(ws, publisher, check)
            raise
        faults = list(check.store_faults(force=force))
        if (lost := lost_removals(ws)) and force:
            remove_again(ws, lost)
            log.warning("Retired again, as curators had decided: %s.", named([url for _, url in lost]))
        with release_contents(ws) as (draft, rows):
            faults += check.database_faults(draft, rows, [] if force else lost)
            if faults and not (force and draft.lists):
                raise UnsoundStateError(" ".join(["Nothing was published.", *faults]))
            if not draft.lists:
                if _study_lists(ws) and not publisher.parent:
                    return Publication("", False, "", "Nothing was published: every list is for study only.")
                raise InputError("There is no list to publish. Import one with `probekeeper import FILE`.")
            _repository(ws, publisher).roots().require_usable()
            for fault in faults:
                log.warning("Accepted because of --force: %s", fault)
            note_removals(ws, even_if_absent=True)
            check.adopt()
            rows.save(ws.db)

            def before_signing(manifest: Manifest) -> None:
                ws.db.require_intact()
                save_last_release(ws, _release(publisher, manifest.version), is_out=False)

            publisher.before_signing = before_signing
            publication = publisher.publish(draft, as_of or _newest_date(ws, publisher.parent), force=force)
        if publication.is_new:
            save_last_release(ws, _release(publisher, publication.version))
        _renew(ws, publisher, afresh=force)
        drop_old_releases(ws.published, ws.settings.keep_releases)
        return publication


def keep_fresh(ws: Workspace) -> None:
    """Renews the TUF timestamp of the current release. A fault is only logged: it must not stop a cycle."""
    try:
        if has_object(ws.published, TIMESTAMP):
            with ws.db.lock("publish"):
                _renew_if_sound(ws, *_publisher(ws))
    except ProbekeeperError as error:
        log.warning("The timestamp for probes was not renewed. %s", error)
        with suppress(ProbekeeperError):
            remind_operator(ws)


def rotate_keys(ws: Workspace, root_key: Path | None, new_root_key: Path | None) -> bool:
    """Replaces the TUF keys. Returns False if probes get them only with the release that a new signing_key needs."""
    with ws.db.lock("publish"):
        require_sound_state(ws)
        publisher, check = _publisher(ws)
        if not has_object(ws.published, TIMESTAMP):
            raise InputError("There are no TUF keys yet. Run `probekeeper publish` first.")
        is_new_key = bool(check.key_has_changed() and ws.settings.signing_key)
        if not is_new_key and (faults := list(check.store_faults())):
            raise UnsoundStateError(" ".join(["No key was changed.", *faults]))
        _repository(ws, publisher).roots().rotate(root_key, new_root_key)
        if not is_new_key:
            _renew(ws, publisher)
        return not is_new_key


def require_publishable(ws: Workspace) -> None:
    """Raises the UnsoundStateError that `publish` would, and changes nothing."""
    with ws.db.lock("publish"):
        ws.db.require_intact(*_LIST_TABLES)
        require_sound_state(ws)
        if not _has_published(ws):
            return
        check = _publisher(ws)[1]
        faults, lost = list(check.store_faults()), lost_removals(ws)
        with release_contents(ws) as (draft, rows):
            faults += check.database_faults(draft, rows, lost)
    if faults:
        raise UnsoundStateError(" ".join(faults))


def roll_back(ws: Workspace, release: str) -> Publication:
    """Publishes an earlier release again as a new version, and holds publishing until `resume`."""
    with ws.db.lock("publish"):
        require_sound_state(ws)
        publisher, check = _publisher(ws)
        if faults := list(check.store_faults()):
            raise UnsoundStateError(" ".join(["Nothing was published.", *faults]))
        if studied := sorted(_study_lists(ws) & find_release(ws.published, release).lists.keys()):
            raise InputError(f"That release has {studied[0]}, which is now for study only. Name a release without it.")
        # A rollback needs no row, so an older database may make one. It must not look up to date afterwards.
        is_older = check.database_is_older
        if not is_older:
            check.adopt()
        _repository(ws, publisher).roots().require_usable()
        publication = publisher.roll_back(release)
        (note_release if is_older else save_last_release)(ws, _release(publisher, publication.version))
        _renew(ws, publisher)
    manifest, safety = load_manifest(ws.published, publication.version), load_safety(ws)
    for name in manifest.lists:
        for item in load_list(ws.published, manifest, name):
            if objection := safety.objection(name, item.row.url, item.row.category_code):
                log.warning("This release has %s on %s. %s", item.row.url, name, objection)
        _warn_of_categories(ws, manifest, f"combined/{name}.csv", safety.denied_categories(name))
        for folder in ("short", "mixed"):
            _warn_of_categories(ws, manifest, f"{folder}/{name}.100.csv", safety.barred_from_short(name))
    return publication


def _warn_of_categories(ws: Workspace, manifest: Manifest, path: str, barred: frozenset[str]) -> None:
    rows = read_rows(read_file(ws.published, manifest, path)) if barred and path in manifest.files else []
    if found := barred & {row.category_code for row in rows}:
        log.warning("This release has %s in %s, which the settings do not allow.", ", ".join(sorted(found)), path)


def signing_key(ws: Workspace) -> SigningKey:
    if ws.settings.signing_key:
        try:
            return SigningKey.parse(ws.settings.signing_key.get_secret_value())
        except ValueError:
            raise SettingsError(
                "signing_key is not a key. Give the output of `openssl rand -base64 32`, "
                "or the text of a secret key from `minisign -G -W`."
            ) from None
    address = ws.snapshots.address(KEY_FILE)
    advice = f"Restore it from a backup, or set signing_key to it. If you cannot get it back, {NEW_KEY_ADVICE}."
    try:
        stored = ws.snapshots.get(KEY_FILE)
    except MissingObjectError:
        if not _has_published(ws):
            # Of two workers that start together, both use the key of the first.
            with suppress(ConflictError):
                ws.snapshots.put(KEY_FILE, new_key_text().encode(), if_absent=True)
        elif not has_object(ws.snapshots, KEY_FILE):
            raise UnsoundStateError(f"The key that signs the releases is not at {address}. {advice}") from None
        stored = ws.snapshots.get(KEY_FILE)
    try:
        return SigningKey.parse(stored.decode())
    except ValueError:
        raise UnsoundStateError(f"The signing key {address} is damaged. {advice}") from None


def _study_lists(ws: Workspace) -> set[str]:
    with ws.db.read() as connection:
        return set(connection.scalars(study_lists))


def _has_published(ws: Workspace) -> bool:
    known = load_last_release(ws)
    if known.last or known.noted or has_object(ws.published, POINTER):
        return True
    return known.predates_records and highest_sequence(ws, None) > 0


def _publisher(ws: Workspace) -> tuple[Publisher, ReleaseCheck]:
    require_current(ws)
    publisher = Publisher(ws.published, ws.snapshots, signing_key(ws), ws.now())
    check = ReleaseCheck(ws, publisher.parent, publisher.key.public)
    publisher.sequence = check.sequence
    # A SQLite file's lock binds one machine.
    publisher.owner = sha256(f"{ws.db} {socket.gethostname() * ws.db.is_sqlite}".encode()).encode()
    return publisher, check


def _repository(ws: Workspace, publisher: Publisher) -> "Repository":
    # python-tuf is slow to import, and most commands that import this module publish nothing.
    from probekeeper.publish.repository.renewing import Repository

    return Repository(ws, publisher.key)


def _renew(ws: Workspace, publisher: Publisher, *, afresh: bool = False) -> None:
    _repository(ws, publisher).renew(afresh=afresh)
    remind_operator(ws)


def _renew_if_sound(ws: Workspace, publisher: Publisher, check: ReleaseCheck) -> None:
    """Vouches for the current release again, unless probes may have seen a later one or the key is another."""
    if fault := next(check.store_faults(), None):
        log.warning("The timestamp for probes was not renewed. %s", fault)
        remind_operator(ws)
    else:
        _renew(ws, publisher)


def _release(publisher: Publisher, version: str) -> Release:
    return Release(version, sequence_of(version), str(publisher.key.public))


def _newest_date(ws: Workspace, current: Manifest | None) -> datetime:
    """Returns the date of the evidence, so that a decision published between two past cycles bars neither."""
    judged = evidence_date(ws)
    return max(judged, current.as_of) if current else judged
